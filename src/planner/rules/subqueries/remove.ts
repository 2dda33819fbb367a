/** Replaces every subquery expression and lateral reference by joins, applies and `Query.scalars`, from the inside out. */
import { unsupported } from '../../../types/errors.ts';
import { T } from '../../../types/sql-type.ts';
import { outputColumns } from '../../columns.ts';
import type { Expr } from '../../expr.ts';
import type { Filter, Join, Modify, Plan, Values } from '../../plan.ts';
import {
  columnsUsed,
  conjuncts,
  exprsOf,
  freeColumns,
  isVolatile,
  mapArgs,
  mapExprs,
  mapInputs,
  someExpr,
  type Unary,
} from '../../traverse.ts';
import {
  caseOf,
  constant,
  filter,
  join,
  not,
  ONE_ROW,
  optionalConjunction,
  partition,
  passThrough,
  project,
  selectColumns,
} from '../build.ts';
import { newColumn, type Optimization } from '../optimization.ts';
import { hasSubquery, outputIds, overlaps } from '../properties.ts';
import { Attachment } from './attachment.ts';
import { joinLateral } from './lateral.ts';
import { replaceUncorrelated } from './uncorrelated.ts';

export function removeSubqueries(plan: Plan, context: Optimization): Plan {
  const node = mapInputs(plan, (input) => removeSubqueries(input, context));
  return removeFromNode(
    mapExprs(node, (expr) => (hasSubquery(expr) ? removeInside(expr, context) : expr)),
    context,
  );
}

/** Afterwards the subqueries that remain are correlated, or are `any` tests of a column, and hold no others. */
function removeInside(expr: Expr, context: Optimization): Expr {
  const node = mapArgs(expr, (arg) => removeInside(arg, context));
  if (node.kind !== 'subquery') return node;
  return replaceUncorrelated({ ...node, plan: removeSubqueries(node.plan, context) }, context);
}

function removeFromNode(plan: Plan, context: Optimization): Plan {
  if (plan.kind === 'join') return removeFromJoin(plan, context);
  if (!exprsOf(plan).some(hasSubquery)) return plan;
  if (plan.kind === 'filter') return removeFromFilter(plan, context);
  if (plan.kind === 'values') return removeFromValues(plan, context);
  if (plan.kind === 'modify') refuseExistingRow(plan);
  const attachment = new Attachment((plan as Unary).input, context);
  const replaced = mapExprs(withGuardedArguments(plan), (expr) => attachment.replace(expr));
  return mapInputs(replaced, () => attachment.plan);
}

/** An aggregate's arguments are computed only where its FILTER holds, and so must their subqueries be. */
function withGuardedArguments(plan: Plan): Plan {
  if (plan.kind !== 'aggregate') return plan;
  const aggregates = plan.aggregates.map((call) => {
    const condition = call.filter;
    if (call.directArgs?.some(hasSubquery))
      throw unsupported('a correlated subquery in the direct arguments of an aggregate');
    if (!condition || isVolatile(condition)) return call;
    const args = call.args.map((arg) => (hasSubquery(arg) ? caseOf(condition, arg, constant(null, arg.type)) : arg));
    return { ...call, args };
  });
  return { ...plan, aggregates };
}

/** Plain terms go first, so that the subqueries see as few rows as can be. */
function removeFromFilter({ input, predicate }: Filter, context: Optimization): Plan {
  const [nested, plain] = partition(conjuncts(predicate), hasSubquery);
  const attachment = new Attachment(filter(input, plain), context);
  for (const term of nested) attachment.require(term);
  return attachment.plan;
}

function removeFromValues({ columns, rows }: Values, context: Optimization): Plan {
  const inputs = rows.map((row) => {
    const items = row.map((expr, at) => ({ column: newColumn(columns[at].name, columns[at].type, context), expr }));
    return removeFromNode(project(ONE_ROW, items), context);
  });
  return { kind: 'union', inputs, columns };
}

function refuseExistingRow(plan: Modify): void {
  const existing = new Set(plan.onConflict?.update?.existing.map((column) => column.id));
  const readsExisting = (expr: Expr): boolean => expr.kind === 'subquery' && overlaps(columnsUsed(expr), existing);
  if (exprsOf(plan).some((expr) => someExpr(expr, readsExisting))) {
    throw unsupported('a subquery in ON CONFLICT DO UPDATE that reads the existing row');
  }
}

function removeFromJoin(plan: Join, context: Optimization): Plan {
  const { type, left, right } = plan;
  const leftIds = outputIds(left);
  const terms = conjuncts(plan.condition);
  const isLateral = overlaps(freeColumns(right), leftIds);
  if (!isLateral && !terms.some(hasSubquery)) return plan;
  const filtered = (input: Plan, conditions: readonly Expr[]): Plan =>
    conditions.length === 0 ? input : removeFromNode(filter(input, conditions), context);
  if (type === 'inner') {
    return filtered(isLateral ? joinLateral('inner', left, right, context) : join(type, left, right, []), terms);
  }
  if (type === 'full') return splitFullJoin(plan, context);
  const [linking, own] = partition(terms, (term) => overlaps(columnsUsed(term), leftIds));
  if (!isLateral && !linking.some(hasSubquery)) {
    return { ...plan, right: filtered(right, own), condition: optionalConjunction(linking) };
  }
  return joinLateral('left', left, filtered(right, terms), context);
}

/** A left join, and then the right rows that match nothing. The two branches read the same inputs under the same ids. */
function splitFullJoin(plan: Join, context: Optimization): Plan {
  const columns = outputColumns(plan);
  const matches = removeFromNode(filter(plan.left, conjuncts(plan.condition)), context);
  const matched: Expr = { kind: 'subquery', type: T.bool, mode: 'exists', args: [], plan: matches };
  const unmatched = project(removeFromNode(filter(plan.right, [not(matched)]), context), [
    ...outputColumns(plan.left).map((column) => ({ column, expr: constant(null, column.type) })),
    ...outputColumns(plan.right).map(passThrough),
  ]);
  const inputs = [selectColumns(removeFromJoin({ ...plan, type: 'left' }, context), columns), unmatched];
  return { kind: 'union', inputs, columns };
}
