/** SELECT: binds the clauses in PostgreSQL's order, then stacks their plan nodes in the order that they run. */
import type { SelectStmt } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { constant, project } from '../build.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Column, Expr } from '../expr.ts';
import type { Computed, Plan } from '../plan.ts';
import { partition } from '../rules/build.ts';
import { isVolatile, mapExprs } from '../traverse.ts';
import { findRole } from './aggregates.ts';
import { passThrough } from './build.ts';
import { resolveUnknown } from './coerce.ts';
import { collationOf, setCollation } from './collations.ts';
import { bindWith } from './ctes.ts';
import { filterBy, supply } from './deferred.ts';
import { bindCondition } from './expression.ts';
import { bindFrom } from './from.ts';
import { gapFillingOf } from './gap-filling.ts';
import { Grouping } from './grouping.ts';
import { Locking, lockingWords } from './locking.ts';
import { reference } from './names.ts';
import { startOf, unwrapAll } from './nodes.ts';
import { bindDistinctOn, bindLimits, bindOrderBy, checkDistinct, sortAndLimit, type Ordering } from './ordering.ts';
import { derivedSource } from './ranges.ts';
import type { BoundQuery, Output, Scope } from './scope.ts';
import { bindSetOperation } from './set-operations.ts';
import { bindTargets, type Target } from './targets.ts';
import { isUnknown } from './type-rules.ts';
import { bindValues } from './values.ts';
import { checkWindowDefinitions, planWindows } from './windows.ts';

/** What happens to rows once their targets are computed. */
interface Tail {
  readonly order: readonly Ordering[];
  readonly distinct?: boolean;
  readonly distinctOn?: readonly Target[];
  /** These are computed only for the rows that DISTINCT ON keeps. */
  readonly postponed?: readonly Target[];
  readonly limits: ReturnType<typeof bindLimits>;
}

/** `computed` holds the expression for each target, as it is evaluated over `input`. */
function finish(
  input: Plan,
  targets: readonly Target[],
  computed: readonly Expr[],
  tail: Tail,
  scope: Scope,
): BoundQuery {
  const { binding, locking } = scope;
  const items = targets.map(({ name = 'key' }, index): Computed => {
    const expr = isUnknown(computed[index].type) ? constant(null, T.text) : computed[index];
    const column = binding.column(name, expr.type);
    setCollation(column, collationOf(targets[index].expr, binding), binding);
    return { column, expr };
  });
  const rowIds = passThrough(locking?.tables.map(({ rowId }) => rowId) ?? []);
  const [late, early] = partition(items, (item) => !!tail.postponed?.includes(targets[items.indexOf(item)]));
  const compute = (source: Plan, wanted: readonly Computed[]): Plan =>
    supply(
      source,
      wanted.map(({ expr }) => expr),
      scope,
    );
  let plan = compute(input, early);
  const carried = late.length > 0 ? passThrough(outputColumns(plan)) : rowIds;
  plan = tail.distinct
    ? { kind: 'aggregate', input: plan, keys: items, aggregates: [] }
    : project(plan, [...early, ...carried]);
  const columnOf = (target: Target): Column => items[targets.indexOf(target)].column;
  let order = tail.order.map(({ target, descending, nullsFirst }) => ({
    expr: columnRef(columnOf(target)),
    descending,
    nullsFirst,
  }));
  if (tail.distinctOn) {
    const groups = tail.distinctOn.map((target) => columnRef(columnOf(target)));
    plan = { kind: 'limit', input: plan, groups, order, count: constant(1n, T.int8) };
    if (late.length > 0) {
      const all = items.map((item) => (late.includes(item) ? item : passThrough([item.column])[0]));
      plan = project(compute(plan, late), all);
    }
    if (!tail.limits.withTies) order = [];
  }
  plan = locking ? locking.plan(plan, order, tail.limits) : sortAndLimit(plan, order, tail.limits);
  const outputs = targets.flatMap(({ name, origin, expr }, index): Output[] =>
    name === undefined
      ? []
      : [{ name, origin, column: items[index].column, untyped: isUnknown(expr.type) ? expr : undefined }],
  );
  return {
    plan:
      outputs.length < items.length + rowIds.length
        ? project(plan, passThrough(outputs.map(({ column }) => column)))
        : plan,
    outputs,
  };
}

/**
 * With ORDER BY, PostgreSQL computes volatile and set-returning items after DISTINCT ON has picked its rows. But all
 * sets expand in step, so they come first if any of them is a key.
 */
function postponedTargets(targets: readonly Target[], isKey: (target: Target) => boolean, scope: Scope): Target[] {
  const hasSets = ({ expr }: Target): boolean => findRole([expr], ['set'], scope) !== undefined;
  const keysExpand = targets.some((target) => isKey(target) && hasSets(target));
  return targets.filter((target) => !isKey(target) && (hasSets(target) ? !keysExpand : isVolatile(target.expr)));
}

function bindPlainSelect(node: SelectStmt, scope: Scope, keepUntyped: boolean): BoundQuery {
  scope.windowDefinitions = unwrapAll(node.windowClause, 'WindowDef');
  scope.locking = node.lockingClause && new Locking(node, scope);
  const buildInput = bindFrom(node.fromClause, scope);
  const targets = scope.within('SELECT', () => bindTargets(node.targetList, scope));
  const where = node.whereClause && bindCondition(node.whereClause, 'WHERE', scope);
  const having = node.havingClause && bindCondition(node.havingClause, 'HAVING', scope);
  const order = bindOrderBy(node.sortClause, targets, scope);
  let grouping = node.groupClause && new Grouping(node, targets, scope);
  // The parser gives plain DISTINCT as a list of one empty node.
  const distinct = node.distinctClause && Object.keys(node.distinctClause[0]).length === 0;
  if (distinct) checkDistinct(targets, scope);
  const distinctOn =
    node.distinctClause && !distinct ? bindDistinctOn(node.distinctClause, targets, order, scope) : undefined;
  const limits = bindLimits(node, scope);
  checkWindowDefinitions(scope);
  scope.locking?.check();
  if (!keepUntyped) for (const target of targets) target.expr = resolveUnknown(target.expr, scope.binding);
  if (having || scope.aggregates.length + scope.groupings.length > 0) grouping ??= new Grouping(node, targets, scope);

  const isKey = (target: Target): boolean => order.some((key) => key.target === target) || !!grouping?.isKey(target);
  const postponed = distinctOn && node.sortClause && postponedTargets(targets, isKey, scope);

  let plan = filterBy(buildInput(), where, scope);
  if (grouping) plan = grouping.plan(plan);
  const gaps = grouping && gapFillingOf(plan, where, scope);
  const filled = (expr: Expr): Expr => gaps?.rewrite(expr) ?? expr;
  const rewrite = (expr: Expr): Expr => filled(grouping?.rewrite(expr) ?? expr);
  const computed = targets.map((target) => filled(grouping?.rewriteTarget(target) ?? target.expr));
  const predicate = having && grouping!.rewrite(having);
  const windows = scope.windows.map((group) => mapExprs({ kind: 'window', input: plan, ...group }, rewrite));
  plan = planWindows(gaps?.plan(predicate) ?? filterBy(plan, predicate, scope), windows, scope);
  const query = finish(plan, targets, computed, { order, distinct, distinctOn, postponed, limits }, scope);
  return scope.locking?.isolate(query) ?? query;
}

/** ORDER BY and LIMIT on VALUES, or on a set operation, which can be ordered only by its columns as they are. */
function bindOrdered(node: SelectStmt, query: BoundQuery, scope: Scope): BoundQuery {
  if (!(node.sortClause ?? node.limitCount ?? node.limitOffset)) return query;
  const source = derivedSource(query, { aliasname: node.valuesLists ? '*VALUES*' : '*SELECT*' }, scope);
  scope.visible = source.visible;
  const targets: Target[] = source.range.columns.map((column) => reference(column, scope));
  const order = bindOrderBy(node.sortClause, targets, scope);
  const extra = targets.find(({ name }) => name === undefined);
  if (extra && (!node.valuesLists || scope.aggregates.length + scope.windows.length > 0)) {
    throw scope.binding.error('0A000', 'invalid UNION/INTERSECT/EXCEPT ORDER BY clause', extra.expr, {
      detail: 'Only result column names can be used, not expressions or functions.',
      hint: 'Add the expression/function to every SELECT, or move the UNION into a FROM clause.',
    });
  }
  const limits = bindLimits(node, scope);
  return finish(
    source.build(),
    targets,
    targets.map(({ expr }) => expr),
    { order, limits },
    scope,
  );
}

export function rejectUnsupportedClauses(node: SelectStmt): void {
  const { intoClause, larg, rarg } = node;
  if (intoClause) throw new SqlError('42601', 'SELECT ... INTO is not allowed here', { location: startOf(intoClause) });
  const locks = larg && [node, larg, rarg!].find(({ lockingClause }) => lockingClause);
  if (locks) throw new SqlError('0A000', `${lockingWords(locks)} is not allowed with UNION/INTERSECT/EXCEPT`);
  if (node.valuesLists && node.lockingClause)
    throw new SqlError('0A000', `${lockingWords(node)} cannot be applied to VALUES`);
}

/** With `keepUntyped`, a literal or parameter in the select list is left for the caller to type. */
export function bindSelect(node: SelectStmt, parent: Scope, keepUntyped = false): BoundQuery {
  rejectUnsupportedClauses(node);
  const outer = bindWith(node, parent);
  if (node.larg) return bindOrdered(node, bindSetOperation(node, outer.child()), outer.child());
  if (node.valuesLists) return bindOrdered(node, bindValues(node.valuesLists, outer.child()), outer.child());
  return bindPlainSelect(node, outer.child(), keepUntyped);
}
