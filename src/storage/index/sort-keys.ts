import type { BytesVector } from '../../types/vector.ts';
import { compareBytes } from './keys.ts';

/** Stretches this short are sorted by insertion. */
const SHORT_STRETCH = 24;
/** One for keys that have ended, and one for each byte. */
const BUCKETS = 257;

function insertionSort(keys: BytesVector, order: Int32Array, start: number, end: number): void {
  for (let next = start + 1; next < end; next++) {
    const row = order[next];
    let at = next;
    for (; at > start && compareBytes(keys, order[at - 1], keys, row) > 0; at--) order[at] = order[at - 1];
    order[at] = row;
  }
}

function isSorted(keys: BytesVector, order: Int32Array, start: number, end: number): boolean {
  for (let at = start + 1; at < end; at++) if (compareBytes(keys, order[at - 1], keys, order[at]) > 0) return false;
  return true;
}

/** The rows in order of their bytes: a stable radix sort from the first byte, which leaves sorted stretches alone. */
export function sortKeys(keys: BytesVector): Int32Array {
  const { offsets, data, length } = keys;
  const order = new Int32Array(length);
  for (let row = 0; row < length; row++) order[row] = row;
  const scratch = new Int32Array(length);
  const buckets = new Uint16Array(length);
  const cursors = new Int32Array(BUCKETS);

  /** Notes each row's bucket, and says whether they differ. Equal keys never get here: they count as sorted. */
  const classify = (start: number, end: number, depth: number): boolean => {
    cursors.fill(0);
    for (let i = start; i < end; i++) {
      const at = offsets[order[i]] + depth;
      cursors[(buckets[i] = at < offsets[order[i] + 1] ? data[at] + 1 : 0)]++;
    }
    return cursors[buckets[start]] < end - start;
  };

  const pending = [{ start: 0, end: length, depth: 0 }];
  for (let stretch = pending.pop(); stretch; stretch = pending.pop()) {
    const { start, end } = stretch;
    if (end - start <= SHORT_STRETCH) insertionSort(keys, order, start, end);
    if (end - start <= SHORT_STRETCH || isSorted(keys, order, start, end)) continue;
    let { depth } = stretch;
    while (!classify(start, end, depth)) depth++;
    for (let bucket = 0, at = start; bucket < BUCKETS; bucket++) {
      const count = cursors[bucket];
      if (count > 1) pending.push({ start: at, end: at + count, depth: depth + 1 });
      cursors[bucket] = at;
      at += count;
    }
    for (let i = start; i < end; i++) scratch[cursors[buckets[i]]++] = order[i];
    order.set(scratch.subarray(start, end), start);
  }
  return order;
}
