/** Computes what can be known of an expression before any row is read. */
import { castBody, castVolatility } from '../functions/casts.ts';
import type { FunctionContext } from '../functions/context.ts';
import { bodyOf, type ScalarFunction } from '../functions/definition.ts';
import { functionByKey } from '../functions/registry.ts';
import { comparatorOf } from '../types/compare.ts';
import { SqlError } from '../types/errors.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { SqlArray, Value } from '../types/value.ts';
import { constructorBody } from './constructors.ts';
import type { CompareOperator, Constant, Expr, Quantified, Subquery } from './expr.ts';
import { holds } from './operators.ts';
import type { Plan } from './plan.ts';
import { constant } from './rules/build.ts';
import { simplify } from './rules/simplify.ts';
import { mapArgs } from './traverse.ts';

export interface Folding {
  readonly functions: FunctionContext;
  readonly parameters?: readonly Value[];
  /** Collects the immutable expressions over constants that fail. They stay as they are. */
  readonly failures?: Map<Expr, SqlError>;
  /** Rewrites the plans of subqueries. */
  readonly subplan?: (plan: Plan) => Plan;
}

export function fold(expr: Expr, folding: Folding): Expr {
  if (expr.kind === 'column' || expr.kind === 'constant') return expr;
  if (expr.kind === 'parameter') {
    const value = folding.parameters?.[expr.index];
    return value === undefined ? expr : constant(value, expr.type);
  }
  const node = mapArgs(expr, (arg) => fold(arg, folding)) as typeof expr;
  if (node.kind === 'subquery') return foldSubquery(node, folding);
  if (node.args.every((arg) => arg.kind === 'constant')) {
    try {
      const value = evaluate(node, node.args, folding.functions);
      if (value !== undefined) return constant(value, node.type);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      if (isImmutable(node)) folding.failures?.set(node, error);
      return node;
    }
  }
  return simplify(node, folding.functions);
}

function foldSubquery(subquery: Subquery, { subplan }: Folding): Expr {
  return subplan ? { ...subquery, plan: subplan(subquery.plan) } : subquery;
}

function isImmutable(expr: Expr): boolean {
  if (expr.kind === 'cast') return castVolatility(expr.args[0].type, expr.type) === 'immutable';
  return expr.kind === 'call' && (functionByKey(expr.fn).volatility ?? 'immutable') === 'immutable';
}

/** Undefined for what is left to `simplify` or to the executor. */
function evaluate(expr: Expr, args: readonly Constant[], context: FunctionContext): Value | undefined {
  const values = args.map((arg) => arg.value);
  switch (expr.kind) {
    case 'call':
      return call(expr.fn, args, expr.type, context);
    case 'cast':
      return values[0] === null ? null : castBody(args[0].type, expr.type, expr.explicit, context)(values[0]);
    case 'compare':
      return compareValues(expr.operator, args[0].type, values[0], values[1]);
    case 'quantified':
      return quantify(expr, args, context);
    case 'not':
      return values[0] === null ? null : !values[0];
    case 'isNull':
      return values[0] === null;
    case 'greatest':
    case 'least':
    case 'array':
    case 'row':
    case 'field':
      return constructorBody(expr)(...values);
    default:
      return undefined;
  }
}

function call(fn: string, args: readonly Constant[], returnType: SqlType, context: FunctionContext): Value | undefined {
  const definition = functionByKey<ScalarFunction>(fn);
  if (definition.volatility === 'volatile' || definition.needsSession || definition.effects) return undefined;
  const values = args.map((arg) => arg.value);
  if (definition.strict !== false && values.includes(null)) return null;
  return bodyOf(definition, { argTypes: args.map((arg) => arg.type), returnType, context })(...values);
}

function compareValues(operator: CompareOperator, type: SqlType, a: Value, b: Value): boolean | null {
  if (a !== null && b !== null) return holds(operator, comparatorOf(type)(a, b));
  return operator === 'distinct' || operator === 'notDistinct' ? holds(operator, a === b ? 0 : 1) : null;
}

function quantify(expr: Quantified, [left, array]: readonly Constant[], context: FunctionContext): Value | undefined {
  if (array.value === null) return null;
  const { operator, all } = expr;
  let result: boolean | null = all;
  for (const item of (array.value as SqlArray).items) {
    const test =
      typeof operator === 'string'
        ? compareValues(operator, left.type, left.value, item)
        : call(operator.fn, [left, constant(item, array.type.element!)], expr.type, context);
    if (test === undefined || test === !all) return test;
    if (test === null) result = null;
  }
  return result;
}
