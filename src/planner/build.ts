/** Constructors of the expressions and plans that both the binder and the rules make. */
import { T, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { CompareOperator, Constant, Expr } from './expr.ts';
import type { Computed, Plan, Query } from './plan.ts';

export function constant(value: Value, type: SqlType): Constant {
  return { kind: 'constant', type, value };
}

export function not(expr: Expr): Expr {
  return { kind: 'not', type: T.bool, args: [expr] };
}

export function isNull(expr: Expr): Expr {
  return { kind: 'isNull', type: T.bool, args: [expr] };
}

export function compare(operator: CompareOperator, left: Expr, right: Expr): Expr {
  return { kind: 'compare', type: T.bool, operator, args: [left, right] };
}

export function project(input: Plan, items: readonly Computed[]): Plan {
  return { kind: 'project', input, items };
}

/** A plan that stands alone, without CTEs or parameters. Its columns' ids are below `nextId`. */
export function queryOf(root: Plan, nextId: number): Query {
  return { root, ctes: [], parameterCount: 0, scalars: [], nextId };
}
