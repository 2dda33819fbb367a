/**
 * Derives the collations of expressions. All of them sort by bytes, so none changes a result. They are followed so
 * that a conflict is refused as in PostgreSQL, and so that the catalog and dumps keep a column's collation.
 */
import type { CollateClause } from '@pgsql/types';
import { COLLATIONS } from '../../catalog/names.ts';
import { SqlError } from '../../types/errors.ts';
import { typeName, type SqlType } from '../../types/sql-type.ts';
import type { Column, Expr } from '../expr.ts';
import { Binding } from './binding.ts';
import { stringsOf } from './nodes.ts';
import { categoryOf, isUnknown } from './type-rules.ts';

export interface Collation {
  readonly name: string;
  /** It comes from a COLLATE clause of this query level, and so overrides those of columns. */
  readonly explicit: boolean;
}

export function isCollatable(type: SqlType): boolean {
  return isUnknown(type) || categoryOf(type.element ?? type) === 'S' || type.name === 'pg_node_tree';
}

/** Returns the collation that the clause names, for a value of `type`. */
export function collationNamed({ collname, location }: CollateClause, type: SqlType): string {
  const parts = stringsOf(collname);
  const name = parts.at(-1)!;
  if (!isCollatable(type))
    throw new SqlError('42804', `collations are not supported by type ${typeName(type)}`, { location });
  if (Object.hasOwn(COLLATIONS, name) && (parts.at(-2) ?? 'pg_catalog') === 'pg_catalog') return name;
  throw new SqlError('42704', `collation "${parts.join('.')}" for encoding "UTF8" does not exist`, { location });
}

export function mergeCollations(collations: readonly (Collation | undefined)[]): Collation | undefined {
  const known = collations.filter((collation) => collation !== undefined);
  const explicit = known.filter((collation) => collation.explicit);
  const [first, ...rest] = explicit.length > 0 ? explicit : known.filter(({ name }) => name !== 'default');
  const other = rest.find(({ name }) => name !== first.name);
  if (!other) return first;
  if (!first.explicit) return undefined;
  throw new SqlError('42P21', `collation mismatch between explicit collations "${first.name}" and "${other.name}"`);
}

export function commonCollation(exprs: readonly Expr[], binding: Binding): Collation | undefined {
  return binding.collations.size > 0 ? mergeCollations(exprs.map((expr) => collationOf(expr, binding))) : undefined;
}

/** Fails if the expression's operands disagree. The fields of a row, like subqueries, stand apart. */
export function collationOf(expr: Expr, binding: Binding): Collation | undefined {
  const { collations } = binding;
  if (collations.size === 0 || collations.has(expr)) return collations.get(expr);
  if (expr.kind === 'column') return collations.has(expr.id) ? asImplicit(collations.get(expr.id)) : undefined;
  if (!('args' in expr) || expr.kind === 'row' || expr.kind === 'subquery') return undefined;
  const common = commonCollation(expr.args, binding);
  collations.set(expr, isCollatable(expr.type) ? common : undefined);
  return collations.get(expr);
}

function asImplicit(collation: Collation | undefined): Collation | undefined {
  return collation && { name: collation.name, explicit: false };
}

export function setCollation({ id }: Column, collation: Collation | undefined, { collations }: Binding): void {
  if (collation) collations.set(id, collation);
}
