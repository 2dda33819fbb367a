/** The columns of every kind of relation, in one shape. */
import type { Relation, TableColumn } from '../../catalog/objects.ts';
import { T } from '../../types/sql-type.ts';
import type { DeclaredColumn } from './columns/declaration.ts';

export interface Attribute extends Omit<TableColumn, 'id'> {
  readonly number: number;
}

const SEQUENCE_COLUMNS = [
  { name: 'last_value', type: T.int8, nullable: false },
  { name: 'log_cnt', type: T.int8, nullable: false },
  { name: 'is_called', type: T.bool, nullable: false },
];

export function declaredColumns(relation: Exclude<Relation, { kind: 'table' }>): readonly DeclaredColumn[] {
  return relation.kind === 'sequence' ? SEQUENCE_COLUMNS : (relation.columns as readonly DeclaredColumn[]);
}

export function attributesOf(relation: Relation): Attribute[] {
  if (relation.kind === 'table') return relation.columns.map((column) => ({ ...column, number: column.id }));
  return declaredColumns(relation)
    .filter(({ hidden }) => !hidden)
    .map((column, position) => ({
      ...column,
      number: position + 1,
      notNull: relation.kind !== 'view' && !column.nullable,
    }));
}
