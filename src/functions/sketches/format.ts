/** A sketch is a bytea that starts with its kind and the version of its format. */
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';

export const SKETCH_KINDS = { percentiles: 1, distinct: 2 } as const;
const VERSION = 1;

export function invalidSketch(): SqlError {
  return new SqlError('22023', 'the argument is not a sketch of the kind that this function reads');
}

export function unlikeSketches(): SqlError {
  return new SqlError('22023', 'cannot merge sketches of different kinds, sizes or errors');
}

export function newSketch(kind: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  bytes.set([kind, VERSION]);
  return bytes;
}

export function readSketch(bytes: Uint8Array, kind: number, leastLength: number): Buffer {
  if (bytes.length < leastLength || bytes[0] !== kind || bytes[1] !== VERSION) throw invalidSketch();
  return asBuffer(bytes);
}
