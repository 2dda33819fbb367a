/**
 * The first pass, which also enters subqueries.
 *
 * Invariant: whatever reads a plan by position reads it through a projection. Later rules may therefore add and
 * reorder a node's columns, as long as the ids that were there stay.
 */
import { outputColumns } from '../columns.ts';
import type { Expr } from '../expr.ts';
import { fold, type Folding } from '../fold.ts';
import type { Plan } from '../plan.ts';
import { readRollupView } from '../rollups/read.ts';
import { exprsOf, mapExprs, mapInputs, someExpr, somePlan } from '../traverse.ts';
import { selectColumns } from './build.ts';
import type { Optimization } from './optimization.ts';
import { sinkLimit } from './sink-limit.ts';

function readsByPosition(plan: Plan): boolean {
  return plan.kind === 'union' || plan.kind === 'setOperation' || plan.kind === 'recursive';
}

export function normalize(root: Plan, context: Optimization): Plan {
  const failures = context.foldingErrors;
  const folding: Folding = { functions: context.functions, parameters: context.parameters, failures, subplan: pin };
  const foldExpr = (expr: Expr): Expr => fold(expr, folding);

  function pin(plan: Plan): Plan {
    return visit(plan.kind === 'project' ? plan : selectColumns(plan, outputColumns(plan)));
  }

  function visit(bound: Plan): Plan {
    const plan = readRollupView(bound, context);
    return sinkLimit(mapExprs(mapInputs(plan, readsByPosition(plan) ? pin : visit), foldExpr));
  }

  return pin(root);
}

/** Like PostgreSQL, fails on a constant expression that is still in the plan, even if no row would reach it. */
export function raiseFoldingErrors(plan: Plan, { foldingErrors }: Optimization): Plan {
  const raise = (expr: Expr): boolean => {
    const error = foldingErrors.get(expr);
    if (error) throw error;
    return false;
  };
  if (foldingErrors.size > 0) somePlan(plan, (node) => exprsOf(node).some((expr) => someExpr(expr, raise)));
  return plan;
}
