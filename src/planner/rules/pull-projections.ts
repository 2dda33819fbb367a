/**
 * Lifts the projections of subqueries in FROM above filters and joins. The joins then form one tree that can be
 * reordered, and, as in PostgreSQL, an expression is computed only for the rows that survive.
 */
import { outputColumns } from '../columns.ts';
import type { Computed, Join, Plan, Project } from '../plan.ts';
import { isVolatile, mapExprs, mapInputs, withFields } from '../traverse.ts';
import { definitionsOf, passThrough, project, substitute } from './build.ts';
import { mergeProjection } from './merge-projections.ts';
import { outputIds } from './properties.ts';

export function pullProjections(plan: Plan): Plan {
  if (plan.kind === 'apply') return withFields(plan, { input: pullProjections(plan.input) });
  const node = mapInputs(plan, pullProjections);
  if (node.kind === 'join') return pullFromJoin(node);
  if (node.kind !== 'filter' || !isMovable(node.input, false)) return mergeProjection(node);
  const definitions = definitionsOf(node.input);
  const predicate = substitute(node.predicate, definitions);
  return project({ ...node, input: node.input.input, predicate }, node.input.items);
}

/** An outer join must be able to make each output NULL. What is computed from few, grouped rows stays with them. */
function isMovable(plan: Plan, nullable: boolean): plan is Project {
  if (plan.kind !== 'project') return false;
  const own = nullable ? outputIds(plan.input) : undefined;
  if (plan.items.every(({ expr }) => expr.kind === 'column' && (own?.has(expr.id) ?? true))) return true;
  return !nullable && isUngrouped(plan.input) && !plan.items.some((item) => isVolatile(item.expr));
}

function isUngrouped(plan: Plan): boolean {
  if (plan.kind === 'filter' || plan.kind === 'apply') return isUngrouped(plan.input);
  return ['scan', 'systemScan', 'join', 'buffered', 'expand', 'values'].includes(plan.kind);
}

function pullFromJoin(plan: Join): Plan {
  const { type } = plan;
  const left = isMovable(plan.left, type === 'full') ? plan.left : undefined;
  const right = isMovable(plan.right, type === 'left' || type === 'full') ? plan.right : undefined;
  if (!left && !right) return plan;
  const pulled: Computed[] = [...(left?.items ?? []), ...(right?.items ?? [])];
  const definitions = definitionsOf({ items: pulled });
  const joined = mapExprs({ ...plan, left: left?.input ?? plan.left, right: right?.input ?? plan.right }, (expr) =>
    substitute(expr, definitions),
  );
  const items = outputColumns(plan).map((column) => {
    const expr = definitions.get(column.id);
    return expr ? { column, expr } : passThrough(column);
  });
  return project(joined, items);
}
