import { columnRef, outputColumns } from '../../columns.ts';
import type { Plan } from '../../plan.ts';
import { isOneRow, join, ONE_ROW, passThrough, project, selectColumns, substitute } from '../build.ts';
import type { Optimization } from '../optimization.ts';
import { outputIds, readsAny } from '../properties.ts';
import { applyTo } from './apply.ts';
import { liftCorrelation } from './lift.ts';

/** Joins `left`, with no condition, to a plan that reads its columns. */
export function joinLateral(type: 'inner' | 'left', left: Plan, right: Plan, context: Optimization): Plan {
  const grafted = type === 'inner' && graft(right, left);
  if (grafted) return grafted;
  const leftIds = outputIds(left);
  const columns = outputColumns(right);
  const lifted = liftCorrelation(right, leftIds);
  if (lifted) {
    const items = columns.map((column) => ({ column, expr: substitute(columnRef(column), lifted.definitions) }));
    const inner = outputIds(lifted.plan);
    // Above a left join, only the right side's own columns are NULL for a row without a match.
    if (type === 'inner' || items.every(({ expr }) => expr.kind === 'column' && readsAny(expr, inner))) {
      return project(join(type, left, lifted.plan, lifted.terms), [...outputColumns(left).map(passThrough), ...items]);
    }
  }
  return applyTo({ type, input: left }, selectColumns(right, columns), context);
}

/** What only computes from one empty row, as a function in FROM does, can work on the left rows directly. */
function graft(plan: Plan, left: Plan): Plan | undefined {
  if (isOneRow(plan)) return left;
  if (plan.kind === 'values' && plan.rows.length === 1) {
    const items = plan.columns.map((column, at) => ({ column, expr: plan.rows[0][at] }));
    return graft(project(ONE_ROW, items), left);
  }
  if (plan.kind !== 'filter' && plan.kind !== 'project' && plan.kind !== 'expand') return undefined;
  const input = graft(plan.input, left);
  if (!input) return undefined;
  if (plan.kind !== 'project') return { ...plan, input };
  return project(input, [...outputColumns(left).map(passThrough), ...plan.items]);
}
