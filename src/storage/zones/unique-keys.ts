import type { Index, Table, TableColumn } from '../../catalog/objects.ts';
import { bytesVector, type BytesVector, type Vector } from '../../types/vector.ts';
import { encodeKeys } from '../index/keys.ts';

export function uniqueIndexes(table: Table): Index[] {
  return table.indexes.filter((index) => index.unique);
}

/** Where the index's columns are in the table's rows. */
export function keyPositions(table: Table, index: Index): number[] {
  return index.keys.map(({ column }) => table.columns.findIndex(({ id }) => id === column));
}

export function keyColumns(table: Table, index: Index): TableColumn[] {
  return keyPositions(table, index).map((position) => table.columns[position]);
}

/** `vectors` are the index's columns. A key that is flagged as NULL equals no other. */
export function keysOf(table: Table, index: Index, vectors: readonly Vector[]): BytesVector {
  const keys = encodeKeys(
    vectors,
    keyColumns(table, index).map(({ type }) => type),
  );
  return index.nullsNotDistinct ? bytesVector(keys.offsets, keys.data) : keys;
}
