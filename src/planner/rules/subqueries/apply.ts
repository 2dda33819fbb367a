import { T } from '../../../types/sql-type.ts';
import { outputColumns } from '../../columns.ts';
import type { Column, ColumnId, Expr } from '../../expr.ts';
import type { Apply, Plan } from '../../plan.ts';
import { exprsOf, freeColumns, isVolatileNode, someExpr, somePlan } from '../../traverse.ts';
import { DEFAULT_FRAME, selectColumns } from '../build.ts';
import { newColumn, type Optimization } from '../optimization.ts';
import { pullProjections } from '../pull-projections.ts';
import { pushPredicates } from '../push-predicates.ts';
import { joinAsOf } from './as-of.ts';
import { Domain } from './domain.ts';

/** Runs `subplan`, which is a projection and holds no subquery, for all the rows of `input` together. */
export function applyTo(
  apply: Pick<Apply, 'type' | 'input' | 'guard' | 'result'>,
  subplan: Plan,
  context: Optimization,
): Plan {
  const merged = joinAsOf(apply, subplan, context);
  if (merged) return merged;
  const filtered = pushPredicates(pullProjections(subplan), [], context);
  const correlated = outerColumns(filtered);
  let { input } = apply;
  // Outer rows with equal values share one run, so a volatile subplan needs something that tells them apart.
  if (somePlan(filtered, isVolatileNode)) {
    const column = newColumn('row_number', T.int8, context);
    const calls = [{ column, fn: 'row_number()', args: [], frame: DEFAULT_FRAME }];
    input = { kind: 'window', input, partition: [], order: [], calls };
    correlated.push(column);
  }
  const domain = new Domain(correlated, context);
  const { plan, row } = domain.push(filtered, false);
  const numbered = selectColumns(plan, [row, ...outputColumns(subplan)]);
  return { ...apply, kind: 'apply', id: domain.id, input, correlated, subplan: numbered };
}

function outerColumns(plan: Plan): Column[] {
  const free = freeColumns(plan);
  const found = new Map<ColumnId, Column>();
  const note = (column: Column): void => {
    if (free.has(column.id)) found.set(column.id, column);
  };
  const visit = (expr: Expr): boolean => {
    if (expr.kind === 'column') note(expr);
    return found.size === free.size;
  };
  somePlan(plan, (node) => {
    if (node.kind === 'apply') node.correlated.forEach(note);
    return exprsOf(node).some((expr) => someExpr(expr, visit));
  });
  return [...found.values()];
}
