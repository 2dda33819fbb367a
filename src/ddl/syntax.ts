/** Reads the small pieces of a parse tree that many statements share. */
import type { CollateClause, DefElem, Node, RangeVar } from '@pgsql/types';
import { qualifiedName, type QualifiedName } from '../catalog/lookup.ts';
import { collationNamed } from '../planner/binder/collations.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { parseBoolean } from '../types/scalars/boolean.ts';
import type { SqlType } from '../types/sql-type.ts';

/** Of a name that may be dotted. */
export function partsOf(node: Node): string[] {
  return stringsOf('List' in node ? node.List.items : [node]);
}

export function nameOfNode(node: Node): QualifiedName {
  return qualifiedName(partsOf(node));
}

export function nameOfRange({ catalogname, schemaname, relname }: RangeVar): QualifiedName {
  return { database: catalogname, schema: schemaname, name: relname! };
}

/** An option without a value is true. */
export function optionText({ arg }: DefElem): string {
  if (!arg) return 'true';
  if ('Integer' in arg) return `${arg.Integer.ival ?? 0}`;
  if ('Float' in arg) return arg.Float.fval!;
  if ('Boolean' in arg) return `${arg.Boolean.boolval ?? false}`;
  return ('TypeName' in arg ? stringsOf(arg.TypeName.names) : partsOf(arg)).join('.');
}

export function optionFlag(option: DefElem): boolean {
  const flag = parseBoolean(optionText(option));
  if (flag === undefined) throw new SqlError('42601', `${option.defname} requires a Boolean value`);
  return flag;
}

export function connectionLimitOf(option: DefElem): number {
  const limit = Number(optionText(option));
  if (!Number.isInteger(limit) || limit < -1)
    throw new SqlError('22023', `invalid connection limit: ${optionText(option)}`);
  return limit;
}

export function optionsByName(nodes?: readonly Node[]): Map<string, DefElem> {
  const options = new Map<string, DefElem>();
  for (const option of unwrapAll(nodes, 'DefElem')) {
    if (options.has(option.defname!))
      throw new SqlError('42601', 'conflicting or redundant options', { location: option.location });
    options.set(option.defname!, option);
  }
  return options;
}

/** 'OBJECT_FOREIGN_TABLE' is FOREIGN TABLE. */
export function objectWords(type: string): string {
  return type === 'OBJECT_MATVIEW' ? 'MATERIALIZED VIEW' : type.slice('OBJECT_'.length).replaceAll('_', ' ');
}

/** Returns the collation that a column is given, or undefined for the default. */
export function columnCollation(clause: CollateClause | undefined, type: SqlType): string | undefined {
  const name = clause && collationNamed(clause, type);
  return name === 'default' ? undefined : name;
}

export function checkTablespace(name: string | undefined): void {
  if (name !== undefined && name !== 'pg_default') throw unsupported('TABLESPACE');
}
