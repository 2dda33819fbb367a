/** The one ordered history. Records are numbered from 1 without gaps. */
import { decodeBatch, encodeBatch } from '../storage/batch-codec.ts';
import type { DataKey } from '../storage/encryption/sealer.ts';
import { sealedLog } from '../storage/encryption/sealed-log.ts';
import type { FileSystem } from '../storage/file-system.ts';
import type { RecordPart } from '../storage/log/frame.ts';
import { LogFiles } from '../storage/log/log-files.ts';
import type { Batch } from '../types/vector.ts';

/** The rows are apart from the body because a log need not keep them in the same place. */
export interface LogRecord {
  readonly body: Uint8Array;
  readonly batches: readonly Batch[];
}

export interface CommitLog {
  /** The records from number `from` on. Read to its end once, before anything else. Fails with XX001 on a gap. */
  replay(from: number): AsyncIterable<LogRecord>;
  /**
   * Makes the records durable, all or none, numbered from `first`, which follows the last record. After a failure
   * the same number is next. Only if the code is 08007 may a replay still find them, and then only if no later
   * append has succeeded.
   */
  append(first: number, records: readonly LogRecord[]): Promise<void>;
  /** No replay will start below `before` again. */
  trim(before: number): Promise<void>;
  close(): Promise<void>;
}

export function partsOf({ body, batches }: LogRecord): RecordPart[] {
  return [[body], ...batches.map(encodeBatch)];
}

export function recordOf([body, ...batches]: readonly Uint8Array[]): LogRecord {
  return { body, batches: batches.map(decodeBatch) };
}

export function localCommitLog(fileSystem: FileSystem, folder: string, dataKey?: DataKey): CommitLog {
  const plain = new LogFiles(fileSystem, folder);
  const files = dataKey ? sealedLog(plain, dataKey) : plain;
  return {
    async *replay(from) {
      for await (const pieces of files.replay(from)) yield recordOf(pieces);
    },
    append: (first, records) => files.append(first, records.map(partsOf)),
    trim: (before) => files.trim(before),
    close: () => files.close(),
  };
}
