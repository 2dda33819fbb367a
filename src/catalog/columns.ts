import type { Index, IndexKey, Table, TableColumn } from './objects.ts';

/** For an id that is known to be among them. */
export function columnById<Column extends { readonly id: number }>(columns: readonly Column[], id: number): Column {
  return columns.find((column) => column.id === id)!;
}

/** Returns the columns that the user declared, without the hidden ones that serve indexes. */
export function declaredColumnsOf({ columns }: Table): TableColumn[] {
  return columns.filter(({ hidden }) => !hidden);
}

/** Returns the columns that a writer may give values to. */
export function writableColumnsOf({ columns }: Table): TableColumn[] {
  return columns.filter(({ generation }) => !generation);
}

/** Returns an index's keys as they were declared: without its guard, and with no column for an expression. */
export function declaredKeysOf({ keys }: Pick<Index, 'keys'>): IndexKey[] {
  return keys.filter(({ isGuard }) => !isGuard).map((key) => (key.expression ? { ...key, column: 0 } : key));
}

/** Tells whether the index is over plain columns and all rows. */
export function isPlainIndex({ keys, predicate }: Index): boolean {
  return predicate === undefined && keys.every(({ expression }) => expression === undefined);
}
