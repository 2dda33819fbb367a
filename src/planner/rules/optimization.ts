import type { FunctionContext } from '../../functions/context.ts';
import type { SqlError } from '../../types/errors.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { Estimator } from '../cost/estimator.ts';
import type { ColumnRef, Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import type { Thresholds } from '../tuning.ts';

export interface Ids {
  nextId(): number;
}

/** What the rules share while they work on one query. */
export interface Optimization extends Ids {
  readonly functions: FunctionContext;
  readonly parameters?: readonly Value[];
  /** The statement has this many parameters. Those with a higher index are the results of subqueries. */
  readonly parameterCount: number;
  readonly estimator: Estimator;
  readonly thresholds: Thresholds;
  /** The constant expressions that could not be folded, and why. */
  readonly foldingErrors: Map<Expr, SqlError>;
  /** Adds a plan without subqueries to `Query.scalars`, and returns the parameter that reads it. */
  addScalar(plan: Plan): Expr;
  /** Adds a plan without subqueries to `Query.ctes`, and returns its id. */
  addCte(name: string, plan: Plan): number;
}

export function newColumn(name: string, type: SqlType, ids: Ids): ColumnRef {
  return { kind: 'column', id: ids.nextId(), name, type };
}

/** One new column that holds `expr`. */
export function select(input: Plan, expr: Expr, context: Optimization): Plan {
  return { kind: 'project', input, items: [{ column: newColumn('subquery', expr.type, context), expr }] };
}
