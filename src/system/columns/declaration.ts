/** The notation in which system relations declare their columns. */
import type { ViewColumn } from '../../catalog/objects.ts';
import { arrayOf, T, type BaseTypeName } from '../../types/sql-type.ts';

/** By name: the OID, and the columns as `name[:type][?]`. The mark is for the columns of a table that may be NULL. */
export type Declarations = Readonly<Record<string, readonly [oid: number, columns: string]>>;

export interface DeclaredColumn extends ViewColumn {
  readonly nullable: boolean;
}

export function parseColumns(columns: string, defaultType: BaseTypeName): DeclaredColumn[] {
  return columns.split(/\s+/).map((word) => {
    const [, name, base = defaultType, array, nullable] = /^(\w+)(?::(\w+)(\[\])?)?(\?)?$/.exec(word)!;
    const type = T[base as BaseTypeName];
    return { name, type: array ? arrayOf(type) : type, nullable: nullable !== undefined };
  });
}
