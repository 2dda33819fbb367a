import { takeArray, takeVector } from '../../types/vector-ops.ts';
import type { Vector } from '../../types/vector.ts';
import type { SeriesRuns } from '../block.ts';
import type { Arrangement, TimeVector } from './arrange.ts';

/** The runs of the block that holds `length` rows of an arrangement from `start` on. */
export function runsOf(
  { rows, seriesStarts }: Pick<Arrangement, 'rows' | 'seriesStarts'>,
  start: number,
  length: number,
  keys: readonly Vector[],
  time: TimeVector | undefined,
): SeriesRuns {
  const end = start + length;
  const inside = seriesStarts.subarray(
    seriesStarts.findLastIndex((at) => at <= start),
    seriesStarts.findIndex((at) => at >= end) + 1,
  );
  const bounds = inside.map((at) => Math.min(Math.max(at, start), end));
  const firstRows = takeArray(rows, bounds.subarray(0, -1));
  const lastRows = bounds.subarray(1).map((at) => rows[at - 1]);
  const timesOf = (which: Int32Array): BigInt64Array => (takeVector(time!, which) as TimeVector).values;
  return {
    keys: keys.map((key) => takeVector(key, firstRows)),
    starts: bounds.map((at) => at - start),
    times: time && !time.nulls?.[firstRows[0]] ? { first: timesOf(firstRows), last: timesOf(lastRows) } : undefined,
  };
}
