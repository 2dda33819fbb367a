/** The body of a request, which a worker unpacks. */
import { gunzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { uncompressSync } from 'snappy';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';

/** It holds for a body as it is sent, and again once it is unpacked. */
export const MAX_BODY_BYTES = 32 * 2 ** 20;

export type Encoding = 'identity' | 'gzip' | 'snappy';

export interface Body {
  /** Alone in its buffer, all of which is copied to the worker. */
  readonly bytes: Uint8Array;
  readonly encoding: Encoding;
}

function tooLarge(): SqlError {
  return new SqlError('54000', `the body unpacks to more than ${MAX_BODY_BYTES / 2 ** 20} MB`);
}

/** A block of Snappy starts with its unpacked size, as a varint. */
function unsnappy(bytes: Uint8Array): Buffer {
  if (protobuf.Reader.create(bytes).uint32() > MAX_BODY_BYTES) throw tooLarge();
  return uncompressSync(bytes) as Buffer;
}

export function unpack({ bytes, encoding }: Body): Buffer {
  if (encoding === 'identity') return asBuffer(bytes);
  try {
    if (encoding === 'snappy') return unsnappy(bytes);
    return gunzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES, chunkSize: 256 * 1024 });
  } catch (error) {
    if (error instanceof SqlError) throw error;
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    throw new SqlError('22000', `the body is not valid ${encoding}: ${(error as Error).message}`);
  }
}
