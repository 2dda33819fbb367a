/** Works out what a synopsis says of one column of a block. */
import { ByteInterner } from '../runtime/byte-interner.ts';
import { withOwnLoans } from '../runtime/task-memory.ts';
import { rowComparator } from '../types/row-compare.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { takeVector } from '../types/vector-ops.ts';
import { readerOf, wordsOf, type Vector } from '../types/vector.ts';
import type { ColumnSynopsis } from './block.ts';
import { encodeKeys } from './index/keys.ts';

/** A column with a longer bound has no synopsis. */
const MAX_BOUND_LENGTH = 128;
const SAMPLE_ROWS = 512;

/** The rows that hold the least and the greatest value. */
type Extremes = [least: number, greatest: number];

export function countNulls({ nulls }: Vector): number {
  let count = 0;
  if (nulls) for (let row = 0; row < nulls.length; row++) count += nulls[row];
  return count;
}

function floatExtremes(values: Float64Array, nulls: Uint8Array | null, first: number): Extremes {
  let [least, greatest, nan] = [first, first, -1];
  let [min, max] = [Infinity, -Infinity];
  for (let row = first; row < values.length; row++) {
    const value = values[row];
    if ((value >= min && value <= max) || (nulls !== null && nulls[row] !== 0)) continue;
    if (value !== value) nan = row;
    if (value <= min) min = values[(least = row)];
    if (value >= max) max = values[(greatest = row)];
  }
  return [least, nan < 0 ? greatest : nan];
}

function intExtremes(values: Int32Array | Uint8Array, nulls: Uint8Array | null, first: number): Extremes {
  let [least, greatest] = [first, first];
  for (let row = first; row < values.length; row++) {
    if (nulls !== null && nulls[row] !== 0) continue;
    if (values[row] < values[least]) least = row;
    else if (values[row] > values[greatest]) greatest = row;
  }
  return [least, greatest];
}

/** The first row that holds the greatest value, or where `flip` is -1 the least. */
function greatestLong(words: Int32Array, nulls: Uint8Array | null, first: number, flip: number): number {
  const lowFlip = flip ^ (1 << 31);
  let best = first;
  let bestHigh = words[2 * first + 1] ^ flip;
  let bestLow = words[2 * first] ^ lowFlip;
  for (let at = 2 * first; at < words.length; at += 2) {
    const high = words[at + 1] ^ flip;
    const low = words[at] ^ lowFlip;
    if (high < bestHigh || (high === bestHigh && low <= bestLow) || (nulls !== null && nulls[at >> 1] !== 0)) continue;
    best = at >> 1;
    bestHigh = high;
    bestLow = low;
  }
  return best;
}

function extremesBy(vector: Vector, first: number, compare: (a: number, b: number) => number): Extremes {
  const { length, nulls } = vector;
  const codes = vector.kind === 'dictionary' ? vector.codes : undefined;
  let [least, greatest, previous] = [first, first, first];
  for (let row = first + 1; row < length; row++) {
    if (nulls?.[row] || (codes !== undefined && codes[row] === codes[previous])) continue;
    previous = row;
    if (compare(row, least) < 0) least = row;
    else if (compare(row, greatest) > 0) greatest = row;
  }
  return [least, greatest];
}

function extremesOf(vector: Vector, type: SqlType): Extremes {
  const { nulls } = vector;
  const first = nulls ? nulls.indexOf(0) : 0;
  if (vector.kind === 'fixed') {
    const { values } = vector;
    if (values instanceof Float64Array) return floatExtremes(values, nulls, first);
    if (values instanceof BigInt64Array)
      return [-1, 0].map((flip) => greatestLong(wordsOf(values), nulls, first, flip)) as Extremes;
    return intExtremes(values, nulls, first);
  }
  if (vector.kind === 'decimal') return floatExtremes(vector.values, nulls, first);
  return extremesBy(vector, first, rowComparator(vector, type));
}

function isLong(value: Value): boolean {
  return (typeof value === 'string' || value instanceof Uint8Array) && value.length > MAX_BOUND_LENGTH;
}

/** Undefined for a type with no cheap order, and where a bound is long. */
export function summarize(vector: Vector, type: SqlType): ColumnSynopsis | undefined {
  const nulls = countNulls(vector);
  if (nulls === vector.length) return { nulls, min: null, max: null };
  if (type.element || type.name === 'json' || type.name === 'jsonb' || type.name === 'record') return undefined;
  const [min, max] = extremesOf(vector, type).map(readerOf(vector, type));
  return isLong(min) || isLong(max) ? undefined : { nulls, min, max };
}

/** Haas and Stokes's estimator, over one row from each of SAMPLE_ROWS equal stretches. NULL is not counted. */
export function estimateDistinct(vector: Vector, type: SqlType): number {
  const size = Math.min(SAMPLE_ROWS, vector.length);
  const stride = vector.length / size;
  const rows = new Int32Array(size);
  // The offset within a stretch varies, or data with the stride's period would look constant.
  for (let i = 0; i < size; i++) rows[i] = (i + ((i * i * Math.SQRT2) % 1)) * stride;
  const sample = encodeKeys([takeVector(vector, rows)], [type]);
  const counts = new Int32Array(size);
  const ids = withOwnLoans(() => new ByteInterner().idsOf(sample, true));
  let [sampled, distinct, once] = [0, 0, 0];
  for (let i = 0; i < size; i++) {
    if (sample.nulls?.[i]) continue;
    sampled++;
    const count = ++counts[ids[i]];
    if (count === 1) distinct++;
    once += count === 1 ? 1 : count === 2 ? -1 : 0;
  }
  return sampled === 0 ? 0 : Math.round((sampled * distinct) / (sampled - once + once / stride));
}
