/** Cuts batches by their bytes, so that wide rows take no more memory or time at once than narrow ones do. */
import { memoized } from '../types/memoized.ts';
import { valueBytes } from '../types/vector-ops.ts';
import type { BytesVector, Vector } from '../types/vector.ts';
import { sizeOf, sliceSelection } from './batches.ts';
import type { Execution, Push, Selection } from './execution.ts';
import { takeTurns, type Task } from './task.ts';

/** Some rows of a batch, in any order. Without `rows`, all of them. */
export interface Picked {
  readonly columns: readonly Vector[];
  readonly rows?: Int32Array;
}

/** The batches of one block share a dictionary, and a join reads the same held vector for each batch. */
const longestOf = memoized(({ offsets, length }: BytesVector): number => {
  let longest = 0;
  for (let row = 0; row < length; row++) longest = Math.max(longest, offsets[row + 1] - offsets[row]);
  return longest;
});

/** At least the bytes of any `count` of the vector's rows, and quick to tell where that is under `limit`. */
function mostBytes(vector: Vector, count: number, repeats: boolean, limit: number): number {
  if (vector.kind === 'boxed') {
    const sample = vector.values.find((value) => value !== null);
    return Array.isArray(sample) || (typeof sample === 'object' && 'items' in sample) ? Infinity : 0;
  }
  if (vector.kind !== 'bytes' && vector.kind !== 'dictionary') return 0;
  const texts = vector.kind === 'bytes' ? vector : vector.dictionary;
  const total = texts.offsets[texts.length] - texts.offsets[0];
  const bound = repeats || texts !== vector ? total * count : total;
  return 16 * bound <= limit || (texts === vector && !repeats) ? bound : count * longestOf(texts);
}

/** The bytes of the row's texts and arrays. Its other values are small. */
export function rowBytes(columns: readonly Vector[], row: number): number {
  let bytes = 0;
  for (const vector of columns) {
    if (vector.kind === 'boxed') {
      bytes += valueBytes(vector.values[row]);
    } else if (vector.kind === 'bytes') {
      bytes += vector.offsets[row + 1] - vector.offsets[row];
    } else if (vector.kind === 'dictionary') {
      bytes += vector.dictionary.offsets[vector.codes[row] + 1] - vector.dictionary.offsets[vector.codes[row]];
    }
  }
  return bytes;
}

/**
 * Where to cut `count` rows, each made of one row of every part, into batches of at most `limit` bytes or one row.
 * Returns the end of each batch, or undefined when they fit in one. `repeats` says that a part may pick a row twice.
 */
export function cutsByBytes(
  parts: readonly Picked[],
  count: number,
  repeats: boolean,
  limit: number,
): number[] | undefined {
  let most = 0;
  for (const { columns } of parts) for (const vector of columns) most += mostBytes(vector, count, repeats, limit);
  if (most <= limit) return undefined;
  const ends: number[] = [];
  for (let at = 0, filled = 0; at < count; at++) {
    let bytes = 0;
    for (const { columns, rows } of parts) bytes += rowBytes(columns, rows ? rows[at] : at);
    if ((filled += bytes) <= limit || filled === bytes) continue;
    ends.push(at);
    filled = bytes;
  }
  return ends.length > 0 ? [...ends, count] : undefined;
}

/** Calls `push` with the bounds of each batch that `cutsByBytes` chose. */
export function* pushCut(
  ends: readonly number[],
  { interrupt }: Execution,
  push: (start: number, end: number) => Task,
): Task {
  for (const [at, end] of ends.entries()) {
    yield* push(at > 0 ? ends[at - 1] : 0, end);
    yield* takeTurns(interrupt);
  }
}

export function pushWithinBytes(selection: Selection, execution: Execution, push: Push): Task {
  const ends = cutsByBytes([selection], sizeOf(selection), false, execution.tuning.thresholds.batchBytes);
  return ends ? pushCut(ends, execution, (start, end) => push(sliceSelection(selection, start, end))) : push(selection);
}
