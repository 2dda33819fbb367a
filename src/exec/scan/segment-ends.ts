/**
 * The first or last rows of each series of a segment, as one small block. Finding them in the segment's own blocks
 * misses the processor's cache for every value, so they are gathered once, from columns that are in memory anyway.
 */
import { columnById } from '../../catalog/columns.ts';
import type { TableColumn } from '../../catalog/objects.ts';
import type { Scan } from '../../planner/plan.ts';
import { ROW_ID, type Block, type Part, type SeriesRuns } from '../../storage/block.ts';
import { MemoryBlock } from '../../storage/memory-block.ts';
import { takeFromEach, vectorBytes } from '../../types/vector-ops.ts';
import type { FixedVector, Vector } from '../../types/vector.ts';
import type { DerivedCache } from '../cache/derived-cache.ts';
import { rowRange } from '../expr/evaluator.ts';
import type { ScanConditions } from './conditions.ts';
import { trimToEnds } from './series-ends.ts';

/** A copy with more than this share of the segment's rows would save too little. */
const MOST_SHARE = 1 / 32;
const ENTRY_BYTES = 256;

/** Each row is a run of its own. It has the columns that have been asked for so far. */
class EndsBlock extends MemoryBlock {
  constructor(
    vectors: ReadonlyMap<TableColumn, Vector>,
    readonly runs: SeriesRuns,
    firstRowId: bigint,
  ) {
    super({ length: runs.starts.length - 1, columns: [...vectors.values()] }, [...vectors.keys()], firstRowId);
  }
}

interface Ends {
  /** The rows that end a series, in each of the segment's blocks. */
  readonly rows: readonly Int32Array[];
  readonly vectors: Map<TableColumn, Vector>;
  block?: EndsBlock;
}

function peekEach({ blocks }: Part, column: TableColumn): Vector[] | undefined {
  const vectors: Vector[] = [];
  for (const { block } of blocks) {
    const vector = block.peek(column);
    if (!vector) return undefined;
    vectors.push(vector);
  }
  return vectors;
}

function endRows({ starts }: SeriesRuns, times: Vector, descending: boolean): Int32Array {
  const bounds = new Int32Array(2 * starts.length - 2).map((_, at) => starts[(at + 1) >> 1]);
  trimToEnds(bounds, (times as FixedVector<BigInt64Array>).values, null, { count: 1, descending, nullsFirst: false });
  const rows: number[] = [];
  for (let at = 0; at < bounds.length; at += 2) for (let row = bounds[at]; row < bounds[at + 1]; row++) rows.push(row);
  return new Int32Array(rows);
}

function findEnds(part: Part, time: TableColumn, descending: boolean): Ends | null | undefined {
  const times = part.blocks.every(({ block }) => block.runs?.times) && peekEach(part, time);
  if (!times) return undefined;
  const rows = part.blocks.map(({ block }, at) => endRows(block.runs!, times[at], descending));
  return totalLength(rows) > MOST_SHARE * totalLength(times) ? null : { rows, vectors: new Map() };
}

function totalLength(parts: readonly { readonly length: number }[]): number {
  return parts.reduce((sum, { length }) => sum + length, 0);
}

function bytesOf(ends: Ends | null | undefined): number {
  const rowBytes = ends ? 2 * Int32Array.BYTES_PER_ELEMENT * totalLength(ends.rows) : 0;
  return [...(ends?.vectors.values() ?? [])].reduce((sum, vector) => sum + vectorBytes(vector), ENTRY_BYTES + rowBytes);
}

/** Undefined while a column that it lacks is not in memory. */
function blockOf(ends: Ends, part: Part, { table, sources }: Scan): EndsBlock | undefined {
  const { rows, vectors } = ends;
  const { timeColumn, seriesKey } = table.layout;
  for (const id of [timeColumn!, ...seriesKey, ...sources]) {
    const column = columnById(table.columns, id);
    if (vectors.has(column)) continue;
    const stored = peekEach(part, column);
    if (!stored) return undefined;
    vectors.set(column, takeFromEach(stored, rows, totalLength(rows)));
    ends.block = undefined;
  }
  if (ends.block) return ends.block;
  const [time, ...keys] = [timeColumn!, ...seriesKey].map((id) => vectors.get(columnById(table.columns, id))!);
  const { values } = time as FixedVector<BigInt64Array>;
  const runs = { keys, starts: rowRange(0, time.length + 1), times: { first: values, last: values } };
  return (ends.block = new EndsBlock(vectors, runs, part.blocks[0].block.firstRowId));
}

/** Holds when the scan wants one end of each series, and nothing can turn that row away and leave the next to pass. */
export function segmentEnds(
  part: Part,
  scan: Scan,
  { all, range }: ScanConditions,
  cache: DerivedCache,
): Block | undefined {
  const { table, sources } = scan;
  const seriesEnd = scan.hints?.seriesEnd;
  if (seriesEnd?.count !== 1 || part.zone === 'log' || sources.includes(ROW_ID)) return undefined;
  if (all.some(({ about }) => about === 'rows') || part.blocks.some(({ hidden }) => hidden)) return undefined;
  const { descending } = seriesEnd;
  const time = columnById(table.columns, table.layout.timeColumn!);
  const anchor = part.blocks[0].block.peek(time);
  if (!anchor) return undefined;
  // The ends are kept by the times of the first block, so they go with those. They are null if they are too many.
  const kind = descending ? 'last rows' : 'first rows';
  const known = cache.get<Ends | null>(anchor, kind);
  const ends = known === undefined ? findEnds(part, time, descending) : known;
  const columns = ends?.vectors.size;
  const block = ends && blockOf(ends, part, scan);
  if (ends !== known || columns !== ends?.vectors.size) cache.set(anchor, kind, ends, bytesOf(ends));
  if (!block) return undefined;
  const { min, max } = block.synopsis(time.id) as { min: bigint; max: bigint };
  return (descending ? max <= range.high : min >= range.low) ? block : undefined;
}
