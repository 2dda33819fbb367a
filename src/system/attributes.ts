/** The columns of every kind of relation, in one shape. */
import { declaredColumnsOf } from '../catalog/columns.ts';
import { SEQUENCE_COLUMNS, type Relation, type TableColumn } from '../catalog/objects.ts';
import type { DeclaredColumn } from './columns/declaration.ts';

export interface Attribute extends Omit<TableColumn, 'id'> {
  readonly number: number;
}

export function declaredColumns(relation: Exclude<Relation, { kind: 'table' }>): readonly DeclaredColumn[] {
  return relation.kind === 'sequence' ? SEQUENCE_COLUMNS : (relation.columns as readonly DeclaredColumn[]);
}

export function attributesOf(relation: Relation): Attribute[] {
  if (relation.kind === 'table') return declaredColumnsOf(relation).map((column) => ({ ...column, number: column.id }));
  return declaredColumns(relation)
    .filter(({ hidden }) => !hidden)
    .map((column, position) => ({
      ...column,
      number: position + 1,
      notNull: relation.kind !== 'view' && !column.nullable,
    }));
}
