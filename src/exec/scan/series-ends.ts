/** Serves `ScanHints.seriesEnd`: leaves out rows that enough others of their series come before. */
import { columnById } from '../../catalog/columns.ts';
import type { Scan, SeriesEnd } from '../../planner/plan.ts';
import type { Block, SeriesRuns } from '../../storage/block.ts';
import { seriesOrderOf, type SeriesOrder } from '../../storage/series-order.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { wordsOf, type Vector } from '../../types/vector.ts';
import { rowRange } from '../expr/evaluator.ts';
import { grown } from '../hash/grow.ts';
import { KeyTable } from '../hash/key-table.ts';
import { seriesColumns, type ScanConditions, type TimeRange } from './conditions.ts';
import { noteSuperseded } from './superseded-blocks.ts';
import type { BlockRead } from './prune.ts';
import { EXACT_TIME, timeAt } from './time-search.ts';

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
  private times = new Float64Array(0);
  private furthest = -Infinity;
  private readonly series: KeyTable;
  private readonly end: SeriesEnd;
  private readonly sign: number;
  private readonly low: number;
  private readonly high: number;

  constructor(
    private readonly scan: Scan,
    range: TimeRange,
  ) {
    this.series = new KeyTable(seriesColumns(scan).map(({ type }) => type));
    this.end = scan.hints!.seriesEnd!;
    this.sign = this.end.descending ? 1 : -1;
    this.low = Math.max(Number(range.low), -EXACT_TIME);
    this.high = Math.min(Number(range.high), EXACT_TIME);
  }

  /** Numbers the series of these keys. */
  seriesOf(keys: readonly Vector[], count: number): Int32Array {
    const ids = this.series.insert(keys, count);
    this.times = grown(this.times, this.series.size, -Infinity);
    return ids;
  }

  /** Whether a block in no order lies wholly behind, which is far cheaper to tell than its order. */
  areAheadOf(block: Block): boolean {
    const { columns, layout } = this.scan.table;
    const synopsis = block.synopsis(layout.timeColumn!);
    if (synopsis?.nulls !== 0) return false;
    const nearest = this.sign * Number(this.end.descending ? synopsis.max : synopsis.min);
    if (nearest >= this.furthest) return false;
    const keys = layout.seriesKey.map((id) => block.peek(columnById(columns, id)));
    if (!keys.every((key) => key !== undefined)) return false;
    const ids = this.seriesOf(keys, block.rows);
    const { times } = this;
    for (let row = 0; row < ids.length; row++) if (nearest >= times[ids[row]]) return false;
    return true;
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
      if (sign * time > this.furthest) this.furthest = sign * time;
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

/** The part of a read that its surviving `runs` make. */
function survivingRead(read: BlockRead, own: Ordered, runs: Int32Array, end: SeriesEnd): BlockRead {
  if (own.order) return rowsOfRuns(read, own, runs, end);
  return { ...read, runs, rows: read.filters.length > 0 ? read.rows : Math.min(read.rows, runs.length * end.count) };
}

/** Drops the runs that lie wholly behind another run of their series that has enough rows by itself. */
export function keepSeriesEnds(reads: readonly BlockRead[], scan: Scan, conditions: ScanConditions): BlockRead[] {
  const end = scan.hints!.seriesEnd!;
  const cutoffs = new Cutoffs(scan, conditions.range);
  const [superseded, leaders]: Block[][] = [[], []];
  const left: { read: BlockRead; own?: Ordered; ids?: Int32Array }[] = [];
  // Blocks are roughly in order of arrival, so those at the wanted end set most of the cutoffs.
  for (const read of end.descending ? reads.toReversed() : reads) {
    if (!read.runs && !read.only && cutoffs.areAheadOf(read.block)) {
      superseded.push(read.block);
      continue;
    }
    const own = orderedOf(read, scan, conditions);
    const ids = own && cutoffs.seriesOf(own.all.keys, own.all.starts.length - 1);
    if (own?.certain && !read.hidden) cutoffs.advance(own, ids!);
    left.push({ read, own, ids });
  }
  const kept = (end.descending ? left.reverse() : left).flatMap(({ read, own, ids }) => {
    if (!own) return [read];
    const runs = cutoffs.survivors(own, ids!);
    if (runs.length === 0) {
      if (own.wanted.length === ids!.length) superseded.push(read.block);
      return [];
    }
    if (own.certain && !read.hidden) leaders.push(read.block);
    const surviving = survivingRead(read, own, runs, end);
    return surviving.only?.length === 0 ? [] : [surviving];
  });
  noteSuperseded(superseded, leaders, end);
  return kept;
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
