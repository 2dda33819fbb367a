import { columnById } from '../catalog/columns.ts';
import type { Table } from '../catalog/objects.ts';
import { takeArray } from '../types/vector-ops.ts';
import type { Block, SeriesRuns } from './block.ts';
import { everyRow } from './index/keys.ts';
import { MemoryBlock } from './memory-block.ts';
import { groupBySeries, type TimeVector } from './segment/arrange.ts';
import { runsOf } from './segment/runs.ts';

/** Sorting fewer rows would save nothing. */
const FEWEST_ROWS = 256;

/** How the rows of an unsorted block would lie with each series together and in time order. */
export interface SeriesOrder {
  /** The block's row at each place. */
  readonly rows: Int32Array;
  readonly times: BigInt64Array;
  readonly runs: SeriesRuns;
}

// A change of layout rewrites the table, so a block is only ever seen under one.
const orders = new WeakMap<Block, SeriesOrder | undefined>();

function findOrder(block: MemoryBlock, { columns, layout }: Table): SeriesOrder | undefined {
  const [timeColumn, ...keyColumns] = [layout.timeColumn!, ...layout.seriesKey].map((id) => columnById(columns, id));
  const time = block.peek(timeColumn) as TimeVector;
  if (time.nulls) return undefined;
  const keys = keyColumns.map((column) => block.peek(column));
  const sorted = groupBySeries(
    everyRow(block.rows),
    keys,
    keyColumns.map(({ type }) => type),
    time,
  );
  return {
    rows: sorted.rows,
    times: takeArray(time.values, sorted.rows),
    runs: runsOf(sorted, 0, block.rows, keys, time),
  };
}

/** Worked out once for a block of the log zone. Undefined for other blocks, and where a time is NULL. */
export function seriesOrderOf(block: Block, table: Table): SeriesOrder | undefined {
  if (!(block instanceof MemoryBlock) || block.rows < FEWEST_ROWS || table.layout.timeColumn === undefined)
    return undefined;
  if (!orders.has(block)) orders.set(block, findOrder(block, table));
  return orders.get(block);
}
