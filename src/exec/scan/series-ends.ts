/** Serves `Scan.seriesEnd`: leaves out rows that enough others of their series come before. */
import type { Scan } from '../../planner/plan.ts';
import type { SeriesRuns } from '../../storage/block.ts';
import { seriesOrderOf, type SeriesOrder } from '../../storage/series-order.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { rowRange } from '../expr/evaluator.ts';
import { KeyTable } from '../hash/key-table.ts';
import { seriesColumns, type ScanConditions, type TimeRange } from './conditions.ts';
import type { BlockRead } from './prune.ts';

type SeriesEnd = NonNullable<Scan['seriesEnd']>;

/** A read with its runs. For a block of the log zone they are those of its `order`. */
interface Ordered {
  readonly all: Required<SeriesRuns>;
  readonly wanted: Int32Array;
  /** Whether each wanted run has either no row that passes the filters, or only such rows. */
  readonly certain: boolean;
  readonly order?: SeriesOrder;
}

function orderedOf(
  { block, runs, only, filters }: BlockRead,
  { table }: Scan,
  { all }: ScanConditions,
): Ordered | undefined {
  if (runs)
    return (
      block.runs!.times && { all: block.runs as Required<SeriesRuns>, wanted: runs, certain: filters.length === 0 }
    );
  const order = only ? undefined : seriesOrderOf(block, table);
  if (!order) return undefined;
  const certain = all.every(({ expr, about }) => about === 'series' || !filters.includes(expr));
  return { all: order.runs as Required<SeriesRuns>, wanted: rowRange(0, order.runs.starts.length - 1), certain, order };
}

/** The rows of some runs of an unsorted block. */
function rowsOfRuns(read: BlockRead, { all, certain, order }: Ordered, runs: Int32Array, end: SeriesEnd): BlockRead {
  const hidden = read.hidden && takeArray(read.hidden, order!.rows);
  const bounds = new Int32Array(2 * runs.length).map((_, at) => all.starts[runs[at >> 1] + (at & 1)]);
  if (certain) trimToEnds(bounds, order!.times, hidden, end);
  const rows: number[] = [];
  for (let at = 0; at < bounds.length; at += 2) {
    for (let place = bounds[at]; place < bounds[at + 1]; place++) if (!hidden?.[place]) rows.push(order!.rows[place]);
  }
  return { ...read, only: new Int32Array(rows).sort(), rows: rows.length };
}

/** Drops the runs that lie wholly behind another run of their series that has enough rows by itself. */
export function keepSeriesEnds(reads: readonly BlockRead[], scan: Scan, conditions: ScanConditions): BlockRead[] {
  const { range } = conditions;
  const { count, descending } = scan.seriesEnd!;
  const series = new KeyTable(seriesColumns(scan).map(({ type }) => type));
  const ordered = reads.map((read) => orderedOf(read, scan, conditions));
  const ids = ordered.map((runs) => runs && series.insert(runs.all.keys, runs.all.starts.length - 1));
  const isBehind = (time: bigint, cutoff: bigint): boolean => (descending ? time < cutoff : time > cutoff);

  // Each series is sure to have `count` rows that are not behind its cutoff.
  const cutoffs = new Array<bigint | undefined>(series.size);
  reads.forEach(({ hidden }, index) => {
    const seriesOf = ids[index];
    if (!seriesOf || hidden || !ordered[index]!.certain) return;
    const { starts, times } = ordered[index]!.all;
    const [near, far] = descending ? [times.last, times.first] : [times.first, times.last];
    const promised = count === 1 ? near : far;
    for (const run of ordered[index]!.wanted) {
      const time = promised[run];
      if (starts[run + 1] - starts[run] < count || outside(near[run], range) || outside(time, range)) continue;
      const cutoff = cutoffs[seriesOf[run]];
      if (cutoff === undefined || isBehind(cutoff, time)) cutoffs[seriesOf[run]] = time;
    }
  });

  return reads.flatMap((read, index) => {
    const seriesOf = ids[index];
    if (!seriesOf) return [read];
    const { all, wanted, order } = ordered[index]!;
    const near = all.times[descending ? 'last' : 'first'];
    const runs = wanted.filter((run) => !isBehind(near[run], cutoffs[seriesOf[run]] ?? near[run]));
    if (runs.length === 0) return [];
    if (order) return [rowsOfRuns(read, ordered[index]!, runs, scan.seriesEnd!)].filter(({ rows }) => rows > 0);
    const rows = read.filters.length > 0 ? read.rows : Math.min(read.rows, runs.length * count);
    return [{ ...read, runs, rows }];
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
