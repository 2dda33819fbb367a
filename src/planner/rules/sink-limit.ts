/** Limits and sorts go below projections, so that only the rows kept are computed, and a limit absorbs its sort. */
import type { Expr } from '../expr.ts';
import type { Limit, Plan, Project, Sort } from '../plan.ts';
import { exprsOf, isVolatile, mapExprs } from '../traverse.ts';
import { definitionsOf, staysSmall, substitute } from './build.ts';
import { hasSubquery } from './properties.ts';

export function sinkLimit(plan: Plan): Plan {
  if (plan.kind !== 'sort' && (plan.kind !== 'limit' || plan.barrier)) return plan;
  const { input } = plan;
  if (input.kind === 'project') return belowProjection(plan, input) ?? plan;
  if (plan.kind === 'limit' && input.kind === 'sort' && plan.order.length === 0) {
    return sinkLimit({ ...plan, order: input.keys, input: input.input });
  }
  return plan;
}

function belowProjection(plan: Limit | Sort, projection: Project): Plan | undefined {
  if (exprsOf(plan).some(hasSubquery)) return undefined;
  const volatile = projection.items.some((item) => isVolatile(item.expr));
  // Volatile outputs are computed in sorted order, and also for the rows that OFFSET or DISTINCT ON leave out.
  const worthwhile =
    plan.kind === 'sort'
      ? volatile || projection.items.every((item) => item.expr.kind === 'column')
      : !volatile || (!plan.offset && plan.groups.length === 0);
  if (!worthwhile) return undefined;
  const definitions = definitionsOf(projection);
  if (!exprsOf(plan).every((expr) => staysSmall(expr, definitions))) return undefined;
  const lowered = mapExprs({ ...plan, input: projection.input }, (expr) => substitute(expr, definitions));
  if (exprsOf(lowered).some(isUnrepeatable)) return undefined;
  return { ...projection, input: sinkLimit(lowered) };
}

function isUnrepeatable(expr: Expr): boolean {
  return hasSubquery(expr) || isVolatile(expr);
}
