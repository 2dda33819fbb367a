/** A radix sort of keys, four bytes at a time from the first that differs. It leaves sorted stretches alone. */
import { moveNearlyInOrder } from '../../runtime/key-kernels.ts';
import { viewOf } from '../../types/byte-ranges.ts';
import { takeArray } from '../../types/vector-ops.ts';
import type { BytesVector } from '../../types/vector.ts';
import { everyRow, toStarts } from './keys.ts';

/** Stretches this short are sorted by insertion. */
const SHORT_STRETCH = 24;
/** Stretches this long are worth more buckets and fewer passes. */
const LONG_STRETCH = 4096;
/** More keys than this would not stay in the processor's cache. */
const CACHED_KEYS = 32_768;
const WORD_BYTES = 4;

/** Some places of the order, whose keys agree in their first `depth` bytes. */
interface Stretch {
  readonly start: number;
  readonly end: number;
  readonly depth: number;
}

/** Rows, each with four bytes of its key. */
interface Tagged {
  readonly rows: Int32Array;
  readonly words: Int32Array;
}

/** One stable pass, by `bits` bits of the words. */
function distribute(from: Tagged, to: Tagged, { start, end }: Stretch, shift: number, bits: number): void {
  const [{ rows, words }, { rows: toRows, words: toWords }] = [from, to];
  const cursors = new Int32Array(1 << bits);
  const mask = cursors.length - 1;
  for (let at = start; at < end; at++) cursors[(words[at] >>> shift) & mask]++;
  toStarts(cursors);
  for (let at = start; at < end; at++) {
    const place = start + cursors[(words[at] >>> shift) & mask]++;
    toRows[place] = rows[at];
    toWords[place] = words[at];
  }
}

class KeySorter {
  /** Set once two keys are found to be equal. */
  ties = false;
  private readonly offsets: Int32Array;
  private readonly view: DataView;
  private buffers: [Tagged, Tagged] | undefined;

  constructor(
    keys: BytesVector,
    private readonly order: Int32Array,
  ) {
    this.offsets = keys.offsets;
    this.view = viewOf(keys.data);
  }

  sort(pending: Stretch[] = [this.whole]): void {
    for (let stretch = pending.pop(); stretch; stretch = pending.pop()) {
      if (stretch.end - stretch.start <= SHORT_STRETCH) this.insertionSort(stretch);
      else if (!this.isSorted(stretch)) this.sortByWord(stretch, pending);
    }
  }

  isInOrder(): boolean {
    return this.isSorted(this.whole);
  }

  private get whole(): Stretch {
    return { start: 0, end: this.order.length, depth: 0 };
  }

  /** The four bytes at `at`, with zeros from `end` on. Equal words mean equal bytes, since no key starts with another. */
  private wordAt(at: number, end: number): number {
    const { view } = this;
    if (at + WORD_BYTES <= end) return view.getInt32(at);
    let word = 0;
    for (let shift = 24; at < end; shift -= 8) word |= view.getUint8(at++) << shift;
    return word;
  }

  private isAfter(leftRow: number, rightRow: number, depth: number): boolean {
    const { offsets } = this;
    const leftEnd = offsets[leftRow + 1];
    const rightEnd = offsets[rightRow + 1];
    for (
      let a = offsets[leftRow] + depth, b = offsets[rightRow] + depth;
      a < leftEnd;
      a += WORD_BYTES, b += WORD_BYTES
    ) {
      const left = this.wordAt(a, leftEnd);
      const right = this.wordAt(b, rightEnd);
      if (left !== right) return left >>> 0 > right >>> 0;
    }
    this.ties = true;
    return false;
  }

  private isSorted({ start, end, depth }: Stretch): boolean {
    const { order } = this;
    for (let at = start + 1; at < end; at++) if (this.isAfter(order[at - 1], order[at], depth)) return false;
    return true;
  }

  private insertionSort({ start, end, depth }: Stretch): void {
    const { order } = this;
    for (let next = start + 1; next < end; next++) {
      const row = order[next];
      let at = next;
      for (; at > start && this.isAfter(order[at - 1], row, depth); at--) order[at] = order[at - 1];
      order[at] = row;
    }
  }

  /** As `readWords`, at the first depth where the words differ. The keys are not all equal. */
  private readFirstDifference({ start, end, depth }: Stretch): { depth: number; differing: number } {
    for (; ; depth += WORD_BYTES) {
      const differing = this.readWords({ start, end, depth });
      if (differing !== 0) return { depth, differing };
    }
  }

  /** Tags the rows with their words at the stretch's depth, and returns the bits in which those differ. */
  private readWords({ start, end, depth }: Stretch): number {
    const { order, offsets } = this;
    const array = (): Int32Array => new Int32Array(order.length);
    const [{ words }] = (this.buffers ??= [
      { rows: order, words: array() },
      { rows: array(), words: array() },
    ]);
    let differing = 0;
    for (let at = start; at < end; at++) {
      words[at] = this.wordAt(offsets[order[at]] + depth, offsets[order[at] + 1]);
      differing |= words[at] ^ words[start];
    }
    return differing;
  }

  /** Adds the stretches of equal words to `pending`. */
  private sortByWord(stretch: Stretch, pending: Stretch[]): void {
    const { start, end } = stretch;
    const { depth, differing } = this.readFirstDifference(stretch);
    const bits = end - start < LONG_STRETCH ? 8 : 11;
    let [from, to] = this.buffers!;
    for (let shift = 31 - Math.clz32(differing & -differing); shift < 32; shift += bits) {
      if (((differing >>> shift) & ((1 << bits) - 1)) === 0) continue;
      distribute(from, to, stretch, shift, bits);
      [from, to] = [to, from];
    }
    if (from.rows !== this.order) this.order.set(from.rows.subarray(start, end), start);
    addTies(from.words, { start, end, depth: depth + WORD_BYTES }, pending);
  }
}

/** Keys with equal words agree up to the stretch's depth. */
function addTies(words: Int32Array, { start, end, depth }: Stretch, pending: Stretch[]): void {
  for (let first = start, at = start + 1; at <= end; at++) {
    if (at < end && words[at] === words[first]) continue;
    if (at - first > 1) pending.push({ start: first, end: at, depth });
    first = at;
  }
}

/** Puts `rows` in the order of their keys, keeping that of equal ones, and says whether there are any such. */
export function sortByKeys(keys: BytesVector, rows: Int32Array): boolean {
  const sorter = new KeySorter(keys, rows);
  sorter.sort();
  return sorter.ties;
}

/** Whether each key is greater than the one before. */
export function keysRise(keys: BytesVector): boolean {
  if (keys.length < 2) return true;
  const sorter = new KeySorter(keys, everyRow(keys.length));
  return sorter.isInOrder() && !sorter.ties;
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
  const given = new KeySorter(keys, rows);
  if (given.isInOrder()) return { keys, rows, ties: given.ties };
  const nearly = rows.length > CACHED_KEYS ? moveNearlyInOrder(keys, rows) : undefined;
  if (!nearly) return { keys, rows, ties: sortByKeys(keys, rows) };
  const { origins, words, depth } = nearly;
  const moved = { ...nearly.keys, nulls: keys.nulls && takeArray(keys.nulls, origins) };
  const [order, pending] = [everyRow(rows.length), [] as Stretch[]];
  addTies(words, { start: 0, end: rows.length, depth }, pending);
  const sorter = new KeySorter(moved, order);
  sorter.sort(pending);
  return { keys: moved, rows: order, origins, ties: sorter.ties };
}
