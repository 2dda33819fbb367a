import { columnById } from '../catalog/columns.ts';
import type { Table } from '../catalog/objects.ts';
import { takeArray } from '../types/vector-ops.ts';
import type { Block, SeriesOrder } from './block.ts';
import { everyRow } from './index/keys.ts';
import { MemoryBlock } from './memory-block.ts';
import { groupBySeries, type TimeVector } from './segment/arrange.ts';
import { runsOf } from './segment/runs.ts';

/** Sorting fewer rows would save nothing. */
const FEWEST_ROWS = 256;

export type { SeriesOrder };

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

/** It is worked out once for a block of the log zone. Gives undefined for other blocks, and where a time is NULL. */
export function seriesOrderOf(block: Block, table: Table): SeriesOrder | undefined {
  if (!(block instanceof MemoryBlock) || block.rows < FEWEST_ROWS || table.layout.timeColumn === undefined)
    return undefined;
  if (block.seriesOrder === undefined) block.seriesOrder = findOrder(block, table) ?? null;
  return block.seriesOrder ?? undefined;
}
