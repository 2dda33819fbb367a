/** Turns sort keys into columns of unsigned 32-bit words whose order, first column first, is the order asked for. */
import { ByteKeys, isSorted, radixSort, wholeOf, type RadixKeys } from '../../runtime/radix-sort.ts';
import { comparatorOf, ordersAsBytes } from '../../types/compare.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { valuesOf, wordsOf, type FixedArray, type Vector } from '../../types/vector.ts';
import { positionsOf, rowRange } from '../expr/evaluator.ts';
import { keyEncoderOf, type BytesEncoder } from '../hash/key-encoders.ts';

export interface SortColumn {
  readonly vector: Vector;
  readonly type: SqlType;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** Held as signed integers, which the engine handles without boxing, and compared as unsigned. */
export type SortWords = readonly Int32Array[];

const SIGN = 1 << 31;
const MOST_PRESORTED_WORDS = 4;

function fixedWords(values: FixedArray): Int32Array[] {
  const high = new Int32Array(values.length);
  if (values instanceof Int32Array || values instanceof Uint8Array) {
    for (let row = 0; row < high.length; row++) high[row] = values[row] ^ SIGN;
    return [high];
  }
  const low = new Int32Array(values.length);
  const words = wordsOf(values);
  if (values instanceof BigInt64Array) {
    for (let row = 0; row < high.length; row++) {
      high[row] = words[2 * row + 1] ^ SIGN;
      low[row] = words[2 * row];
    }
    return [high, low];
  }
  for (let row = 0; row < high.length; row++) {
    const value = values[row];
    const negative = value < 0 ? -1 : 0;
    high[row] = value === value ? (words[2 * row + 1] | SIGN) ^ negative : -1;
    low[row] = value === value ? words[2 * row] ^ negative : 0;
  }
  return [high, low];
}

/** Gives equal items equal ranks. */
function ranksOf(items: Int32Array, size: number, compare: (a: number, b: number) => number): Int32Array {
  const sorted = Array.from(items).sort(compare);
  const ranks = new Int32Array(size);
  for (let i = 1; i < sorted.length; i++) {
    ranks[sorted[i]] = ranks[sorted[i - 1]] + Number(compare(sorted[i - 1], sorted[i]) !== 0);
  }
  return ranks;
}

function textRanks(vector: Vector, type: SqlType): Int32Array {
  const encoder = keyEncoderOf(type) as BytesEncoder;
  const ids = encoder.wordsOf(vector, true);
  const entries = encoder.interner.entries();
  const order = radixSort(new ByteKeys(entries), rowRange(0, entries.length));
  const ranks = new Int32Array(order.length);
  for (let rank = 0; rank < order.length; rank++) ranks[order[rank]] = rank;
  return takeArray(ranks, ids);
}

function scalarRanks(vector: Vector, type: SqlType): Int32Array {
  const values = valuesOf(vector, type);
  const compare = comparatorOf(type);
  const present = vector.nulls ? positionsOf(vector.nulls, 0) : rowRange(0, vector.length);
  return ranksOf(present, vector.length, (a, b) => compare(values[a], values[b]));
}

function columnWords({ vector, type, descending, nullsFirst }: SortColumn): Int32Array[] {
  const columns =
    vector.kind === 'fixed' || vector.kind === 'decimal'
      ? fixedWords(vector.values)
      : [ordersAsBytes(type) || type.name === 'bpchar' ? textRanks(vector, type) : scalarRanks(vector, type)];
  const { nulls } = vector;
  for (const words of columns) {
    if (descending) for (let row = 0; row < words.length; row++) words[row] = ~words[row];
    if (nulls) for (let row = 0; row < words.length; row++) if (nulls[row]) words[row] = 0;
  }
  if (!nulls) return columns;
  const placement = new Int32Array(nulls);
  if (nullsFirst) for (let row = 0; row < placement.length; row++) placement[row] ^= 1;
  return [placement, ...columns];
}

export function sortWordsOf(columns: readonly SortColumn[]): SortWords {
  return columns.flatMap(columnWords);
}

export function compareRows(columns: SortWords, a: number, b: number, first = 0): number {
  for (let index = first; index < columns.length; index++) {
    const words = columns[index];
    if (words[a] !== words[b]) return (words[a] ^ SIGN) < (words[b] ^ SIGN) ? -1 : 1;
  }
  return 0;
}

class WordKeys implements RadixKeys {
  readonly step = 1;

  constructor(private readonly columns: SortWords) {}

  readWords(depth: number, order: Int32Array, from: number, to: number, out: Int32Array): boolean {
    if (depth >= this.columns.length) return false;
    const words = this.columns[depth];
    for (let at = from; at < to; at++) out[at] = words[order[at]];
    return true;
  }

  compare(a: number, b: number, depth: number): number {
    return compareRows(this.columns, a, b, depth);
  }
}

/** The rows in order. The sort is stable. */
export function sortedRows(columns: SortWords, count: number): Int32Array {
  const order = rowRange(0, count);
  const [keys, whole] = [new WordKeys(columns), wholeOf(order)];
  // Rows that arrive in the order of the last keys, as by time, need no pass for those.
  let unsorted = 0;
  while (unsorted < columns.length && !isSorted(keys, order, { ...whole, depth: unsorted }))
    unsorted = Math.max(unsorted + 1, columns.length - MOST_PRESORTED_WORDS);
  return unsorted === 0 ? order : radixSort(new WordKeys(columns.slice(0, unsorted)), order);
}
