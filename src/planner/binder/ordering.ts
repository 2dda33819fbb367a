/** ORDER BY, DISTINCT and LIMIT. */
import type { Node, SelectStmt, SortBy } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import type { Expr, SortKey } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { sameExpr } from '../traverse.ts';
import { findRole } from './aggregates.ts';
import { coerceArgument, foldCast, requireSupport, resolveUnknown } from './coerce.ts';
import { bindExpr } from './expression.ts';
import { findLocalColumn } from './names.ts';
import { startOf, stringsOf, unwrapAll } from './nodes.ts';
import type { Scope } from './scope.ts';
import type { Target } from './targets.ts';

export interface Ordering extends Omit<SortKey, 'expr'> {
  readonly target: Target;
}

type ListClause = 'ORDER BY' | 'GROUP BY' | 'DISTINCT ON';

export function sameKeys(a: readonly SortKey[], b: readonly SortKey[]): boolean {
  return (
    a.length === b.length &&
    a.every(
      (key, i) =>
        key.descending === b[i].descending && key.nullsFirst === b[i].nullsFirst && sameExpr(key.expr, b[i].expr),
    )
  );
}

export function sortKey(
  { node, sortby_dir: direction, sortby_nulls: nulls, useOp, location }: SortBy,
  expr: Expr,
  scope: Scope,
): SortKey {
  const operator = stringsOf(useOp).at(-1);
  if (operator !== undefined && operator !== '<' && operator !== '>') {
    const hint = 'Ordering operators must be "<" or ">" members of btree operator families.';
    throw new SqlError('42809', `operator ${operator} is not a valid ordering operator`, { hint, location });
  }
  requireSupport(expr, 'ordering', scope.binding, node);
  const descending = direction === 'SORTBY_DESC' || operator === '>';
  return {
    expr,
    descending,
    nullsFirst: nulls === 'SORTBY_NULLS_DEFAULT' ? descending : nulls === 'SORTBY_NULLS_FIRST',
  };
}

/** In aggregates and windows, where names and numbers do not refer to the select list. */
export function bindSortKeys(nodes: readonly Node[], scope: Scope): SortKey[] {
  return unwrapAll(nodes, 'SortBy').map((key) =>
    sortKey(key, resolveUnknown(bindExpr(key.node!, scope), scope.binding), scope),
  );
}

function targetByName(node: Node, clause: ListClause, targets: readonly Target[], scope: Scope): Target | undefined {
  if (!('ColumnRef' in node)) return undefined;
  const { fields, location } = node.ColumnRef;
  if (fields!.length !== 1 || !('String' in fields![0])) return undefined;
  const name = fields![0].String.sval!;
  if (clause === 'GROUP BY' && findLocalColumn(name, scope, location)) return undefined;
  const found = targets.filter((target) => target.name === name);
  if (found.some(({ expr }) => !sameExpr(expr, found[0].expr)))
    throw new SqlError('42702', `${clause} "${name}" is ambiguous`, { location });
  return found[0];
}

function targetByPosition(node: Node, clause: ListClause, targets: readonly Target[]): Target | undefined {
  if (!('A_Const' in node)) return undefined;
  const { ival, location } = node.A_Const;
  if (!ival) throw new SqlError('42601', `non-integer constant in ${clause}`, { location });
  const position = ival.ival ?? 0;
  const target = targets[position - 1] as Target | undefined;
  if (target?.name === undefined)
    throw new SqlError('42P10', `${clause} position ${position} is not in select list`, { location });
  return target;
}

function targetByExpression(node: Node, clause: ListClause, targets: readonly Target[], scope: Scope): Target {
  const expr = scope.within(clause, () => bindExpr(node, scope));
  const known = targets.find((target) => sameExpr(target.expr, expr));
  if (known && expr.kind === 'parameter') resolveUnknown(expr, scope.binding);
  return known ?? { expr };
}

/** The select-list item that `node` names or repeats, or else a new one, which is not added to `targets`. */
export function findTarget(node: Node, clause: ListClause, targets: readonly Target[], scope: Scope): Target {
  const target =
    targetByName(node, clause, targets, scope) ??
    targetByPosition(node, clause, targets) ??
    targetByExpression(node, clause, targets, scope);
  target.expr = resolveUnknown(target.expr, scope.binding);
  return target;
}

function addTarget(node: Node, clause: ListClause, targets: Target[], scope: Scope): Target {
  const target = findTarget(node, clause, targets, scope);
  if (!targets.includes(target)) targets.push(target);
  return target;
}

export function bindOrderBy(nodes: readonly Node[] | undefined, targets: Target[], scope: Scope): Ordering[] {
  const order: Ordering[] = [];
  for (const key of unwrapAll(nodes, 'SortBy')) {
    const target = addTarget(key.node!, 'ORDER BY', targets, scope);
    const { descending, nullsFirst } = sortKey(key, target.expr, scope);
    if (!order.some((known) => known.target === target)) order.push({ target, descending, nullsFirst });
  }
  return order;
}

export function checkDistinct(targets: readonly Target[], { binding }: Scope): void {
  for (const target of targets) {
    if (target.name === undefined) {
      throw binding.error('42P10', 'for SELECT DISTINCT, ORDER BY expressions must appear in select list', target.expr);
    }
    target.expr = resolveUnknown(target.expr, binding);
    requireSupport(target.expr, 'equality', binding);
  }
}

/** Adds to `order` the expressions that it lacks. */
export function bindDistinctOn(nodes: readonly Node[], targets: Target[], order: Ordering[], scope: Scope): Target[] {
  const groups = nodes.map((node) => addTarget(node, 'DISTINCT ON', targets, scope));
  const firstOther = order.findIndex(({ target }) => !groups.includes(target));
  for (const [index, target] of groups.entries()) {
    const position = order.findIndex((key) => key.target === target);
    if (firstOther >= 0 && (position < 0 || position > firstOther)) {
      const message = 'SELECT DISTINCT ON expressions must match initial ORDER BY expressions';
      throw new SqlError('42P10', message, { location: startOf(nodes[index]) });
    }
    requireSupport(target.expr, 'equality', scope.binding);
    if (position < 0) order.push({ target, descending: false, nullsFirst: false });
  }
  return groups;
}

export function rejectVariables(expr: Expr, construct: string, scope: Scope): void {
  const variable = findRole([expr], ['input'], scope);
  if (variable) throw scope.binding.error('42P10', `argument of ${construct} must not contain variables`, variable);
}

export function bindLimits(
  { limitCount, limitOffset, limitOption }: SelectStmt,
  scope: Scope,
): { count?: Expr; offset?: Expr; withTies?: boolean } {
  const bind = (node: Node | undefined, clause: 'LIMIT' | 'OFFSET'): Expr | undefined => {
    if (!node) return undefined;
    const expr = coerceArgument(
      scope.within(clause, () => bindExpr(node, scope)),
      T.int8,
      clause,
      scope.binding,
    );
    rejectVariables(expr, clause, scope);
    return foldCast(expr, scope.binding);
  };
  const offset = bind(limitOffset, 'OFFSET');
  const count = bind(limitCount, 'LIMIT');
  if (limitOption !== 'LIMIT_OPTION_WITH_TIES') return { count, offset };
  if (count?.kind === 'constant' && count.value === null) {
    throw new SqlError('2201W', 'row count cannot be null in FETCH FIRST ... WITH TIES clause');
  }
  return { count, offset, withTies: true };
}

export function sortAndLimit(input: Plan, order: readonly SortKey[], limits: ReturnType<typeof bindLimits>): Plan {
  if (limits.count ?? limits.offset) return { kind: 'limit', input, groups: [], order, ...limits };
  return order.length > 0 ? { kind: 'sort', input, keys: order } : input;
}
