/** What subscriptions ask of the workers. A worker loads the libraries only when it is first asked. */
import type { Fingerprint } from '../../catalog/progress.ts';
import { defineTask } from '../../runtime/pool.ts';
import type { PartitionLog } from './client/broker.ts';
import type { DecodeRequest } from './formats/decode.ts';
import { parseMessages } from './formats/lines.ts';

export const unpackTask = defineTask('unpackLogs', async (logs: readonly PartitionLog[]) =>
  (await import('./client/unpack.ts')).unpackLogs(logs),
);

export const matchTask = defineTask('matchFingerprint', async (input: readonly [Uint8Array, Fingerprint]) =>
  (await import('./client/unpack.ts')).matches(...input),
);

export const decodeTask = defineTask('decodeMessages', async (request: DecodeRequest) =>
  (await import('./formats/decode.ts')).decodeMessages(request),
);

export const parseMessagesTask = defineTask('parseMessages', parseMessages);

export const KAFKA_TASKS = [unpackTask, matchTask, decodeTask, parseMessagesTask];
