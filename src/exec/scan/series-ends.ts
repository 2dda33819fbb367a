/** Serves `Scan.seriesEnd`: leaves out rows that enough others of their series come before. */
import type { Scan } from '../../planner/plan.ts';
import type { SeriesRuns } from '../../storage/block.ts';
import { KeyTable } from '../hash/key-table.ts';
import { seriesColumns, type TimeRange } from './conditions.ts';
import type { BlockRead } from './prune.ts';

type SeriesEnd = NonNullable<Scan['seriesEnd']>;

/** Drops the runs that lie wholly behind another run of their series that has enough rows by itself. */
export function keepSeriesEnds(reads: readonly BlockRead[], scan: Scan, range: TimeRange): BlockRead[] {
  const { count, descending } = scan.seriesEnd!;
  const series = new KeyTable(seriesColumns(scan).map(({ type }) => type));
  const idsOf = ({ keys, starts }: SeriesRuns): Int32Array => series.insert(keys, starts.length - 1);
  const ids = reads.map(({ block: { runs } }) => runs?.times && idsOf(runs));
  const isBehind = (time: bigint, cutoff: bigint): boolean => (descending ? time < cutoff : time > cutoff);

  // Each series is sure to have `count` rows that are not behind its cutoff.
  const cutoffs = new Array<bigint | undefined>(series.size);
  reads.forEach(({ block, hidden, filters, runs }, index) => {
    const seriesOf = ids[index];
    if (!seriesOf || hidden || filters.length > 0) return;
    const { starts, times } = block.runs as Required<SeriesRuns>;
    const [near, far] = descending ? [times.last, times.first] : [times.first, times.last];
    const promised = count === 1 ? near : far;
    for (const run of runs!) {
      const time = promised[run];
      if (starts[run + 1] - starts[run] < count || outside(near[run], range) || outside(time, range)) continue;
      const cutoff = cutoffs[seriesOf[run]];
      if (cutoff === undefined || isBehind(cutoff, time)) cutoffs[seriesOf[run]] = time;
    }
  });

  return reads.flatMap((read, index) => {
    const seriesOf = ids[index];
    if (!seriesOf) return [read];
    const near = read.block.runs!.times![descending ? 'last' : 'first'];
    const runs = read.runs!.filter((run) => !isBehind(near[run], cutoffs[seriesOf[run]] ?? near[run]));
    const rows = read.filters.length > 0 ? read.rows : Math.min(read.rows, runs.length * count);
    return runs.length > 0 ? [{ ...read, runs, rows }] : [];
  });
}

function outside(time: bigint, { low, high }: TimeRange): boolean {
  return time < low || time > high;
}

/** Shrinks each pair of `bounds`, in place, to the first `count` visible rows from its wanted end and their ties. */
export function trimToEnds(
  bounds: Int32Array,
  times: BigInt64Array,
  hidden: Uint8Array | null,
  { count, descending }: SeriesEnd,
): void {
  const step = descending ? -1 : 1;
  for (let at = 0; at < bounds.length; at += 2) {
    const stop = descending ? bounds[at] - 1 : bounds[at + 1];
    let row = descending ? bounds[at + 1] - 1 : bounds[at];
    for (let seen = 0; row !== stop && seen < count; row += step) seen += hidden?.[row] ? 0 : 1;
    while (row !== stop && times[row] === times[row - step]) row += step;
    if (descending) bounds[at] = row + 1;
    else bounds[at + 1] = row;
  }
}
