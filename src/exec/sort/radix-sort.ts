import { rowRange } from '../expr/evaluator.ts';
import { compareRows, type SortWords } from './sort-words.ts';

const INSERTION_SORT_ROWS = 24;
const MOST_PRESORTED_WORDS = 4;

/** The rows in order. Stable. */
export function sortedRows(columns: SortWords, count: number): Int32Array {
  let order = rowRange(0, count);
  if (count <= INSERTION_SORT_ROWS) return insertionSort(columns, order);
  // The sort is stable, so rows that arrive in the order of the last keys, as by time, need no pass for those.
  let unsorted = 0;
  while (unsorted < columns.length && !isSorted(columns.slice(unsorted), count))
    unsorted = Math.max(unsorted + 1, columns.length - MOST_PRESORTED_WORDS);
  if (unsorted === 0) return order;

  const digitBits = count < 2048 ? 8 : 11;
  const digitMask = (1 << digitBits) - 1;
  const counts = new Int32Array(digitMask + 1);
  let spare: Int32Array = new Int32Array(count);
  for (let index = unsorted - 1; index >= 0; index--) {
    // Bits that are the same in every row need no pass.
    for (let varying = varyingBits(columns[index]); varying !== 0;) {
      const shift = 31 - Math.clz32(varying & -varying);
      distribute(columns[index], shift, counts, order, spare);
      [order, spare] = [spare, order];
      varying &= ~(digitMask << shift);
    }
  }
  return order;
}

function insertionSort(columns: SortWords, order: Int32Array): Int32Array {
  for (let row = 1; row < order.length; row++) {
    let at = row;
    for (; at > 0 && compareRows(columns, order[at - 1], row) > 0; at--) order[at] = order[at - 1];
    order[at] = row;
  }
  return order;
}

function isSorted(columns: SortWords, count: number): boolean {
  for (let row = 1; row < count; row++) if (compareRows(columns, row - 1, row) > 0) return false;
  return true;
}

function varyingBits(words: Int32Array): number {
  let varying = 0;
  for (let row = 1; row < words.length; row++) varying |= words[row] ^ words[0];
  return varying;
}

function distribute(words: Int32Array, shift: number, counts: Int32Array, from: Int32Array, to: Int32Array): void {
  const mask = counts.length - 1;
  counts.fill(0);
  for (let row = 0; row < words.length; row++) counts[(words[row] >>> shift) & mask]++;
  for (let digit = 0, start = 0; digit <= mask; digit++) {
    const size = counts[digit];
    counts[digit] = start;
    start += size;
  }
  for (let i = 0; i < from.length; i++) to[counts[(words[from[i]] >>> shift) & mask]++] = from[i];
}
