/** Sorts distinct texts by their bytes, first byte first. */
import { compareByteRanges } from '../../types/byte-ranges.ts';
import type { BytesVector } from '../../types/vector.ts';
import { rowRange } from '../expr/evaluator.ts';

const INSERTION_SORT_TEXTS = 16;
/** One for the texts that have ended, and one for each byte. */
const BUCKETS = 257;

/** The texts agree in their first `depth` bytes. */
function insertionSort(
  { data, offsets }: BytesVector,
  order: Int32Array,
  from: number,
  to: number,
  depth: number,
): void {
  for (let next = from + 1; next < to; next++) {
    const text = order[next];
    let at = next;
    for (; at > from; at--) {
      const other = order[at - 1];
      const start = offsets[text] + depth;
      if (compareByteRanges(data, offsets[other] + depth, offsets[other + 1], data, start, offsets[text + 1]) < 0)
        break;
      order[at] = other;
    }
    order[at] = text;
  }
}

/** The length of the start that the texts share, which is at least `depth`. */
function sharedLength(
  { data, offsets }: BytesVector,
  order: Int32Array,
  from: number,
  to: number,
  depth: number,
): number {
  const first = offsets[order[from]];
  let shared = offsets[order[from] + 1] - first;
  for (let at = from + 1; at < to && shared > depth; at++) {
    const start = offsets[order[at]];
    const most = Math.min(shared, offsets[order[at] + 1] - start);
    for (shared = depth; shared < most && data[start + shared] === data[first + shared];) shared++;
  }
  return shared;
}

/** Each text's place in the order. No two are equal. */
export function ranksOfTexts(texts: BytesVector): Int32Array {
  const { data, offsets, length } = texts;
  const order = rowRange(0, length);
  const spare = new Int32Array(length);
  const buckets = new Uint16Array(length);
  const ends = new Int32Array(BUCKETS);
  const pending = [[0, length, 0]];
  while (pending.length > 0) {
    const [from, to, known] = pending.pop()!;
    if (to - from <= INSERTION_SORT_TEXTS) {
      insertionSort(texts, order, from, to, known);
      continue;
    }
    const depth = sharedLength(texts, order, from, to, known);
    ends.fill(0);
    for (let at = from; at < to; at++) {
      const position = offsets[order[at]] + depth;
      ends[(buckets[at] = position < offsets[order[at] + 1] ? data[position] + 1 : 0)]++;
    }
    for (let bucket = 0, start = from; bucket < BUCKETS; bucket++) {
      const size = ends[bucket];
      if (size > 1 && bucket > 0) pending.push([start, start + size, depth + 1]);
      ends[bucket] = start;
      start += size;
    }
    for (let at = from; at < to; at++) spare[ends[buckets[at]]++] = order[at];
    for (let at = from; at < to; at++) order[at] = spare[at];
  }
  for (let rank = 0; rank < length; rank++) spare[order[rank]] = rank;
  return spare;
}
