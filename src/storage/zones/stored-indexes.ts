import type { Index, Table } from '../../catalog/objects.ts';
import { isServedByOrder } from '../../catalog/point-keys.ts';
import { sortedTime } from '../../catalog/time-column.ts';
import { keyColumns } from './unique-keys.ts';

/** Says whether rows are sorted by the column, so that a scan finds its values without an index. */
export function isInLayout({ layout }: Table, column: number): boolean {
  return column === layout.timeColumn || layout.seriesKey.includes(column);
}

/**
 * Whether the index is a GIN index that has runs of its jsonb's members. A table with a time column does without them,
 * since they would slow its loads several times over, and its scans are bounded by time.
 */
export function indexesMembers(table: Table, index: Index): boolean {
  const { method, predicate, keys } = index;
  if (method !== 'gin' || predicate !== undefined || keys.length > 1 || keys[0].expression) return false;
  return table.layout.timeColumn === undefined && keyColumns(table, index)[0].type.name === 'jsonb';
}

/**
 * An index on the series, on time, or on the series and then time is served by the order of the rows. One on a
 * measurement and then time is left to the synopses: its run would be larger than the column, and slow every load.
 */
function needsRuns(table: Table, index: Index): boolean {
  const { unique, method, predicate, keys } = index;
  if (unique) return !isServedByOrder(table, index);
  if (indexesMembers(table, index)) return true;
  if (method !== undefined || predicate !== undefined || keys.some(({ expression }) => expression)) return false;
  const columns = keyColumns(table, index);
  const time = columns.findIndex(({ id }) => id === sortedTime(table.layout));
  const others = (time < 0 ? columns : columns.slice(0, time)).filter(({ id }) => !isInLayout(table, id));
  return others.some(({ type }) => time < 0 || (type.name !== 'float4' && type.name !== 'float8'));
}

/** Says whether only the series comes before time in the index, so that a segment's times tell which keys it may hold. */
export function isSplitByTime(table: Table, { keys }: Index): boolean {
  const time = keys.findIndex(({ column }) => column === table.layout.timeColumn);
  return time >= 0 && keys.slice(0, time).every(({ column }) => isInLayout(table, column!));
}

/** The indexes that have runs. */
export function storedIndexes(table: Table): Index[] {
  return table.indexes.filter((index) => needsRuns(table, index));
}
