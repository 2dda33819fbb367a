/** A sketch is a bytea that starts with its kind and the version of its format. */
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';

/** These numbers are stored. The kinds from `stats` on are those of functions/summaries/. */
export const SKETCH_KINDS = {
  percentiles: 1,
  distinct: 2,
  stats: 3,
  jointStats: 4,
  counter: 5,
  gauge: 6,
  linearWeight: 7,
  locfWeight: 8,
  textStates: 9,
  integerStates: 10,
  readings: 11,
  candlestick: 12,
  heartbeats: 13,
  digest: 14,
  points: 15,
} as const;
const VERSION = 1;

export function invalidSketch(): SqlError {
  return new SqlError('22023', 'the argument is not a sketch or summary of the kind that this function reads');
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
