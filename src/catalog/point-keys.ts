/**
 * A point key is a unique key declared `WITH (points)`. It names a point by its tags and its time. Line protocol adds
 * each new tag to it, and it has no stored index, since the order of the rows finds a series and a time.
 */
import type { Index, Table } from './objects.ts';

/** The column that holds the nanoseconds which a timestamp has no room for. */
export const NANOSECONDS_COLUMN = 'time_ns';

export function isPointKey({ unique, options }: Pick<Index, 'unique' | 'options'>): boolean {
  return unique && options?.points === 'true';
}

/** The options that the catalog shows. PostgreSQL could not restore `points`, so a dump has it in the table's policy. */
export function portableOptions({ options = {} }: Index): [string, string][] {
  return Object.entries(options).filter(([name]) => name !== 'points');
}

export function pointKeyOf(table: Table): Index | undefined {
  return table.indexes.find(isPointKey);
}

export function hasKeyColumn({ keys }: Index, id: number | undefined): boolean {
  return keys.some(({ column }) => column === id);
}

/** Whether the index is a point key whose equal rows have one series and one time, and so lie together. */
export function isServedByOrder({ layout }: Table, index: Index): boolean {
  return isPointKey(index) && [layout.timeColumn, ...layout.seriesKey].every((id) => hasKeyColumn(index, id));
}
