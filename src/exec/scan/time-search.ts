/** Finds times among the rows of a series, from a guess that is right when they are evenly spaced. */
import type { SeriesRuns } from '../../storage/block.ts';
import { wordsOf } from '../../types/vector.ts';
import type { TimeRange } from './conditions.ts';

const WORD = 2 ** 32;

/** Row `row` of the times whose `wordsOf` these are. Exact within 2^53 microseconds (285 years) of 1970. */
export function timeAt(words: Int32Array, row: number): number {
  return words[2 * row + 1] * WORD + (words[2 * row] >>> 0);
}

/** Times up to this far from 1970 can be searched as floats. */
export const EXACT_TIME = 2 ** 52;

/**
 * The first row in `[start, end)` at or after `time`, given the times of the first and last of them, and that
 * `first < time <= last`. A wrong guess costs steps that double, and then halve.
 */
export function firstFrom(
  words: Int32Array,
  start: number,
  end: number,
  first: number,
  last: number,
  time: number,
): number {
  let low = start;
  let high = end - 1;
  let probe = start + Math.ceil((time - first) / ((last - first) / (high - low)));
  for (let step = 1; low + 1 < high; step *= 2) {
    if (probe >= high) probe = step === 1 ? high - 1 : (low + high) >>> 1;
    else if (!(probe > low)) probe = (low + high) >>> 1;
    if (timeAt(words, probe) < time) probe = (low = probe) + step;
    else probe = (high = probe) - step;
  }
  return high;
}

function firstAfter(times: BigInt64Array, start: number, end: number, time: bigint): number {
  while (start < end) {
    const middle = (start + end) >>> 1;
    if (times[middle] > time) end = middle;
    else start = middle + 1;
  }
  return start;
}

/** Cuts each pair of `bounds`, which is the whole of one of `runs`, down to the range. Works in place, and drops those left empty. */
export function cutToRange(
  bounds: Int32Array,
  runs: Int32Array,
  ends: NonNullable<SeriesRuns['times']>,
  times: BigInt64Array,
  range: TimeRange,
): Int32Array {
  const [words, firsts, lasts] = [wordsOf(times), wordsOf(ends.first), wordsOf(ends.last)];
  const [low, beyond] = [Number(range.low), Number(range.high) + 1];
  let size = 0;
  for (let i = 0; i < runs.length; i++) {
    const start = bounds[2 * i];
    const end = bounds[2 * i + 1];
    const first = timeAt(firsts, runs[i]);
    const last = timeAt(lasts, runs[i]);
    if (first < -EXACT_TIME || last > EXACT_TIME) {
      bounds[size] = firstAfter(times, start, end, range.low - 1n);
      bounds[size + 1] = firstAfter(times, start, end, range.high);
    } else {
      bounds[size] = low <= first ? start : low > last ? end : firstFrom(words, start, end, first, last, low);
      bounds[size + 1] =
        beyond > last ? end : beyond <= first ? start : firstFrom(words, start, end, first, last, beyond);
    }
    if (bounds[size] < bounds[size + 1]) size += 2;
  }
  return size < bounds.length ? bounds.slice(0, size) : bounds;
}
