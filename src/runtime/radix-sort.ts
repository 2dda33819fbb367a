/**
 * The one radix sort, for queries and for indexes. A key is a sequence of unsigned 32-bit words. The most significant
 * digit is sorted first, so the rest of a key is read only while rows still tie. The sort is stable.
 */
import { viewOf } from '../types/byte-ranges.ts';
import type { BytesVector } from '../types/vector.ts';

const INSERTION_SORT_ROWS = 24;
/** More buckets than this outgrow the processor's cache. */
const MOST_DIGIT_BITS = 14;
const WORD_BYTES = 4;

export interface RadixKeys {
  /** How far `depth` moves for each word. */
  readonly step: number;
  /** Puts the word at `depth` of each row in a range of `order` in the same range of `out`. False if all have ended. */
  readWords(depth: number, order: Int32Array, from: number, to: number, out: Int32Array): boolean;
  /** Compares two rows whose keys agree before `depth`. */
  compare(a: number, b: number, depth: number): number;
}

/** The places `[from, to)` of an order, whose keys agree before `depth`. */
export interface Unsorted {
  readonly from: number;
  readonly to: number;
  readonly depth: number;
  /** The words at `depth` have been read already, and have moved with their rows. */
  readonly hasWords?: boolean;
}

/** Byte strings, in the order of their bytes. A depth counts bytes. */
export class ByteKeys implements RadixKeys {
  readonly step = WORD_BYTES;
  /** This is set once two keys are found to be equal. */
  ties = false;
  private readonly offsets: Int32Array;
  private readonly view: DataView;

  constructor({ offsets, data }: BytesVector) {
    this.offsets = offsets;
    this.view = viewOf(data);
  }

  /** Keys that have all ended can differ only in how many zeros they end with, so their lengths are their last word. */
  readWords(depth: number, order: Int32Array, from: number, to: number, out: Int32Array): boolean {
    const { offsets } = this;
    let longest = 0;
    for (let at = from; at < to; at++) {
      const start = offsets[order[at]];
      const end = offsets[order[at] + 1];
      out[at] = this.wordAt(start + depth, end);
      if (end - start > longest) longest = end - start;
    }
    if (longest > depth) return true;
    for (let at = from; at < to; at++) out[at] = offsets[order[at] + 1] - offsets[order[at]];
    if (varyingBits(out, from, to) !== 0) return true;
    this.ties = true;
    return false;
  }

  compare(a: number, b: number, depth: number): number {
    const { offsets } = this;
    const aEnd = offsets[a + 1];
    const bEnd = offsets[b + 1];
    for (let i = offsets[a] + depth, j = offsets[b] + depth; i < aEnd || j < bEnd; i += WORD_BYTES, j += WORD_BYTES) {
      const left = this.wordAt(i, aEnd);
      const right = this.wordAt(j, bEnd);
      if (left !== right) return left >>> 0 > right >>> 0 ? 1 : -1;
    }
    const longer = aEnd - offsets[a] - (bEnd - offsets[b]);
    if (longer === 0) this.ties = true;
    return longer;
  }

  /** The four bytes at `at`, with zeros from `end` on. */
  private wordAt(at: number, end: number): number {
    const { view } = this;
    if (at + WORD_BYTES <= end) return view.getInt32(at);
    let word = 0;
    for (let shift = 24; at < end; shift -= 8) word |= view.getUint8(at++) << shift;
    return word;
  }
}

export function isSorted(keys: RadixKeys, order: Int32Array, { from, to, depth }: Unsorted): boolean {
  for (let at = from + 1; at < to; at++) if (keys.compare(order[at - 1], order[at], depth) > 0) return false;
  return true;
}

export function wholeOf({ length }: Int32Array): Unsorted {
  return { from: 0, to: length, depth: 0 };
}

/** Puts the rows of `order` in the order of their keys. With `pending`, only those ranges are still to be sorted. */
export function radixSort(keys: RadixKeys, order: Int32Array, pending: Unsorted[] = [wholeOf(order)]): Int32Array {
  let buffers: Buffers | undefined;
  for (let range = pending.pop(); range; range = pending.pop()) {
    if (range.to - range.from <= INSERTION_SORT_ROWS) insertionSort(keys, order, range.from, range.to, range.depth);
    else if (!isSorted(keys, order, range)) sortByDigit(keys, order, range, (buffers ??= buffersFor(order)), pending);
  }
  return order;
}

type Buffers = Readonly<Record<'words' | 'spareWords' | 'spareRows' | 'ends', Int32Array>>;

function buffersFor({ length }: Int32Array): Buffers {
  const [words, spareWords, spareRows] = [length, length, length].map((size) => new Int32Array(size));
  return { words, spareWords, spareRows, ends: new Int32Array(2 ** digitBitsFor(length)) };
}

function digitBitsFor(rows: number): number {
  return Math.min(MOST_DIGIT_BITS, 31 - Math.clz32(rows));
}

function varyingBits(words: Int32Array, from: number, to: number): number {
  let varying = 0;
  for (let at = from; at < to; at++) varying |= words[at] ^ words[from];
  return varying;
}

function insertionSort(keys: RadixKeys, order: Int32Array, from: number, to: number, depth: number): void {
  for (let next = from + 1; next < to; next++) {
    const row = order[next];
    let at = next;
    for (; at > from && keys.compare(order[at - 1], row, depth) > 0; at--) order[at] = order[at - 1];
    order[at] = row;
  }
}

/** Like `insertionSort`, given the words at `depth`. It goes back to the keys only where those tie. */
function insertByWords(
  keys: RadixKeys,
  order: Int32Array,
  words: Int32Array,
  from: number,
  to: number,
  depth: number,
): void {
  for (let next = from + 1; next < to; next++) {
    const row = order[next];
    const word = words[next];
    let at = next;
    for (; at > from; at--) {
      const other = words[at - 1];
      if (other === word ? keys.compare(order[at - 1], row, depth + keys.step) <= 0 : other >>> 0 < word >>> 0) break;
      order[at] = order[at - 1];
      words[at] = other;
    }
    order[at] = row;
    words[at] = word;
  }
}

/** Sorts the range by the first digit in which its keys differ, and adds the large ranges that still tie to `pending`. */
function sortByDigit(keys: RadixKeys, order: Int32Array, range: Unsorted, buffers: Buffers, pending: Unsorted[]): void {
  const [{ from, to }, { words, ends }] = [range, buffers];
  let { depth, hasWords } = range;
  let varying: number;
  for (; ; depth += keys.step, hasWords = false) {
    if (!hasWords && !keys.readWords(depth, order, from, to, words)) return;
    if ((varying = varyingBits(words, from, to)) !== 0) break;
  }
  const bits = Math.min(digitBitsFor(to - from), 32 - Math.clz32(varying));
  const shift = 32 - Math.clz32(varying) - bits;
  hasWords = (varying & ~(-1 << shift)) !== 0;
  distribute(order, buffers, from, to, shift, bits, hasWords);
  if (!hasWords) depth += keys.step;
  for (let digit = 0, start = from; digit < 1 << bits; start = ends[digit++]) {
    if (ends[digit] - start > INSERTION_SORT_ROWS) pending.push({ from: start, to: ends[digit], depth, hasWords });
    else if (hasWords) insertByWords(keys, order, words, start, ends[digit], depth);
    else insertionSort(keys, order, start, ends[digit], depth);
  }
}

/** One stable pass, which leaves in `ends` where each digit's rows end. */
function distribute(
  order: Int32Array,
  { words, spareWords, spareRows, ends }: Buffers,
  from: number,
  to: number,
  shift: number,
  bits: number,
  movesWords: boolean,
): void {
  const mask = (1 << bits) - 1;
  ends.fill(0, 0, mask + 1);
  for (let at = from; at < to; at++) ends[(words[at] >>> shift) & mask]++;
  for (let digit = 0, start = from; digit <= mask; digit++) {
    const size = ends[digit];
    ends[digit] = start;
    start += size;
  }
  for (let at = from; at < to; at++) {
    const place = ends[(words[at] >>> shift) & mask]++;
    spareRows[place] = order[at];
    if (movesWords) spareWords[place] = words[at];
  }
  order.set(spareRows.subarray(from, to), from);
  if (movesWords) words.set(spareWords.subarray(from, to), from);
}
