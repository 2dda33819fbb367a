/** Sorts by the most significant digit first, so the rest of a key is read only while rows still tie. */
import { rowRange } from '../expr/evaluator.ts';
import { compareRows, type SortWords } from './sort-words.ts';

const INSERTION_SORT_ROWS = 24;
const MOST_PRESORTED_WORDS = 4;
/** More buckets than this outgrow the processor's cache. */
const MOST_DIGIT_BITS = 14;

/** The rows in order. Stable. */
export function sortedRows(all: SortWords, count: number): Int32Array {
  const order = rowRange(0, count);
  if (count <= INSERTION_SORT_ROWS) return insertionSort(all, order, 0, count);
  // The sort is stable, so rows that arrive in the order of the last keys, as by time, need no pass for those.
  let unsorted = 0;
  while (unsorted < all.length && !isSorted(all.slice(unsorted), count))
    unsorted = Math.max(unsorted + 1, all.length - MOST_PRESORTED_WORDS);
  if (unsorted === 0) return order;

  const rests = Array.from({ length: unsorted }, (_, first) => all.slice(first, unsorted));
  const [words, spare] = [new Int32Array(count), new Int32Array(count)];
  const ends = new Int32Array(2 ** digitBitsFor(count));
  // Ranges of `order`, each with the first word in which its rows may differ.
  const pending = [0, count, 0];
  while (pending.length > 0) {
    const first = pending.pop()!;
    const to = pending.pop()!;
    const from = pending.pop()!;
    const varying = readWords(all[first], order, from, to, words);
    if (varying === 0) {
      if (first + 1 < unsorted) pending.push(from, to, first + 1);
      continue;
    }
    const bits = Math.min(digitBitsFor(to - from), 32 - Math.clz32(varying));
    const shift = 32 - Math.clz32(varying) - bits;
    distribute(words, shift, ends.subarray(0, 1 << bits), order, from, to, spare);
    const next = (varying & ~(-1 << shift)) === 0 ? first + 1 : first;
    for (let digit = 0, start = from; next < unsorted && digit < 1 << bits; start = ends[digit++]) {
      if (ends[digit] - start > INSERTION_SORT_ROWS) pending.push(start, ends[digit], next);
      else if (ends[digit] - start > 1) insertionSort(rests[next], order, start, ends[digit]);
    }
  }
  return order;
}

function digitBitsFor(rows: number): number {
  return Math.min(MOST_DIGIT_BITS, 31 - Math.clz32(rows));
}

function insertionSort(columns: SortWords, order: Int32Array, from: number, to: number): Int32Array {
  for (let next = from + 1; next < to; next++) {
    const row = order[next];
    let at = next;
    for (; at > from && compareRows(columns, order[at - 1], row) > 0; at--) order[at] = order[at - 1];
    order[at] = row;
  }
  return order;
}

function isSorted(columns: SortWords, count: number): boolean {
  for (let row = 1; row < count; row++) if (compareRows(columns, row - 1, row) > 0) return false;
  return true;
}

/** Puts the words of a range of `order` in the same range of `out`. Returns the bits that are not the same in all. */
function readWords(column: Int32Array, order: Int32Array, from: number, to: number, out: Int32Array): number {
  const first = column[order[from]];
  let varying = 0;
  for (let at = from; at < to; at++) varying |= (out[at] = column[order[at]]) ^ first;
  return varying;
}

/** Sorts a range of `order` by one digit of its `words`, and leaves in `ends` where each digit's rows end. */
function distribute(
  words: Int32Array,
  shift: number,
  ends: Int32Array,
  order: Int32Array,
  from: number,
  to: number,
  spare: Int32Array,
): void {
  const mask = ends.length - 1;
  ends.fill(0);
  for (let at = from; at < to; at++) ends[(words[at] >>> shift) & mask]++;
  for (let digit = 0, start = from; digit <= mask; digit++) {
    const size = ends[digit];
    ends[digit] = start;
    start += size;
  }
  for (let at = from; at < to; at++) spare[ends[(words[at] >>> shift) & mask]++] = order[at];
  order.set(spare.subarray(from, to), from);
}
