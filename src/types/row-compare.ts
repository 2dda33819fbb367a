/** Compares two rows of one vector where they lie. Neither row is NULL. */
import { compareByteRanges } from './byte-ranges.ts';
import { comparatorOf, compareNumbers, ordersAsBytes } from './compare.ts';
import { paddingTrimmer } from './padding.ts';
import type { SqlType } from './sql-type.ts';
import { readerOf, wordsOf, type TextVector, type Vector } from './vector.ts';

/** Negative, zero or positive. */
export type RowComparator = (a: number, b: number) => number;

/** Compares two rows of 64-bit integers, given as `wordsOf` them. */
export function compareLongs(words: Int32Array, a: number, b: number): number {
  return words[2 * a + 1] - words[2 * b + 1] || (words[2 * a] >>> 0) - (words[2 * b] >>> 0);
}

function textComparator(vector: TextVector): RowComparator {
  const { offsets, data } = vector.kind === 'bytes' ? vector : vector.dictionary;
  const compare: RowComparator = (a, b) =>
    a === b ? 0 : compareByteRanges(data, offsets[a], offsets[a + 1], data, offsets[b], offsets[b + 1]);
  if (vector.kind === 'bytes') return compare;
  const { codes } = vector;
  return (a, b) => compare(codes[a], codes[b]);
}

export function rowComparator(vector: Vector, type: SqlType): RowComparator {
  if (vector.kind === 'fixed' || vector.kind === 'decimal') {
    const { values } = vector;
    if (!(values instanceof BigInt64Array)) return (a, b) => compareNumbers(values[a], values[b]);
    const words = wordsOf(values);
    return (a, b) => compareLongs(words, a, b);
  }
  if (ordersAsBytes(type)) return textComparator(vector as TextVector);
  if (type.name === 'bpchar') return textComparator(paddingTrimmer()(vector));
  const [read, compare] = [readerOf(vector, type), comparatorOf(type)];
  return (a, b) => compare(read(a), read(b));
}
