import type { ColumnId, Expr } from '../expr.ts';
import type { Plan, Project } from '../plan.ts';
import { exprsOf, isVolatile, mapExprs, someExpr } from '../traverse.ts';
import { definitionsOf, substitute } from './build.ts';

/** Puts a projection's expressions into the projection or aggregate above it, unless that would repeat work. */
export function mergeProjection(plan: Plan): Plan {
  if ((plan.kind !== 'project' && plan.kind !== 'aggregate') || plan.input.kind !== 'project') return plan;
  const { input } = plan;
  if (!isComputedOnce(input, exprsOf(plan))) return plan;
  const definitions = definitionsOf(input);
  return mergeProjection(mapExprs({ ...plan, input: input.input }, (expr) => substitute(expr, definitions)));
}

function isComputedOnce({ items }: Project, readers: readonly Expr[]): boolean {
  const computed = items.filter((item) => 'args' in item.expr);
  if (computed.length === 0) return true;
  if (computed.some((item) => isVolatile(item.expr))) return false;
  const wasRead = new Map<ColumnId, boolean>(computed.map((item) => [item.column.id, false]));
  const readsAgain = (expr: Expr): boolean => {
    if (expr.kind !== 'column' || !wasRead.has(expr.id)) return false;
    if (wasRead.get(expr.id)) return true;
    wasRead.set(expr.id, true);
    return false;
  };
  return !readers.some((reader) => someExpr(reader, readsAgain));
}
