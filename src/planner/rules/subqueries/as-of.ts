/**
 * Finds the correlated subquery that asks for the nearest row in time:
 *
 *   WHERE key = outer.key AND ts <= outer.ts ORDER BY ts DESC LIMIT 1
 *
 * or the same with <, or ascending with >= or >. It becomes an `Apply` with `asOf`, which reads each side once.
 */
import { functionByKey } from '../../../functions/registry.ts';
import { layoutOf, T } from '../../../types/sql-type.ts';
import { columnRef, outputColumns } from '../../columns.ts';
import type { ColumnRef, CompareOperator, Expr, SortKey } from '../../expr.ts';
import { commuted, MIRRORED } from '../../operators.ts';
import { keyColumn } from '../../physical/key-filters.ts';
import type { Apply, Computed, Limit, Plan } from '../../plan.ts';
import { conjunction, conjuncts, freeColumns, isVolatileNode, sameExpr, somePlan } from '../../traverse.ts';
import { caseOf, constant, filter, isNull, not, passThrough, project, substitute } from '../build.ts';
import { newColumn, type Optimization } from '../optimization.ts';
import { outputIds, readsAny, type ColumnSet } from '../properties.ts';
import { pullProjections } from '../pull-projections.ts';
import { pushPredicates } from '../push-predicates.ts';
import { liftCorrelation, readsOnly } from './lift.ts';

/** `inner operator outer`. */
interface Link {
  readonly operator: CompareOperator;
  readonly inner: Expr;
  readonly outer: Expr;
}

/** The subquery, over the columns of `rows`. */
interface Nearest {
  readonly rows: Plan;
  readonly keys: readonly Link[];
  readonly time: Link;
  readonly order: readonly SortKey[];
  /** Conditions that drop the nearest row and do not make another the nearest. */
  readonly after: readonly Expr[];
  readonly items: readonly Computed[];
}

function linkOf(term: Expr, outer: ColumnSet): Link | undefined {
  if (term.kind !== 'compare') return undefined;
  const {
    operator,
    args: [left, right],
  } = term;
  if (!readsAny(left, outer) && readsOnly(right, outer)) return { operator, inner: left, outer: right };
  if (readsAny(right, outer) || !readsOnly(left, outer)) return undefined;
  return { operator: commuted(operator), inner: right, outer: left };
}

function isOrWidens(expr: Expr, other: Expr): boolean {
  return sameExpr(expr, other) || (other.kind === 'column' && keyColumn(expr) === other.id);
}

function nearestUnder(
  { input, order: written, count, offset, groups, withTies }: Limit,
  outer: ColumnSet,
): Nearest | undefined {
  const takesOne = count?.kind === 'constant' && count.value === 1n && !offset && !withTies && groups.length === 0;
  const lifted = takesOne && written.length > 0 && liftCorrelation(input, outer);
  if (!lifted) return undefined;
  const order = written.map((key) => ({ ...key, expr: substitute(key.expr, lifted.definitions) }));
  const [{ expr: ordered, descending }] = order;
  if (order.some(({ expr }) => readsAny(expr, outer)) || ['bytes', 'boxed'].includes(layoutOf(ordered.type)))
    return undefined;
  const [keys, times, after]: [Link[], Link[], Expr[]] = [[], [], []];
  for (const term of lifted.terms) {
    const link = linkOf(term, outer);
    const isBound = link && MIRRORED[link.operator] && isOrWidens(link.inner, ordered);
    if (isBound && link.operator.startsWith('<') === descending) times.push(link);
    // If the nearest row is too far away, so are all the others.
    else if (isBound || readsOnly(term, outer)) after.push(term);
    else if (link?.operator === '=') keys.push(link);
    else return undefined;
  }
  if (times.length !== 1) return undefined;
  const items = outputColumns(input).map((column) => ({
    column,
    expr: substitute(columnRef(column), lifted.definitions),
  }));
  return { rows: lifted.plan, keys, time: times[0], order, after, items };
}

function nearestOf(plan: Plan, outer: ColumnSet): Nearest | undefined {
  if (plan.kind === 'limit') return nearestUnder(plan, outer);
  const below = plan.kind === 'project' || plan.kind === 'filter' ? nearestOf(plan.input, outer) : undefined;
  if (!below) return undefined;
  const definitions = new Map(below.items.map(({ column, expr }) => [column.id, expr]));
  if (plan.kind === 'filter')
    return { ...below, after: [...below.after, ...conjuncts(substitute(plan.predicate, definitions))] };
  const { items } = plan as Extract<Plan, { kind: 'project' }>;
  return { ...below, items: items.map(({ column, expr }) => ({ column, expr: substitute(expr, definitions) })) };
}

/** A subquery that selects just max(x) or min(x) gives what the first row in that order would, or NULL without one. */
function extremeAsLimit(plan: Plan): Plan | undefined {
  if (plan.kind === 'project') {
    const input =
      plan.items.length === 1 && plan.items[0].expr.kind === 'column' ? extremeAsLimit(plan.input) : undefined;
    return input && readsAny(plan.items[0].expr, outputIds(input)) ? { ...plan, input } : undefined;
  }
  if (plan.kind !== 'aggregate' || plan.keys.length > 0 || plan.grouping || plan.aggregates.length !== 1)
    return undefined;
  const [
    {
      fn,
      args: [expr],
      filter: condition,
      column,
    },
  ] = plan.aggregates;
  const { name } = functionByKey(fn);
  if (condition || (name !== 'min' && name !== 'max')) return undefined;
  const order = [{ expr, descending: name === 'max', nullsFirst: false }];
  return project({ kind: 'limit', input: plan.input, groups: [], order, count: constant(1n, T.int8) }, [
    { column, expr },
  ]);
}

export function joinAsOf(
  { input, guard, ...apply }: Pick<Apply, 'type' | 'input' | 'guard'>,
  written: Plan,
  context: Optimization,
): Plan | undefined {
  const extreme = extremeAsLimit(written);
  const [type, subplan] = extreme ? ['left', extreme] : [apply.type, written];
  const nearest =
    apply.type !== 'exists' && !somePlan(subplan, isVolatileNode) && nearestOf(subplan, freeColumns(subplan));
  if (!nearest) return undefined;
  const { keys, time, order, after, items } = nearest;
  const links = [time, ...keys];
  const computed = (expr: Expr): Computed => ({
    column: newColumn(expr.kind === 'column' ? expr.name : 'key', expr.type, context),
    expr,
  });
  const outers = links.map(({ outer }) => computed(guard ? caseOf(guard, outer, constant(null, outer.type)) : outer));
  const inners = links.map(({ inner }) => computed(inner));
  // New ids, since the results above the join may have the same ones as their sources.
  const carried = outputColumns(nearest.rows).map((column) => computed(columnRef(column)));
  const renamed = new Map(carried.map(({ column, expr }) => [(expr as ColumnRef).id, columnRef(column)]));
  // Of rows with equal times the join takes the first to arrive.
  const rows: Plan = order.length > 1 ? { kind: 'sort', input: nearest.rows, keys: order.slice(1) } : nearest.rows;
  const found = computed(time.inner);
  const joined: Apply = {
    kind: 'apply',
    type: type === 'inner' ? 'inner' : 'left',
    id: context.nextId(),
    input: project(input, [...outputColumns(input).map(passThrough), ...outers]),
    correlated: outers.map(({ column }) => column),
    subplan: pushPredicates(pullProjections(project(rows, [...inners, found, ...carried])), [], context),
    asOf: { operator: time.operator },
  };
  const conditions = after.map((term) => substitute(term, renamed));
  const matched = conjunction([not(isNull(columnRef(found.column))), ...conditions]);
  const results = items.map(({ column, expr }) => {
    const value = substitute(expr, renamed);
    const isPadded = type === 'inner' || (conditions.length === 0 && value !== expr && value.kind === 'column');
    return { column, expr: isPadded ? value : caseOf(matched, value, constant(null, value.type)) };
  });
  return project(filter(joined, type === 'inner' ? conditions : []), [
    ...outputColumns(input).map(passThrough),
    ...results,
  ]);
}
