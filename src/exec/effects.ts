/**
 * Evaluates expressions that call functions with effects, as PostgreSQL does: a row at a time, from left to right, and
 * only the branches that are reached. The parts that call no such function are left to the vector evaluator.
 */
import { effectBodyOf, type ScalarFunction } from '../functions/definition.ts';
import { functionByKey } from '../functions/registry.ts';
import { hasEffects, seesEffects } from '../planner/effects.ts';
import type { Call, Column, ColumnRef, Expr } from '../planner/expr.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Value } from '../types/value.ts';
import { batchOf, readerOf, vectorOf, type Batch, type FixedVector, type Vector } from '../types/vector.ts';
import type { Execution, Push } from './execution.ts';
import { compileExpr } from './expr/compile.ts';
import { countOf, narrow, positionsOf, type Rows, type Scope } from './expr/evaluator.ts';
import { compilePredicate } from './expr/predicate.ts';
import { ready, takeTurns, wait, type Task } from './task.ts';

type Branch = Extract<Expr, { args: unknown }>;

/** An expression without effects has `read`. Any other has `args`, and `apply` unless it chooses among them. */
interface Step {
  readonly kind: Expr['kind'];
  readonly read?: (batch: Batch, row: number) => Value;
  readonly args: readonly Step[];
  readonly apply?: (values: Value[]) => Value | Promise<Value>;
}

/** The result of a function's body. A wait that a cancel cut short throws an error of its own, which does not say why. */
export function* settled<Result>(result: Result | Promise<Result>, interrupt: Interrupt): Task<Result> {
  if (!(result instanceof Promise)) return result;
  return yield* wait(result.finally(() => interrupt.check()));
}

function callOf({ fn, args, type }: Call, { functions }: Scope): Step['apply'] {
  const definition = functionByKey<ScalarFunction>(fn);
  const body = effectBodyOf(definition, {
    argTypes: args.map((arg) => arg.type),
    returnType: type,
    context: functions,
  });
  return (values) => (definition.strict !== false && values.includes(null) ? null : body(...values));
}

/** Gives the vector evaluator the arguments' values as a batch of one row. */
function operationOf(expr: Branch, scope: Scope): Step['apply'] {
  const args = expr.args.map(({ type }, id): ColumnRef => ({ kind: 'column', id, name: 'argument', type }));
  const types = args.map(({ type }) => type);
  const evaluate = compileExpr({ ...expr, args }, args, scope);
  return (values) => readerOf(evaluate(batchOf([values], types), null), expr.type)(0);
}

function stepOf(expr: Expr, columns: readonly Column[], scope: Scope): Step {
  const { kind } = expr;
  if (!('args' in expr) || !seesEffects(expr)) {
    const evaluate = compileExpr(expr, columns, scope);
    const { constant } = evaluate;
    const read: Step['read'] = (batch, row) => readerOf(evaluate(batch, Int32Array.of(row)), expr.type)(0);
    return { kind, args: [], read: constant ? () => constant.value : read };
  }
  const args = expr.args.map((arg) => stepOf(arg, columns, scope));
  if (kind === 'case' || kind === 'coalesce' || kind === 'and' || kind === 'or') return { kind, args };
  return { kind, args, apply: expr.kind === 'call' ? callOf(expr, scope) : operationOf(expr, scope) };
}

function* valueOf({ kind, read, args, apply }: Step, batch: Batch, row: number, interrupt: Interrupt): Task<Value> {
  if (read) return read(batch, row);
  const values: Value[] = [];
  for (let at = 0; at < args.length; at++) {
    const value = yield* valueOf(args[at], batch, row, interrupt);
    if (kind === 'case') {
      if (at % 2 === 1 || at === args.length - 1) return value;
      if (value !== true) at++;
    } else if (kind === 'coalesce' ? value !== null : !apply && value === (kind === 'or')) {
      return value;
    }
    values.push(value);
  }
  if (apply) return yield* settled(apply(values), interrupt);
  return values.includes(null) ? null : kind === 'and';
}

/** Returns a vector for each expression, with a value for each of the selected rows. */
export type WaitingEvaluator = (batch: Batch, rows: Rows) => Task<Vector[]>;

export function compileInRowOrder(
  exprs: readonly Expr[],
  columns: readonly Column[],
  { scope, interrupt }: Execution,
): WaitingEvaluator {
  const steps = exprs.map((expr) => stepOf(expr, columns, scope));
  return function* (batch, rows) {
    const results = steps.map((): Value[] => []);
    for (let position = 0; position < countOf(batch, rows); position++) {
      for (let at = 0; at < steps.length; at++)
        results[at].push(yield* valueOf(steps[at], batch, rows ? rows[position] : position, interrupt));
      yield* takeTurns(interrupt);
    }
    return results.map((values, at) => vectorOf(values, exprs[at].type));
  };
}

/** For expressions that lie in the middle of an operator, where no `Call` can compute them beforehand. */
export function compileWaiting(
  exprs: readonly Expr[],
  columns: readonly Column[],
  execution: Execution,
): WaitingEvaluator {
  if (exprs.some(hasEffects)) return compileInRowOrder(exprs, columns, execution);
  const evaluators = exprs.map((expr) => compileExpr(expr, columns, execution.scope));
  return (batch, rows) => ready(evaluators.map((evaluate) => evaluate(batch, rows)));
}

/** Likewise for a condition. The task's result is the rows that pass. */
export function compileWaitingPredicate(
  expr: Expr,
  columns: readonly Column[],
  execution: Execution,
): (batch: Batch, rows: Rows) => Task<Int32Array> {
  if (!hasEffects(expr)) {
    const test = compilePredicate(expr, columns, execution.scope);
    return (batch, rows) => ready(test(batch, rows));
  }
  const evaluate = compileInRowOrder([expr], columns, execution);
  return function* (batch, rows) {
    const [{ values, nulls }] = (yield* evaluate(batch, rows)) as FixedVector<Uint8Array>[];
    return narrow(rows, positionsOf(values, 1, nulls));
  };
}

/** A sink that pushes on the rows that pass a condition with effects. */
export function filteringInRowOrder(expr: Expr, columns: readonly Column[], execution: Execution, push: Push): Push {
  const test = compileWaitingPredicate(expr, columns, execution);
  return function* (selection) {
    const rows = yield* test(selection, selection.rows ?? null);
    if (rows.length > 0) yield* push({ ...selection, rows });
  };
}
