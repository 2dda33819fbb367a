/** Tells the queries that may be tried in one step: those that never wait, and whose work their rows bound. */
import { functionByKey } from '../../functions/registry.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Plan, Query, Scan } from '../../planner/plan.ts';
import { exprsOf, someExpr, somePlan } from '../../planner/traverse.ts';
import { DEFAULT_THRESHOLDS } from '../../planner/tuning.ts';
import { memoized } from '../../types/memoized.ts';
import { BATCH_ROWS } from '../../types/vector.ts';
import { collects } from '../aggregate/choose.ts';
import { needsConnection } from '../fragments/pipeline.ts';
import { ownFilters, seriesColumns } from '../scan/conditions.ts';

function mayWaitOrBeSlow(expr: Expr): boolean {
  const callee = expr.kind === 'call' ? expr : expr.kind === 'quantified' ? expr.operator : '';
  if (typeof callee === 'string') return needsConnection(expr);
  const { patternCost } = functionByKey(callee.fn);
  return patternCost !== undefined || needsConnection(expr);
}

/** Whether a condition lists values of the series key's first column. Their rows are then counted by a short search. */
function namesSeries(scan: Scan): boolean {
  const [key] = seriesColumns(scan);
  return ownFilters(scan).some(
    (expr) =>
      (expr.kind === 'compare' || expr.kind === 'quantified') &&
      expr.operator === '=' &&
      expr.args[0].kind === 'column' &&
      expr.args[0].id === key?.id,
  );
}

/** An estimate leaves out what the hints spare a scan, and that of a kept plan is for other values. */
function mayBeSmall(scan: Plan & Scan): boolean {
  const isHinted = (scan.hints?.seriesEnd ?? scan.probeSlot ?? scan.segments) !== undefined;
  return isHinted || (scan.estimate ?? 0) < DEFAULT_THRESHOLDS.parallelRows || namesSeries(scan);
}

function hasSuitableKind(plan: Plan): boolean {
  switch (plan.kind) {
    case 'scan':
      return mayBeSmall(plan);
    case 'values':
      return plan.rows.length <= BATCH_ROWS;
    case 'aggregate':
      return !plan.grouping && !plan.aggregates.some(collects);
    case 'limit':
      return !plan.withTies;
    case 'apply':
      return !plan.asOf;
    default:
      return ['filter', 'project', 'sort', 'join', 'union', 'buffered', 'timeProbe'].includes(plan.kind);
  }
}

export const isSuitable = memoized(({ root, ctes, scalars }: Query): boolean => {
  const unsuitable = (plan: Plan): boolean =>
    !hasSuitableKind(plan) || exprsOf(plan).some((expr) => someExpr(expr, mayWaitOrBeSlow));
  return ctes.length === 0 && ![root, ...scalars].some((plan) => somePlan(plan, unsuitable));
});
