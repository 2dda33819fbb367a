import type { Table } from '../../catalog/objects.ts';
import type { TableVersion, TabletRows } from './table-version.ts';

/** A flush of so many rows fills its partitions by itself. */
const LARGE_FLUSH_ROWS = 2 ** 17;
/** A smaller one does so together with the others of its window, once that has so many. */
const LARGE_WINDOW_ROWS = 2 ** 20;
const SMALL_FLUSH_ROWS = 2 ** 14;

/** The table as a flush of these rows writes it: in one partition while it is small, unless `partitions` was given. */
export function forFlush(table: Table, { stored }: TableVersion, flushed: readonly TabletRows[]): Table {
  const rows = flushed.reduce((sum, state) => sum + state.rows, 0);
  if (table.options.partitions || rows >= LARGE_FLUSH_ROWS) return table;
  const newest = stored.at(-1)?.tablet.entry.segment.window;
  const inWindow = stored.reduce(
    (sum, { tablet, rows }) => sum + (tablet.entry.segment.window === newest ? rows : 0),
    0,
  );
  const isLarge = rows >= SMALL_FLUSH_ROWS && inWindow >= LARGE_WINDOW_ROWS;
  return isLarge ? table : { ...table, layout: { ...table.layout, partitions: 1 } };
}
