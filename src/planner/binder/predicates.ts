/** Operators, and the constructs that are spelled out in terms of them: IN, BETWEEN, NULLIF, IS and row comparisons. */
import type { A_Expr, BooleanTest, Node, NullTest } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { withoutModifier } from '../../types/modifiers.ts';
import { arrayOf, sameType, T, typeName } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { compare, constant, isNull, not } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Compare, Constant, Expr } from '../expr.ts';
import { isVolatile } from '../traverse.ts';
import { findRole } from './aggregates.ts';
import { connect, fieldOf } from './build.ts';
import { bindAccessorCall } from './calls.ts';
import { arrayTypeOf, coerce, coerceArgument, foldCast, resolveLiteral, commonType } from './coerce.ts';
import { bindList } from './containers.ts';
import { share, evaluateOnce } from './deferred.ts';
import { bindExpr, bindPathArgument } from './expression.ts';
import { itemsOf, stringsOf } from './nodes.ts';
import { applyOperator, coerceOperand, resolveOperator, type OperatorName } from './operators.ts';
import { isLifted, planLifted } from './row-lists.ts';
import type { Scope } from './scope.ts';
import { bindRowSubquery } from './subqueries.ts';
import { canCoerce, isUnknown, unify } from './type-rules.ts';

export function operatorName(nodes: readonly Node[] | undefined, location: number | undefined): OperatorName {
  const parts = stringsOf(nodes);
  return { symbol: parts.at(-1) ?? '=', schema: parts.at(-2), location };
}

/** A row constructor's items, or else the one expression. */
export function bindOperands(node: Node, scope: Scope): Expr[] {
  return 'RowExpr' in node ? bindList(node.RowExpr.args ?? [], scope) : [bindExpr(node, scope)];
}

function checkRowLengths(left: readonly unknown[], right: readonly unknown[], location: number | undefined): void {
  if (left.length !== right.length)
    throw new SqlError('42601', 'unequal number of entries in row expressions', { location });
}

export function compareRows(name: OperatorName, left: readonly Expr[], right: readonly Expr[], scope: Scope): Expr {
  const { symbol, location } = name;
  const { binding } = scope;
  checkRowLengths(left, right, location);
  if (left.length === 0) throw new SqlError('0A000', 'cannot compare rows of zero length', { location });
  const test = (operator: string, a: Expr, b: Expr): Expr => {
    const expr = applyOperator({ ...name, symbol: operator }, [a, b], binding);
    if (expr.type.name === 'bool') return expr;
    throw new SqlError('42804', `row comparison operator must yield type boolean, not type ${typeName(expr.type)}`, {
      location,
    });
  };
  if (left.length === 1 || symbol === '=' || symbol === '<>') {
    return connect(
      symbol === '=' ? 'and' : 'or',
      left.map((expr, index) => test(symbol, expr, right[index])),
    );
  }
  if (!/^[<>]=?$/.test(symbol)) {
    throw new SqlError('0A000', `could not determine interpretation of row comparison operator ${symbol}`, {
      location,
    });
  }
  const from = (index: number): Expr => {
    if (index === left.length - 1) return test(symbol, left[index], right[index]);
    const a = share(left[index], scope);
    const b = share(right[index], scope);
    return connect('or', [test(symbol[0], a(), b()), connect('and', [test('=', a(), b()), from(index + 1)])]);
  };
  return from(0);
}

function bindOperator(name: OperatorName, left: Node | undefined, right: Node, scope: Scope): Expr {
  if (left && 'RowExpr' in left) {
    if ('RowExpr' in right) return compareRows(name, bindOperands(left, scope), bindOperands(right, scope), scope);
    if ('SubLink' in right && right.SubLink.subLinkType === 'EXPR_SUBLINK')
      return bindRowSubquery(name, left, right.SubLink, scope);
  }
  const first = left ? [bindExpr(left, scope)] : [];
  if (name.symbol === '->' && first[0]?.type.name === 'bytea' && 'FuncCall' in right)
    return bindAccessorCall(first[0], right.FuncCall, scope);
  const last = (name.symbol === '@?' || name.symbol === '@@' ? bindPathArgument : bindExpr)(right, scope);
  return applyOperator(name, [...first, last], scope.binding);
}

/** A list of constants becomes one constant, which the executor can hash and the scan can prune by. */
function foldList(array: Expr, { binding }: Scope): Expr {
  if (array.kind !== 'array') return array;
  const items = array.args.map((item) => foldCast(item, binding));
  if (!items.every((item): item is Constant => item.kind === 'constant' && item.type.name !== 'array')) return array;
  return constant(sqlArray(items.map((item) => item.value)), array.type);
}

function quantify(name: OperatorName, all: boolean, left: Expr, right: Expr, scope: Scope): Expr {
  const { binding } = scope;
  const fail = (need: string): SqlError =>
    new SqlError('42809', `op ANY/ALL (array) requires ${need}`, { location: name.location });
  const element = isUnknown(right.type) ? right.type : right.type.element;
  if (!element) throw fail('array on right side');
  const resolved = resolveOperator(name, [left.type, element]);
  if (resolved.type.name !== 'bool') throw fail('operator to yield boolean');
  const operand = coerceOperand(left, 0, resolved, binding);
  const read = isUnknown(element) ? coerce(right, arrayTypeOf(resolved.declared[1], name.location), binding) : right;
  const wanted = resolved.operands[1];
  const list = foldList(read, scope);
  const array = sameType(list.type.element!, wanted)
    ? list
    : foldCast(coerce(list, arrayTypeOf(wanted), binding), binding);
  return { kind: 'quantified', type: T.bool, all, operator: resolved.operator, args: [operand, array] };
}

/** Items that read no column of this level are gathered in an array, if they have a type in common with the operand. */
/** A long list is tested as the rows of a subquery are, by hashing. */
function bindLiftedIn(equals: OperatorName, leftNode: Node, nodes: readonly Node[], scope: Scope): Expr {
  const { binding } = scope;
  const left = bindExpr(leftNode, scope);
  const type = withoutModifier(commonType([left, ...nodes.map((node) => bindExpr(node, scope))], 'IN', binding));
  const column = binding.column('item', type);
  const bindRow = (node: Node, within: Scope): Expr[] => [coerce(bindExpr(node, within), type, within.binding)];
  const plan = planLifted(nodes, [column], { types: [type], bindRow }, binding);
  const operand = isVolatile(left) ? evaluateOnce(left, scope) : left;
  const test = applyOperator(equals, [operand, columnRef(column)], binding);
  return { kind: 'subquery', mode: 'any', type: T.bool, args: [test], plan };
}

function bindInList(name: OperatorName, leftNode: Node, nodes: readonly Node[], scope: Scope): Expr {
  const all = name.symbol === '<>';
  const kind = all ? 'and' : 'or';
  if (isLifted(nodes)) {
    const found = bindLiftedIn({ ...name, symbol: '=' }, leftNode, nodes, scope);
    return all ? not(found) : found;
  }
  if ('RowExpr' in leftNode)
    return connect(
      kind,
      nodes.map((node) => bindOperator(name, leftNode, node, scope)),
    );
  const { binding } = scope;
  const left = bindExpr(leftNode, scope);
  const items = nodes.map((node) => bindExpr(node, scope));
  const varying = new Set(items.filter((item) => item.kind !== 'constant' && findRole([item], ['input'], scope)));
  const fixed = items.filter((item) => !varying.has(item));
  const types = [left, ...fixed].map((item) => item.type);
  const common = unify(types);
  const gathers =
    fixed.length > 1 &&
    !('conflict' in common) &&
    common.name !== 'array' &&
    common.name !== 'record' &&
    types.every((type) => canCoerce(type, common, 'implicit'));
  const rest = gathers ? [...varying] : items;
  const operand = rest.length + Number(gathers) > 1 ? share(left, scope) : (): Expr => left;
  const tests: Expr[] = [];
  if (gathers) {
    const type = withoutModifier(common);
    const array: Expr = { kind: 'array', type: arrayOf(type), args: fixed.map((item) => coerce(item, type, binding)) };
    tests.push(quantify(name, all, operand(), array, scope));
  }
  for (const item of rest) tests.push(applyOperator(name, [operand(), item], binding));
  return connect(kind, tests);
}

/** The operand is bound once for each comparison, as PostgreSQL evaluates it. */
function bindBetween({ kind, lexpr, rexpr, location }: A_Expr, scope: Scope): Expr {
  const negated = kind!.includes('NOT');
  const [low, high] = itemsOf(rexpr);
  const range = (from: Node, to: Node): Expr => {
    scope.binding.grow(16);
    return connect(negated ? 'or' : 'and', [
      bindOperator({ symbol: negated ? '<' : '>=', location }, lexpr, from, scope),
      bindOperator({ symbol: negated ? '>' : '<=', location }, lexpr, to, scope),
    ]);
  };
  return kind!.endsWith('SYM')
    ? connect(negated ? 'and' : 'or', [range(low, high), range(high, low)])
    : range(low, high);
}

function isNullLiteral(node: Node): boolean {
  return 'A_Const' in node && node.A_Const.isnull === true;
}

function bindDistinct(name: OperatorName, left: Node, right: Node, distinct: boolean, scope: Scope): Expr {
  if (isNullLiteral(left) || isNullLiteral(right)) {
    const test = isNull(resolveLiteral(bindExpr(isNullLiteral(right) ? left : right, scope), scope.binding));
    return distinct ? not(test) : test;
  }
  const areRows = 'RowExpr' in left && 'RowExpr' in right;
  const [lefts, rights] = [left, right].map((node) => (areRows ? bindOperands(node, scope) : [bindExpr(node, scope)]));
  checkRowLengths(lefts, rights, name.location);
  const tests = lefts.map((expr, index) => {
    const { args } = applyOperator(name, [expr, rights[index]], scope.binding) as Compare;
    return compare(distinct ? 'distinct' : 'notDistinct', args[0], args[1]);
  });
  return connect(distinct ? 'or' : 'and', tests);
}

function bindNullIf(name: OperatorName, leftNode: Node, rightNode: Node, scope: Scope): Expr {
  const { binding } = scope;
  const left = bindExpr(leftNode, scope);
  const right = bindExpr(rightNode, scope);
  const { declared } = resolveOperator(name, [left.type, right.type]);
  const operand = share(left, scope);
  const test = applyOperator(name, [operand(), right], binding);
  const result = coerce(operand(), declared[0], binding);
  return { kind: 'case', type: result.type, args: [test, constant(null, result.type), result] };
}

export function bindOperatorExpr(node: A_Expr, scope: Scope): Expr {
  const { kind, lexpr, rexpr } = node;
  const name = operatorName(node.name, node.location);
  switch (kind!) {
    case 'AEXPR_OP':
    case 'AEXPR_LIKE':
    case 'AEXPR_ILIKE':
    case 'AEXPR_SIMILAR':
      return bindOperator(name, lexpr, rexpr!, scope);
    case 'AEXPR_OP_ANY':
    case 'AEXPR_OP_ALL':
      return quantify(name, kind === 'AEXPR_OP_ALL', bindExpr(lexpr!, scope), bindExpr(rexpr!, scope), scope);
    case 'AEXPR_DISTINCT':
    case 'AEXPR_NOT_DISTINCT':
      return bindDistinct(name, lexpr!, rexpr!, kind === 'AEXPR_DISTINCT', scope);
    case 'AEXPR_NULLIF':
      return bindNullIf(name, lexpr!, rexpr!, scope);
    case 'AEXPR_IN':
      return bindInList(name, lexpr!, itemsOf(rexpr), scope);
    default:
      return bindBetween(node, scope);
  }
}

/** A row is NULL when all its fields are, and NOT NULL when none is. */
export function bindNullTest({ arg, nulltesttype }: NullTest, scope: Scope): Expr {
  const expr = resolveLiteral(bindExpr(arg!, scope), scope.binding);
  const test = nulltesttype === 'IS_NULL' ? isNull : (value: Expr): Expr => not(isNull(value));
  if (!expr.type.fields) return test(expr);
  const record = expr.kind === 'row' ? (): Expr => expr : share(expr, scope);
  return connect(
    'and',
    expr.type.fields.map((_, index) => test(fieldOf(record(), index))),
  );
}

export function bindBooleanTest({ arg, booltesttype }: BooleanTest, scope: Scope): Expr {
  const words = booltesttype!.replaceAll('_', ' ');
  const expr = coerceArgument(bindExpr(arg!, scope), T.bool, words, scope.binding);
  const negated = words.includes('NOT');
  if (words.endsWith('UNKNOWN')) return negated ? not(isNull(expr)) : isNull(expr);
  return compare(negated ? 'distinct' : 'notDistinct', expr, constant(words.endsWith('TRUE'), T.bool));
}
