/** `column IN (SELECT ... FROM a small table)` becomes a list that is computed first, and then is a filter like any other. */
import { arrayOf, layoutOf, T } from '../../types/sql-type.ts';
import { columnRef } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { isVolatile, mapInputs } from '../traverse.ts';
import { newColumn, select, type Optimization } from './optimization.ts';
import { canFail } from './properties.ts';

/** The table's size bounds the list whatever the estimate is worth. */
const MAX_TABLE_ROWS = 100_000;
const MAX_EXPECTED_KEYS = 256;

/** Holds for a semi join on one equality between two scans. An empty list is NULL, which also passes no row. */
export function semiJoinAsList(root: Plan, context: Optimization): Plan {
  const plan = mapInputs(root, (input) => semiJoinAsList(input, context));
  if (plan.kind !== 'join' || plan.type !== 'semi' || plan.condition || plan.keys?.length !== 1) return plan;
  const { left, right, keys } = plan;
  const [key] = keys;
  if (left.kind !== 'scan' || right.kind !== 'scan' || key.nullsEqual || key.left.kind !== 'column') return plan;
  if (layoutOf(key.right.type) === 'boxed' || isVolatile(key.right) || canFail(key.right)) return plan;
  const { estimator } = context;
  const [leftRows, rightRows] = [left, right].map(({ table }) => estimator.snapshot(table).rows);
  if (rightRows > Math.min(leftRows, MAX_TABLE_ROWS) || estimator.rows(right) > MAX_EXPECTED_KEYS) return plan;

  const column = newColumn('keys', arrayOf(key.right.type), context);
  const aggregates = [{ column, fn: 'array_agg(anynonarray)', args: [key.right] }];
  const list = context.addScalar(
    select({ kind: 'aggregate', input: right, keys: [], aggregates }, columnRef(column), context),
  );
  const filter: Expr = { kind: 'quantified', type: T.bool, operator: '=', all: false, args: [key.left, list] };
  return { ...left, filters: [...(left.filters ?? []), filter] };
}
