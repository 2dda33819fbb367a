/** Binds scalar expressions, by kind of node. */
import type { A_Const, BoolExpr, CaseExpr, CollateClause, Node, SQLValueFunction, TypeCast } from '@pgsql/types';
import type { Table, View } from '../../catalog/objects.ts';
import { rowTypeOf } from '../../catalog/routines.ts';
import { castContext } from '../../functions/casts.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { T, typeName, type SqlType } from '../../types/sql-type.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import { constant, not } from '../build.ts';
import type { Expr } from '../expr.ts';
import { bindGroupingCall } from './aggregates.ts';
import { bindCall } from './calls.ts';
import { coerce, coerceArgument, commonType, parseLiteral, requireSupport, resolveUnknown } from './coerce.ts';
import { collationNamed, collationOf } from './collations.ts';
import { bindArray, bindIndirection, bindRow } from './containers.ts';
import { share, withoutSets } from './deferred.ts';
import { callBuiltIn } from './functions.ts';
import { resolveColumn } from './names.ts';
import { startOf, stringsOf, unwrapAll } from './nodes.ts';
import { applyOperator } from './operators.ts';
import { bindBooleanTest, bindNullTest, bindOperatorExpr } from './predicates.ts';
import type { Clause, Scope } from './scope.ts';
import { bindSubLink } from './subqueries.ts';
import { relationAsType, resolveTypeName } from './type-names.ts';
import { canCoerce } from './type-rules.ts';
import { bindParameter } from './variables.ts';

const CLOCK_TYPES: Readonly<Record<string, SqlType>> = {
  current_date: T.date,
  current_timestamp: T.timestamptz,
  localtime: T.time,
  localtimestamp: T.timestamp,
};
const SESSION_FUNCTIONS: Readonly<Record<string, string>> = {
  current_role: 'current_user',
  user: 'current_user',
  current_catalog: 'current_database',
};

function bindNumber(text: string, scope: Scope): Expr {
  if (/^-?\d{1,40}$/.test(text)) {
    const value = BigInt(text);
    if (value === BigInt.asIntN(32, value)) return constant(Number(value), T.int4);
    if (value >= INT64_MIN && value <= INT64_MAX) return constant(value, T.int8);
  }
  return parseLiteral(text, T.numeric, scope.binding);
}

function bindConstant({ ival, fval, sval, boolval, bsval, location }: A_Const, scope: Scope): Expr {
  if (ival) return constant(ival.ival ?? 0, T.int4);
  if (sval) return constant(sval.sval ?? '', T.unknown);
  if (fval) return bindNumber(fval.fval!, scope);
  if (boolval) return constant(boolval.boolval ?? false, T.bool);
  if (bsval) throw unsupported('type bit', location);
  return constant(null, T.unknown);
}

export function castTo(expr: Expr, type: SqlType, scope: Scope, location?: number): Expr {
  if (canCoerce(expr.type, type, 'explicit')) return coerce(expr, type, scope.binding, 'explicit');
  throw new SqlError('42846', `cannot cast type ${typeName(expr.type)} to ${typeName(type)}`, {
    location: location !== undefined && location >= 0 ? location : scope.binding.locationOf(expr),
  });
}

/** The result is a record with the relation's columns as its fields. */
function castToRow(expr: Expr, relation: Table | View, scope: Scope): Expr {
  const [{ name }, type] = [relation, rowTypeOf(relation)];
  scope.binding.namesRowType = true;
  if (expr.kind === 'constant' && expr.value === null) return constant(null, type);
  if (!expr.type.fields) throw unsupported(`a cast from ${typeName(expr.type)} to the row type of "${name}"`);
  if (!castContext(expr.type, type)) throw scope.binding.error('42846', `cannot cast type record to ${name}`, expr);
  return { kind: 'cast', type, explicit: true, args: [expr] };
}

function bindCast({ arg, typeName: name, location }: TypeCast, scope: Scope): Expr {
  const { context } = scope.binding;
  const relation = name!.arrayBounds ? undefined : relationAsType(name!, context);
  if (relation) return castToRow(bindExpr(arg!, scope), relation, scope);
  const type = resolveTypeName(name!, context);
  const isTypedArray = 'A_ArrayExpr' in arg! && type.name === 'array';
  return castTo(isTypedArray ? bindArray(arg.A_ArrayExpr, scope, type) : bindExpr(arg!, scope), type, scope, location);
}

/** An argument of a JSON path function or operator. These take their path as text, so a cast to jsonpath is one to text. */
export function bindPathArgument(node: Node, scope: Scope): Expr {
  const isPath = 'TypeCast' in node && stringsOf(node.TypeCast.typeName!.names).at(-1) === 'jsonpath';
  return isPath ? castTo(bindExpr(node.TypeCast.arg!, scope), T.text, scope) : bindExpr(node, scope);
}

function bindBoolean({ boolop, args: nodes }: BoolExpr, scope: Scope): Expr {
  const keyword = boolop!.slice(0, -'_EXPR'.length);
  const args = nodes!.map((node) => coerceArgument(bindExpr(node, scope), T.bool, keyword, scope.binding));
  return keyword === 'NOT' ? not(args[0]) : { kind: keyword === 'AND' ? 'and' : 'or', type: T.bool, args };
}

function bindCase({ arg, args, defresult }: CaseExpr, scope: Scope): Expr {
  const { binding } = scope;
  const operand = arg && share(resolveUnknown(bindExpr(arg, scope), binding), scope);
  const arms = unwrapAll(args, 'CaseWhen').map(({ expr, result, location }) => {
    const when = bindExpr(expr!, scope);
    const test = operand ? applyOperator({ symbol: '=', location }, [operand(), when], binding) : when;
    return { test: coerceArgument(test, T.bool, 'CASE/WHEN', binding), result: bindExpr(result!, scope) };
  });
  const otherwise = defresult ? bindExpr(defresult, scope) : constant(null, T.unknown);
  const type = commonType([otherwise, ...arms.map((arm) => arm.result)], 'CASE', binding);
  const pairs = arms.flatMap(({ test, result }) => [test, coerce(result, type, binding)]);
  return { kind: 'case', type, args: [...pairs, coerce(otherwise, type, binding)] };
}

function bindChoice(kind: 'coalesce' | 'greatest' | 'least', nodes: readonly Node[], scope: Scope): Expr {
  const exprs = nodes.map((node) => bindExpr(node, scope));
  const type = commonType(exprs, kind.toUpperCase(), scope.binding);
  const args = exprs.map((expr) => coerce(expr, type, scope.binding));
  if (kind !== 'coalesce') requireSupport(args[0], 'ordering', scope.binding);
  return { kind, type, args };
}

function bindCollate(clause: CollateClause, scope: Scope): Expr {
  const expr = bindExpr(clause.arg!, scope);
  scope.binding.collations.set(expr, { name: collationNamed(clause, expr.type), explicit: true });
  return expr;
}

export function keywordOf({ op }: SQLValueFunction): string {
  return op!.replace(/^SVFOP_|_N$/g, '').toLowerCase();
}

function bindValueFunction(node: SQLValueFunction, scope: Scope): Expr {
  const keyword = keywordOf(node);
  if (keyword === 'current_time') throw unsupported('current_time, whose type is timetz,', node.location);
  const type = CLOCK_TYPES[keyword];
  if (!type) return callBuiltIn(SESSION_FUNCTIONS[keyword] ?? keyword, [], scope, node.location);
  const typmod = node.op!.endsWith('_N') ? Math.min(node.typmod ?? 0, 6) : -1;
  // Even where the cast changes nothing, it is how the keyword is told from now() when printed.
  return { kind: 'cast', type: { ...type, typmod }, explicit: true, args: [callBuiltIn('now', [], scope)] };
}

function bindNode(node: Node, scope: Scope): Expr {
  if ('A_Const' in node) return bindConstant(node.A_Const, scope);
  if ('ColumnRef' in node) return resolveColumn(node.ColumnRef, scope).expr;
  if ('A_Expr' in node) return bindOperatorExpr(node.A_Expr, scope);
  if ('FuncCall' in node) return bindCall(node.FuncCall, scope);
  if ('TypeCast' in node) return bindCast(node.TypeCast, scope);
  if ('BoolExpr' in node) return bindBoolean(node.BoolExpr, scope);
  if ('ParamRef' in node) return bindParameter(node.ParamRef, scope);
  if ('SubLink' in node) return bindSubLink(node.SubLink, scope);
  if ('NullTest' in node) return bindNullTest(node.NullTest, scope);
  if ('BooleanTest' in node) return bindBooleanTest(node.BooleanTest, scope);
  if ('CaseExpr' in node) return withoutSets('CASE', scope, () => bindCase(node.CaseExpr, scope));
  if ('CoalesceExpr' in node)
    return withoutSets('COALESCE', scope, () => bindChoice('coalesce', node.CoalesceExpr.args!, scope));
  if ('MinMaxExpr' in node)
    return bindChoice(node.MinMaxExpr.op === 'IS_LEAST' ? 'least' : 'greatest', node.MinMaxExpr.args!, scope);
  if ('A_ArrayExpr' in node) return bindArray(node.A_ArrayExpr, scope);
  if ('RowExpr' in node) return bindRow(node.RowExpr, scope);
  if ('A_Indirection' in node) return bindIndirection(node.A_Indirection, scope);
  if ('CollateClause' in node) return bindCollate(node.CollateClause, scope);
  if ('SQLValueFunction' in node) return bindValueFunction(node.SQLValueFunction, scope);
  if ('GroupingFunc' in node) return bindGroupingCall(node.GroupingFunc, scope);
  const location = startOf(node);
  if ('SetToDefault' in node) throw new SqlError('42601', 'DEFAULT is not allowed in this context', { location });
  throw unsupportedSyntax(node);
}

export function unsupportedSyntax(node: Node): SqlError {
  const [kind] = Object.keys(node);
  if (kind === 'CurrentOfExpr') return unsupported('WHERE CURRENT OF');
  if (kind.startsWith('Json')) return unsupported('SQL/JSON syntax', startOf(node));
  return unsupported(
    /^Xml|^RangeTableFunc$/.test(kind) ? 'XML' : kind.replace(/Stmt$/, '').toUpperCase(),
    startOf(node),
  );
}

export function bindExpr(node: Node, scope: Scope): Expr {
  const expr = bindNode(node, scope);
  scope.binding.nodes.set(expr, node);
  collationOf(expr, scope.binding);
  return expr;
}

export function bindCondition(node: Node, clause: Clause, scope: Scope, construct: string = clause): Expr {
  return scope.within(clause, () => coerceArgument(bindExpr(node, scope), T.bool, construct, scope.binding));
}
