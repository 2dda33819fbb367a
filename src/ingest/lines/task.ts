/** Unpacks and parses one request, on a worker. */
import { gunzipSync } from 'node:zlib';
import { defineTask } from '../../runtime/pool.ts';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { parseLines, type Precision } from './parse.ts';

export const MAX_TEXT_BYTES = 32 * 2 ** 20;

export interface LinesRequest {
  /** Alone in its buffer, all of which is copied to the worker. */
  readonly body: Uint8Array;
  readonly gzipped: boolean;
  readonly precision: Precision;
}

function unpack(body: Uint8Array): Buffer {
  try {
    return gunzipSync(body, { maxOutputLength: MAX_TEXT_BYTES, chunkSize: 256 * 1024 });
  } catch (error) {
    if (error instanceof RangeError)
      throw new SqlError('54000', `the body unpacks to more than ${MAX_TEXT_BYTES / 2 ** 20} MB`);
    throw new SqlError('22000', `the body is not valid gzip: ${(error as Error).message}`);
  }
}

export const parseLinesTask = defineTask(
  'parseLines',
  ({ body, gzipped, precision, now }: LinesRequest & { now: bigint }) =>
    parseLines(gzipped ? unpack(body) : asBuffer(body), precision, now),
);
