/**
 * UDDSketch: counts of values in buckets whose bounds grow by a constant factor, so a bucket's middle is within a
 * fixed share of each of its values. When there are too many buckets, neighbours merge and that share about doubles.
 *
 * The buckets depend only on the values, not on their order or on how partial sketches were merged.
 *
 * Stored, little-endian: kind and version (u8 each), collapses (u16), most buckets (u32), first error, sum and zeros
 * (f64 each), negative buckets (u32), then index (i32) and count (u48) of the negative buckets and of the positive ones.
 */
import { SqlError } from '../../types/errors.ts';
import { rememberLast } from '../remember.ts';
import { invalidSketch, newSketch, readSketch, SKETCH_KINDS, unlikeSketches } from './format.ts';

const HEADER_BYTES = 36;
const BUCKET_BYTES = 10;
/** With fewer, values on both sides of -1 and 1 might never fit. */
const FEWEST_BUCKETS = 4;
const MOST_BUCKETS = 1_000_000;
/** Keeps the index of any float within 32 bits. */
const LEAST_ERROR = 1e-6;
const MOST_COLLAPSES = 32;

/** Bucket i counts the magnitudes in (factor^(i-1), factor^i]. */
type Buckets = Map<number, number>;

export interface PercentileSketch {
  readonly kind: 'percentiles';
  readonly size: number;
  readonly firstError: number;
  collapses: number;
  sum: number;
  zeros: number;
  negative: Buckets;
  positive: Buckets;
}

export function emptyPercentiles(size: number, firstError: number): PercentileSketch {
  if (size < FEWEST_BUCKETS || size > MOST_BUCKETS)
    throw new SqlError('22023', `the size of a sketch must be between ${FEWEST_BUCKETS} and ${MOST_BUCKETS}`);
  if (!(firstError >= LEAST_ERROR && firstError < 1))
    throw new SqlError('22023', `the error of a sketch must be at least ${LEAST_ERROR} and less than 1`);
  const [negative, positive] = [new Map(), new Map()];
  return { kind: 'percentiles', size, firstError, collapses: 0, sum: 0, zeros: 0, negative, positive };
}

const firstStepOf = rememberLast((error: number) => Math.log1p((2 * error) / (1 - error)));

/** The logarithm of the factor between bounds. */
function stepOf({ firstError, collapses }: PercentileSketch): number {
  return firstStepOf(firstError) * (collapses < 31 ? 1 << collapses : 2 ** collapses);
}

function addTo(buckets: Buckets, index: number, count: number): void {
  buckets.set(index | 0, (buckets.get(index | 0) ?? 0) + count);
}

function addAll(buckets: Buckets, others: Buckets, collapses: number): Buckets {
  for (const [index, count] of others) addTo(buckets, Math.ceil(index / 2 ** collapses), count);
  return buckets;
}

function collapse(sketch: PercentileSketch, leastCollapses = 0): PercentileSketch {
  while (sketch.collapses < leastCollapses || sketch.negative.size + sketch.positive.size > sketch.size) {
    sketch.negative = addAll(new Map(), sketch.negative, 1);
    sketch.positive = addAll(new Map(), sketch.positive, 1);
    sketch.collapses++;
  }
  return sketch;
}

export function addToPercentiles(sketch: PercentileSketch, value: number): PercentileSketch {
  if (!Number.isFinite(value)) throw new SqlError('22003', 'a percentile sketch cannot hold NaN or infinity');
  sketch.sum += value;
  if (value === 0) sketch.zeros++;
  else addTo(value < 0 ? sketch.negative : sketch.positive, Math.ceil(Math.log(Math.abs(value)) / stepOf(sketch)), 1);
  return collapse(sketch);
}

export function mergePercentiles(sketch: PercentileSketch, other: PercentileSketch): PercentileSketch {
  if (sketch.size !== other.size || sketch.firstError !== other.firstError) throw unlikeSketches();
  collapse(sketch, other.collapses);
  addAll(sketch.negative, other.negative, sketch.collapses - other.collapses);
  addAll(sketch.positive, other.positive, sketch.collapses - other.collapses);
  sketch.sum += other.sum;
  sketch.zeros += other.zeros;
  return collapse(sketch);
}

export function relativeError(sketch: PercentileSketch): number {
  return Math.tanh(stepOf(sketch) / 2);
}

export function countOfValues({ zeros, negative, positive }: PercentileSketch): number {
  return [...negative.values(), ...positive.values()].reduce((sum, count) => sum + count, zeros);
}

function inOrder(buckets: Buckets): [index: number, count: number][] {
  return [...buckets].sort(([a], [b]) => a - b);
}

/** The value that stands for each bucket, rising. */
function representatives(sketch: PercentileSketch): { value: number; count: number }[] {
  const step = stepOf(sketch);
  const middle = (index: number): number =>
    Math.min(Math.exp((index - 1) * step + Math.log1p(relativeError(sketch))), Number.MAX_VALUE);
  const side = (buckets: Buckets, sign: number): { value: number; count: number }[] =>
    inOrder(buckets).map(([index, count]) => ({ value: sign * middle(index), count }));
  const zeros = sketch.zeros > 0 ? [{ value: 0, count: sketch.zeros }] : [];
  return side(sketch.negative, -1).reverse().concat(zeros, side(sketch.positive, 1));
}

/** Within `relativeError` of what percentile_disc gives. */
export function percentileOf(sketch: PercentileSketch, fraction: number): number {
  if (!(fraction >= 0 && fraction <= 1))
    throw new SqlError('22003', `percentile value ${fraction} is not between 0 and 1`);
  let remaining = Math.ceil(fraction * countOfValues(sketch));
  return representatives(sketch).find(({ count }) => (remaining -= count) <= 0)!.value;
}

export function rankOf(sketch: PercentileSketch, wanted: number): number {
  const below = representatives(sketch).reduce((sum, { value, count }) => sum + (value <= wanted ? count : 0), 0);
  return below / countOfValues(sketch);
}

export function encodePercentiles(sketch: PercentileSketch): Uint8Array {
  const buckets = inOrder(sketch.negative).concat(inOrder(sketch.positive));
  const bytes = newSketch(SKETCH_KINDS.percentiles, HEADER_BYTES + BUCKET_BYTES * buckets.length);
  let at = bytes.writeUInt32LE(sketch.size, bytes.writeUInt16LE(sketch.collapses, 2));
  for (const number of [sketch.firstError, sketch.sum, sketch.zeros]) at = bytes.writeDoubleLE(number, at);
  at = bytes.writeUInt32LE(sketch.negative.size, at);
  for (const [index, count] of buckets) at = bytes.writeUIntLE(count, bytes.writeInt32LE(index, at), 6);
  return bytes;
}

export function decodePercentiles(stored: Uint8Array): PercentileSketch {
  const bytes = readSketch(stored, SKETCH_KINDS.percentiles, HEADER_BYTES);
  if ((bytes.length - HEADER_BYTES) % BUCKET_BYTES !== 0) throw invalidSketch();
  const sketch = emptyPercentiles(bytes.readUInt32LE(4), bytes.readDoubleLE(8));
  sketch.collapses = bytes.readUInt16LE(2);
  sketch.sum = bytes.readDoubleLE(16);
  sketch.zeros = bytes.readDoubleLE(24);
  const firstPositive = HEADER_BYTES + BUCKET_BYTES * bytes.readUInt32LE(32);
  let count = sketch.zeros;
  for (let at = HEADER_BYTES; at < bytes.length; at += BUCKET_BYTES) {
    const values = bytes.readUIntLE(at + 4, 6);
    addTo(at < firstPositive ? sketch.negative : sketch.positive, bytes.readInt32LE(at), values);
    count += values;
  }
  if (sketch.collapses > MOST_COLLAPSES || sketch.zeros < 0 || count < 1 || !Number.isSafeInteger(count))
    throw invalidSketch();
  return sketch;
}
