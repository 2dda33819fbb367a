/** JOIN, with the columns that USING and NATURAL merge. */
import type { JoinExpr } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { outputColumns } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { freeColumns } from '../traverse.ts';
import { connect } from './build.ts';
import { coerce, commonType } from './coerce.ts';
import { bindCondition } from './expression.ts';
import { bindFromItem } from './from.ts';
import { reference } from './names.ts';
import { stringsOf } from './nodes.ts';
import { applyOperator } from './operators.ts';
import { checkNameConflicts, renameColumns, sourceOf } from './ranges.ts';
import {
  shownColumns,
  fullyVisible,
  type Range,
  type RangeColumn,
  type Scope,
  type Source,
  type Visible,
} from './scope.ts';

/** A function that reads the left side expands its rows directly. */
export function innerJoin(left: Plan, right: Plan, condition?: Expr): Plan {
  const isBareCall = right.kind === 'expand' && right.input.kind === 'values' && right.input.columns.length === 0;
  if (!isBareCall || !outputColumns(left).some(({ id }) => freeColumns(right).has(id))) {
    return { kind: 'join', type: 'inner', left, right, condition };
  }
  const expand = { ...right, input: left };
  return condition ? { kind: 'filter', input: expand, predicate: condition } : expand;
}

function usingColumn({ columns }: Range, name: string, side: 'left' | 'right'): RangeColumn {
  const found = columns.filter((column) => column.name === name);
  if (found.length === 0)
    throw new SqlError('42703', `column "${name}" specified in USING clause does not exist in ${side} table`);
  if (found.length > 1)
    throw new SqlError('42702', `common column name "${name}" appears more than once in ${side} table`);
  return found[0];
}

function mergeColumn(
  name: string,
  { jointype }: JoinExpr,
  left: Range,
  right: Range,
  scope: Scope,
): { column: RangeColumn; test: Expr } {
  const { binding } = scope;
  const sides = [usingColumn(left, name, 'left'), usingColumn(right, name, 'right')].map((column) =>
    reference(column, scope),
  );
  const exprs = sides.map(({ expr }) => expr);
  const test = applyOperator({ symbol: '=' }, exprs, binding);
  const type = commonType(exprs, 'JOIN/USING', binding);
  const args = exprs.map((expr) => coerce(expr, type, binding, 'explicit'));
  if (jointype === 'JOIN_FULL') return { column: { name, expr: { kind: 'coalesce', type, args } }, test };
  // An inner join may show either side, so it takes one that needs no cast.
  const side =
    jointype === 'JOIN_RIGHT' || (jointype === 'JOIN_INNER' && args[0] !== exprs[0] && args[1] === exprs[1]) ? 1 : 0;
  return { column: args[side] === exprs[side] ? sides[side] : { name, expr: args[side] }, test };
}

function usingNames({ isNatural, usingClause }: JoinExpr, left: Range, right: Range): string[] {
  const names = isNatural
    ? shownColumns(left)
        .map(({ name }) => name)
        .filter((name) => shownColumns(right).some((column) => column.name === name))
    : stringsOf(usingClause);
  const repeated = isNatural ? undefined : names.find((name, index) => names.indexOf(name) < index);
  if (repeated !== undefined)
    throw new SqlError('42701', `column name "${repeated}" appears more than once in USING clause`);
  return names;
}

function planJoin({ jointype }: JoinExpr, left: Plan, right: Plan, condition: Expr | undefined): Plan {
  if (jointype === 'JOIN_INNER') return innerJoin(left, right, condition);
  if (jointype === 'JOIN_RIGHT') return { kind: 'join', type: 'left', left: right, right: left, condition };
  return { kind: 'join', type: jointype === 'JOIN_FULL' ? 'full' : 'left', left, right, condition };
}

function markNullable({ visible }: Source): void {
  for (const { range } of visible) range.nullable = true;
}

export function bindJoin(node: JoinExpr, scope: Scope, preceding: readonly Visible[]): Source {
  const { jointype, alias, quals } = node;
  const padsLeft = jointype === 'JOIN_RIGHT' || jointype === 'JOIN_FULL';
  const left = bindFromItem(node.larg!, scope, preceding);
  const lateral = padsLeft ? left.visible.map((entry) => ({ ...entry, forbidden: true })) : left.visible;
  const right = bindFromItem(node.rarg!, scope, [...preceding, ...lateral]);
  checkNameConflicts(left.visible, right.visible);
  const inside = [...left.visible, ...right.visible];
  const names = usingNames(node, left.range, right.range);
  const merged = names.map((name) => mergeColumn(name, node, left.range, right.range, scope));
  let condition =
    quals && scope.within('JOIN conditions', () => bindCondition(quals, 'JOIN conditions', scope, 'JOIN/ON'), inside);
  if (merged.length > 0)
    condition = connect(
      'and',
      merged.map(({ test }) => test),
    );
  if (padsLeft) markNullable(left);
  if (jointype === 'JOIN_LEFT' || jointype === 'JOIN_FULL') markNullable(right);

  const shared = merged.map(({ column }) => column);
  const others = [...left.range.columns, ...right.range.columns].filter(({ name }) => !names.includes(name));
  const range: Range = {
    name: alias?.aliasname,
    columns: renameColumns([...shared, ...others], alias, 'join expression'),
  };
  const build = (): Plan => planJoin(node, left.build(), right.build(), condition);
  if (alias) return sourceOf(range, scope, build, [fullyVisible(range)]);
  const visible = [
    ...inside.map((entry) => ({ ...entry, unqualified: false })),
    { range, qualified: false, unqualified: true },
  ];
  if (!node.join_using_alias) return sourceOf(range, scope, build, visible);
  const using: Range = { name: node.join_using_alias.aliasname, columns: shared };
  const entry = { range: using, qualified: true, unqualified: false };
  checkNameConflicts(inside, [entry]);
  return sourceOf(range, scope, sourceOf(using, scope, build).build, [...visible, entry]);
}
