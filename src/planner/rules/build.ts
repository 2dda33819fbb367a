/** Constructors of the expressions and nodes that rules introduce. */
import { T, type SqlType } from '../../types/sql-type.ts';
import { constant, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column, ColumnId, Expr } from '../expr.ts';
import type { Computed, Frame, Join, Plan, Project } from '../plan.ts';
import { conjunction, mapArgs, someExpr } from '../traverse.ts';

export { compare, constant, isNull, not, project } from '../build.ts';

export const TRUE = constant(true, T.bool);
export const FALSE = constant(false, T.bool);
export const UNKNOWN = constant(null, T.bool);

export const ONE_ROW: Plan = { kind: 'values', columns: [], rows: [[]] };

export const DEFAULT_FRAME: Frame = {
  unit: 'range',
  start: { kind: 'unboundedPreceding' },
  end: { kind: 'currentRow' },
  exclude: 'none',
};

export function isOneRow(plan: Plan): boolean {
  return plan.kind === 'values' && plan.columns.length === 0 && plan.rows.length === 1;
}

export function disjunction(exprs: readonly Expr[]): Expr {
  if (exprs.length === 0) return FALSE;
  return exprs.length === 1 ? exprs[0] : { kind: 'or', type: T.bool, args: exprs };
}

export function coalesce(first: Expr, second: Expr): Expr {
  return { kind: 'coalesce', type: first.type, args: [first, second] };
}

/** Pairs of condition and result, then the ELSE result. */
export function caseOf(...args: Expr[]): Expr {
  return { kind: 'case', type: args[1].type, args };
}

export function castTo(expr: Expr, type: SqlType): Expr {
  return expr.type.name === type.name ? expr : { kind: 'cast', type, explicit: false, args: [expr] };
}

export function passThrough(column: Column): Computed {
  return { column, expr: columnRef(column) };
}

export function selectColumns(input: Plan, columns: readonly Column[]): Plan {
  return project(input, columns.map(passThrough));
}

export function filter(input: Plan, terms: readonly Expr[]): Plan {
  return terms.length === 0 ? input : { kind: 'filter', input, predicate: conjunction(terms) };
}

export function optionalConjunction(terms: readonly Expr[]): Expr | undefined {
  return terms.length === 0 ? undefined : conjunction(terms);
}

export function join(type: Join['type'], left: Plan, right: Plan, terms: readonly Expr[]): Join {
  return { kind: 'join', type, left, right, condition: optionalConjunction(terms) };
}

export type Definitions = ReadonlyMap<ColumnId, Expr>;

export function definitionsOf({ items }: Pick<Project, 'items'>): Definitions {
  const definitions = new Map<ColumnId, Expr>();
  for (const { column, expr } of items) definitions.set(column.id, expr);
  return definitions;
}

/** `expr` holds no subquery. */
export function substitute(expr: Expr, definitions: Definitions): Expr {
  if (expr.kind === 'column') return definitions.get(expr.id) ?? expr;
  return mapArgs(expr, (arg) => substitute(arg, definitions));
}

/** Nested subqueries that each read a column twice would otherwise double an expression at every level. */
const MAX_GROWTH = 1000;

export function staysSmall(expr: Expr, definitions: Definitions): boolean {
  let growth = 0;
  const overflows = (node: Expr): boolean => 'args' in node && ++growth > MAX_GROWTH;
  return !someExpr(expr, (node) => node.kind === 'column' && someExpr(definitions.get(node.id) ?? node, overflows));
}

/** The items that pass `test`, then the others. */
export function partition<Item>(items: readonly Item[], test: (item: Item) => boolean): [Item[], Item[]] {
  const parts: [Item[], Item[]] = [[], []];
  for (const item of items) parts[test(item) ? 0 : 1].push(item);
  return parts;
}
