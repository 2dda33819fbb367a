import { shareArray, shareVector } from '../../types/shared.ts';
import { plainBytes, takeVector } from '../../types/vector-ops.ts';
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
  let first = seriesStarts.length - 1;
  while (seriesStarts[first] > start) first--;
  let last = first;
  while (seriesStarts[last] < end) last++;
  const count = last - first;
  const [starts, firstRows, lastRows] = [new Int32Array(count + 1), new Int32Array(count), new Int32Array(count)];
  for (let run = 0; run < count; run++) {
    starts[run + 1] = Math.min(seriesStarts[first + run + 1], end) - start;
    firstRows[run] = rows[start + starts[run]];
    lastRows[run] = rows[start + starts[run + 1] - 1];
  }
  const timesOf = (which: Int32Array): BigInt64Array => (takeVector(time!, which) as TimeVector).values;
  return {
    keys: keys.map((key) => takeVector(key, firstRows)),
    starts,
    times: time && !time.nulls?.[firstRows[0]] ? { first: timesOf(firstRows), last: timesOf(lastRows) } : undefined,
  };
}

/** It is for another thread to keep. A few keys must not keep a large dictionary alive. */
export function shareRuns({ keys, starts, times }: SeriesRuns): SeriesRuns {
  return {
    keys: keys.map((key) => shareVector(key.kind === 'dictionary' ? plainBytes(key) : key)),
    starts: shareArray(starts),
    times: times && { first: shareArray(times.first), last: shareArray(times.last) },
  };
}
