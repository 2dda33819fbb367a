/**
 * Computes an expression that a projection or an aggregate has several times once, in a projection below it.
 * Holds for the places where it is evaluated for every row anyway: not in a branch, and not behind a FILTER.
 */
import { layoutOf } from '../../types/sql-type.ts';
import { columnRef, outputColumns } from '../columns.ts';
import { hasEffects } from '../effects.ts';
import type { Expr } from '../expr.ts';
import type { Aggregate, Computed, Plan, Project } from '../plan.ts';
import { columnsUsed, isVolatile, mapArgs, sameExpr, someExpr } from '../traverse.ts';
import { passThrough, project } from './build.ts';
import { newColumn, type Optimization } from './optimization.ts';

/** Each is compared with all the others, so only so many are looked at. */
const MOST_CANDIDATES = 256;
const LAZY_KINDS: readonly Expr['kind'][] = ['case', 'coalesce', 'and', 'or'];

/** Arithmetic on small values is done again sooner than it is stored. */
function isCostly(expr: Expr): boolean {
  const isWork = (node: Expr): boolean =>
    'args' in node && [node, ...node.args].some(({ type }) => !['bool', 'i32', 'f64'].includes(layoutOf(type)));
  return someExpr(expr, isWork) && columnsUsed(expr).size > 0 && !isVolatile(expr) && !hasEffects(expr);
}

/** The largest expressions that are met twice. */
function repeatedIn(roots: readonly Expr[]): Expr[] {
  const seen: Expr[] = [];
  const repeated = new Set<Expr>();
  const visit = (expr: Expr): void => {
    if (!('args' in expr) || seen.length >= MOST_CANDIDATES) return;
    const earlier = seen.find((other) => sameExpr(other, expr));
    if (earlier) return void repeated.add(earlier);
    seen.push(expr);
    for (const arg of LAZY_KINDS.includes(expr.kind) ? expr.args.slice(0, 1) : expr.args) visit(arg);
  };
  roots.forEach(visit);
  return [...repeated].filter(isCostly);
}

function evaluatedForEachRow(plan: Project | Aggregate): Expr[] {
  if (plan.kind === 'project') return plan.items.map(({ expr }) => expr);
  return [...plan.keys.map(({ expr }) => expr), ...plan.aggregates.flatMap(({ args, filter }) => filter ?? args)];
}

function mapOverInput(plan: Project | Aggregate, rewrite: (expr: Expr) => Expr): Project | Aggregate {
  const inItem = <Item extends { readonly expr: Expr }>(item: Item): Item => ({ ...item, expr: rewrite(item.expr) });
  if (plan.kind === 'project') return { ...plan, items: plan.items.map(inItem) };
  const aggregates = plan.aggregates.map((call) => ({
    ...call,
    args: call.args.map(rewrite),
    filter: call.filter && rewrite(call.filter),
    order: call.order?.map(inItem),
  }));
  return { ...plan, keys: plan.keys.map(inItem), aggregates };
}

export function shareSubexpressions(plan: Plan, context: Optimization): Plan {
  if (plan.kind !== 'project' && plan.kind !== 'aggregate') return plan;
  const repeated = repeatedIn(evaluatedForEachRow(plan));
  if (repeated.length === 0 || context.estimator.rows(plan.input) < context.thresholds.fusedRows) return plan;
  const shared = repeated.map((expr): Computed => ({ column: newColumn('shared', expr.type, context), expr }));
  const replace = (expr: Expr): Expr => {
    const item = shared.find((each) => sameExpr(each.expr, expr));
    return item ? columnRef(item.column) : mapArgs(expr, replace);
  };
  const used = new Set<number>();
  const above = mapOverInput(plan, (expr) => {
    const replaced = replace(expr);
    columnsUsed(replaced, used);
    return replaced;
  });
  const items = [...outputColumns(plan.input).map(passThrough), ...shared].filter(({ column }) => used.has(column.id));
  return { ...above, input: project(plan.input, items) };
}
