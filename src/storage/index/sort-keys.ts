/** Sorts an index's keys. */
import { moveNearlyInOrder } from '../../runtime/key-kernels.ts';
import { ByteKeys, isSorted, radixSort, wholeOf, type Unsorted } from '../../runtime/radix-sort.ts';
import { takeArray } from '../../types/vector-ops.ts';
import type { BytesVector } from '../../types/vector.ts';
import { everyRow } from './keys.ts';

/** More keys than this would not stay in the processor's cache. */
const CACHED_KEYS = 32_768;

/** The ranges of several equal words, whose keys agree before `depth`. */
function tiesIn(words: Int32Array, count: number, depth: number): Unsorted[] {
  const ranges: Unsorted[] = [];
  for (let from = 0, to = 1; to <= count; to++) {
    if (to < count && words[to] === words[from]) continue;
    if (to - from > 1) ranges.push({ from, to, depth });
    from = to;
  }
  return ranges;
}

/** Puts `rows` in the order of their keys, keeping that of equal ones, and says whether there are any such. */
export function sortByKeys(keys: BytesVector, rows: Int32Array, pending?: Unsorted[]): boolean {
  const sorted = new ByteKeys(keys);
  radixSort(sorted, rows, pending);
  return sorted.ties;
}

/** Whether each key is greater than the one before. */
export function keysRise(keys: BytesVector): boolean {
  if (keys.length < 2) return true;
  const [given, rows] = [new ByteKeys(keys), everyRow(keys.length)];
  return isSorted(given, rows, wholeOf(rows)) && !given.ties;
}

interface SortedKeys {
  readonly keys: BytesVector;
  /** Of `keys`, in their order. */
  readonly rows: Int32Array;
  /** If the keys have been moved, the row that each came from. */
  readonly origins?: Int32Array;
  readonly ties: boolean;
}

/**
 * As `sortByKeys`, for a caller that goes on to read the keys in order. Many keys are first moved nearly into their
 * order, so that the rest of the sort and that reading stay within a small stretch of memory at a time.
 */
export function sortForReading(keys: BytesVector, rows: Int32Array): SortedKeys {
  const given = new ByteKeys(keys);
  if (isSorted(given, rows, wholeOf(rows))) return { keys, rows, ties: given.ties };
  const nearly = rows.length > CACHED_KEYS ? moveNearlyInOrder(keys, rows) : undefined;
  if (!nearly) return { keys, rows, ties: sortByKeys(keys, rows) };
  const { origins, words, depth } = nearly;
  const moved = { ...nearly.keys, nulls: keys.nulls && takeArray(keys.nulls, origins) };
  const order = everyRow(rows.length);
  return { keys: moved, rows: order, origins, ties: sortByKeys(moved, order, tiesIn(words, rows.length, depth)) };
}
