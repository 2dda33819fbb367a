/** Serves `Scan.seriesEnd`: leaves out rows that enough others of their series come before. */
import type { Scan } from '../../planner/plan.ts';
import type { SeriesRuns } from '../../storage/block.ts';
import { seriesOrderOf, type SeriesOrder } from '../../storage/series-order.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { wordsOf } from '../../types/vector.ts';
import { rowRange } from '../expr/evaluator.ts';
import { KeyTable } from '../hash/key-table.ts';
import { seriesColumns, type ScanConditions, type TimeRange } from './conditions.ts';
import type { BlockRead } from './prune.ts';
import { EXACT_TIME, timeAt } from './time-search.ts';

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

/**
 * For each series, a time that it is sure to have `count` rows at or ahead of. Times are floats here, negated when the
 * earliest are wanted. Only exact ones become cutoffs, and rounding cannot put another behind one.
 */
class Cutoffs {
  private readonly times: Float64Array;
  private readonly sign: number;
  private readonly low: number;
  private readonly high: number;

  constructor(
    series: number,
    private readonly end: SeriesEnd,
    range: TimeRange,
  ) {
    this.times = new Float64Array(series).fill(-Infinity);
    this.sign = end.descending ? 1 : -1;
    this.low = Math.max(Number(range.low), -EXACT_TIME);
    this.high = Math.min(Number(range.high), EXACT_TIME);
  }

  advance({ all: { starts, times }, wanted }: Ordered, seriesOf: Int32Array): void {
    const { low, high, sign, end } = this;
    const near = wordsOf(end.descending ? times.last : times.first);
    const promised = end.count === 1 ? near : wordsOf(end.descending ? times.first : times.last);
    for (let i = 0; i < wanted.length; i++) {
      const run = wanted[i];
      const nearest = timeAt(near, run);
      const time = timeAt(promised, run);
      if (starts[run + 1] - starts[run] < end.count || nearest < low || nearest > high || time < low || time > high)
        continue;
      if (sign * time > this.times[seriesOf[run]]) this.times[seriesOf[run]] = sign * time;
    }
  }

  /** Those of the wanted runs that are not wholly behind. */
  survivors({ all: { times }, wanted }: Ordered, seriesOf: Int32Array): Int32Array {
    const near = wordsOf(this.end.descending ? times.last : times.first);
    const runs: number[] = [];
    for (let i = 0; i < wanted.length; i++) {
      if (this.sign * timeAt(near, wanted[i]) >= this.times[seriesOf[wanted[i]]]) runs.push(wanted[i]);
    }
    return new Int32Array(runs);
  }
}

/** Drops the runs that lie wholly behind another run of their series that has enough rows by itself. */
export function keepSeriesEnds(reads: readonly BlockRead[], scan: Scan, conditions: ScanConditions): BlockRead[] {
  const end = scan.seriesEnd!;
  const series = new KeyTable(seriesColumns(scan).map(({ type }) => type));
  const ordered = reads.map((read) => orderedOf(read, scan, conditions));
  const ids = ordered.map((runs) => runs && series.insert(runs.all.keys, runs.all.starts.length - 1));
  const cutoffs = new Cutoffs(series.size, end, conditions.range);
  ordered.forEach((own, at) => own?.certain && !reads[at].hidden && cutoffs.advance(own, ids[at]!));
  return reads.flatMap((read, at) => {
    const own = ordered[at];
    if (!own) return [read];
    const runs = cutoffs.survivors(own, ids[at]!);
    if (runs.length === 0) return [];
    if (own.order) return [rowsOfRuns(read, own, runs, end)].filter(({ rows }) => rows > 0);
    const rows = read.filters.length > 0 ? read.rows : Math.min(read.rows, runs.length * end.count);
    return [{ ...read, runs, rows }];
  });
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
