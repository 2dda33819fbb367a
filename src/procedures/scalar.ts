/** Evaluates an expression over a routine's variables for one row, with no plan and no vectors. */
import { castBody } from '../functions/casts.ts';
import type { FunctionContext } from '../functions/context.ts';
import { effectBodyOf, type ScalarFunction } from '../functions/definition.ts';
import { functionByKey } from '../functions/registry.ts';
import { constructorBody } from '../planner/constructors.ts';
import { hasEffects } from '../planner/effects.ts';
import type { Expr } from '../planner/expr.ts';
import { constant } from '../planner/build.ts';
import { holds } from '../planner/operators.ts';
import { comparatorOf } from '../types/compare.ts';
import type { SqlArray, Value } from '../types/value.ts';

type Branch = Extract<Expr, { args: unknown }>;
type Operation = (args: Value[], context: FunctionContext) => Value | Promise<Value>;
type Pure = (variables: readonly Value[], context: FunctionContext) => Value;

/** The result is a promise only if the expression calls a function with effects. */
export type Scalar = (variables: readonly Value[], context: FunctionContext) => Value | Promise<Value>;

/** Keeps what `make` gives until the context is another. */
export function perContext<Made>(make: (context: FunctionContext) => Made): (context: FunctionContext) => Made {
  let last: { context: FunctionContext; made: Made } | undefined;
  return (context) => (last?.context === context ? last : (last = { context, made: make(context) })).made;
}

function operationOf(expr: Branch): Operation {
  const argTypes = expr.args.map(({ type }) => type);
  switch (expr.kind) {
    case 'call': {
      const definition = functionByKey<ScalarFunction>(expr.fn);
      const body = perContext((context) => effectBodyOf(definition, { argTypes, returnType: expr.type, context }));
      const isStrict = definition.strict !== false;
      return (args, context) => (isStrict && args.includes(null) ? null : body(context)(...args));
    }
    case 'cast': {
      const body = perContext((context) => castBody(argTypes[0], expr.type, expr.explicit, context));
      return ([value], context) => (value === null ? null : body(context)(value));
    }
    case 'compare': {
      const { operator } = expr;
      const compare = comparatorOf(argTypes[0]);
      const takesNull = operator === 'distinct' || operator === 'notDistinct';
      return ([a, b]) =>
        a !== null && b !== null ? holds(operator, compare(a, b)) : takesNull ? holds(operator, a === b ? 0 : 1) : null;
    }
    case 'not':
      return ([value]) => (value === null ? null : !value);
    case 'isNull':
      return ([value]) => value === null;
    case 'quantified': {
      const { operator, all, type } = expr;
      const operands = [expr.args[0], constant(null, argTypes[1].element!)];
      const test = operationOf(
        typeof operator === 'string'
          ? { kind: 'compare', type, operator, args: operands }
          : { kind: 'call', type, fn: operator.fn, args: operands },
      );
      return ([left, array], context) => {
        if (array === null) return null;
        const results = (array as SqlArray).items.map((item) => test([left, item], context));
        return results.includes(!all) ? !all : results.includes(null) ? null : all;
      };
    }
    default: {
      const body = constructorBody(expr as Parameters<typeof constructorBody>[0]);
      return (args) => body(...args);
    }
  }
}

/**
 * CASE, COALESCE, AND and OR evaluate only some arguments. Given the value of the one at `at`, this returns the position
 * of the next to evaluate, or -1 if that value is the result.
 */
function choiceOf({ kind, args }: Branch): ((at: number, value: Value) => number) | undefined {
  if (kind === 'case')
    return (at, value) => (at % 2 === 1 || at === args.length - 1 ? -1 : value === true ? at + 1 : at + 2);
  if (kind === 'coalesce') return (at, value) => (value === null ? at + 1 : -1);
  return kind === 'and' || kind === 'or' ? (at, value) => (value === (kind === 'or') ? -1 : at + 1) : undefined;
}

/** This is the result when no argument has decided it. */
function undecided({ kind }: Branch, sawNull: boolean): Value {
  return sawNull ? null : kind === 'and';
}

function compilePure(expr: Expr): Pure {
  if (expr.kind === 'constant') return () => expr.value;
  if (expr.kind === 'parameter') return (variables) => variables[expr.index];
  const branch = expr as Branch;
  const args = branch.args.map(compilePure);
  const next = choiceOf(branch);
  if (!next) {
    const apply = operationOf(branch) as (args: Value[], context: FunctionContext) => Value;
    return (variables, context) =>
      apply(
        args.map((arg) => arg(variables, context)),
        context,
      );
  }
  return (variables, context) => {
    let sawNull = false;
    for (let at = 0; at < args.length;) {
      const value = args[at](variables, context);
      if ((at = next(at, value)) < 0) return value;
      sawNull ||= value === null;
    }
    return undecided(branch, sawNull);
  };
}

/** The expression reads no column and holds no subquery. */
export function compileScalar(expr: Expr): Scalar {
  if (!hasEffects(expr)) return compilePure(expr);
  const branch = expr as Branch;
  const args = branch.args.map(compileScalar);
  const next = choiceOf(branch);
  const apply = next ? undefined : operationOf(branch);
  return async (variables, context) => {
    const values: Value[] = [];
    for (let at = 0; at < args.length;) {
      const value = await args[at](variables, context);
      if ((at = next ? next(at, value) : at + 1) < 0) return value;
      values.push(value);
    }
    return apply ? apply(values, context) : undecided(branch, values.includes(null));
  };
}
