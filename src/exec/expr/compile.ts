/** Turns an expression into a function from a batch to a vector. */
import { functionByKey } from '../../functions/registry.ts';
import { constructorBody } from '../../planner/constructors.ts';
import type { Column, ColumnId, Expr } from '../../planner/expr.ts';
import { someExpr } from '../../planner/traverse.ts';
import { DEFAULT_TUNING } from '../../planner/tuning.ts';
import { KERNEL_ROWS } from '../../runtime/kernels.ts';
import { gatherVector } from '../../runtime/row-kernels.ts';
import { SqlError } from '../../types/errors.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { concatVectors, sliceBatch } from '../../types/vector-ops.ts';
import { constantVector, fixedVector, readerOf, vectorOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { compileCall } from './call.ts';
import { compileCast } from './cast.ts';
import { compileCompare } from './comparison.ts';
import { compileCase, compileCoalesce, compileJunction } from './conditional.ts';
import { spreader } from './dictionary.ts';
import { constantEvaluator, countOf, ONE_EMPTY_ROW, type Evaluator, type Scope } from './evaluator.ts';
import { fuse, isFusable } from './fuse.ts';
import { lift } from './lift.ts';
import { compileQuantified } from './quantified.ts';

/** `columns` describes the batches that the result will be given. */
export function compileExpr(expr: Expr, columns: readonly Column[], scope: Scope): Evaluator {
  const evaluate = compileNode(expr, columns, scope);
  if (evaluate.constant || expr.kind === 'column') return evaluate;
  const { disabled, thresholds } = scope.tuning ?? DEFAULT_TUNING;
  if (disabled.has('fused_expressions')) return inKernelSizes(evaluate);
  let fused: Evaluator | undefined;
  let rowsSeen = 0;
  return inKernelSizes((batch, rows) => {
    if (!fused && (rowsSeen += countOf(batch, rows)) >= thresholds.fusedRows)
      fused = compileNode(expr, columns, scope, true);
    return (fused ?? evaluate)(batch, rows);
  });
}

/** The value of an expression that reads no column. */
export function evaluateScalar(expr: Expr, scope: Scope): Value {
  if (expr.kind === 'constant') return expr.value;
  if (expr.kind === 'parameter' && !scope.failures.has(expr.index)) return scope.parameters[expr.index];
  return readerOf(compileNode(expr, [], scope)(ONE_EMPTY_ROW, null), expr.type)(0);
}

/** The expression's value, if it is the same for every row and can be had without an error. */
export function constantOf(expr: Expr, scope: Scope): { readonly value: Value } | undefined {
  if (expr.kind === 'constant') return expr;
  if (expr.kind === 'column') return undefined;
  if (expr.kind === 'parameter')
    return scope.failures.has(expr.index) ? undefined : { value: scope.parameters[expr.index] };
  if (someExpr(expr, (node) => node.kind === 'column')) return undefined;
  const constants = (scope.constants ??= new Map<Expr, Evaluator['constant']>());
  if (!constants.has(expr)) constants.set(expr, compileNode(expr, [], scope).constant);
  return constants.get(expr);
}

export function positionOf(id: ColumnId, columns: readonly Column[]): number {
  for (let position = 0; position < columns.length; position++) if (columns[position].id === id) return position;
  throw new Error(`column ${id} is not among ${columns.map((column) => `${column.name}#${column.id}`).join(', ')}`);
}

function inKernelSizes(evaluate: Evaluator): Evaluator {
  return (batch, rows) => {
    const count = countOf(batch, rows);
    if (count <= KERNEL_ROWS) return evaluate(batch, rows);
    const pieces: Vector[] = [];
    for (let start = 0; start < count; start += KERNEL_ROWS) {
      const end = Math.min(start + KERNEL_ROWS, count);
      pieces.push(rows ? evaluate(batch, rows.subarray(start, end)) : evaluate(sliceBatch(batch, start, end), null));
    }
    return concatVectors(pieces);
  };
}

function compileNode(expr: Expr, columns: readonly Column[], scope: Scope, fuses = false): Evaluator {
  switch (expr.kind) {
    case 'column': {
      const position = positionOf(expr.id, columns);
      return (batch, rows) => (rows ? gatherVector(batch.columns[position], rows) : batch.columns[position]);
    }
    case 'constant':
      return constantEvaluator(expr.value, expr.type);
    case 'parameter': {
      const failure = scope.failures.get(expr.index);
      if (!failure) return constantEvaluator(scope.parameters[expr.index], expr.type);
      return (batch, rows) => {
        if (countOf(batch, rows) > 0) throw failure;
        return constantVector(null, expr.type, 0);
      };
    }
    default: {
      const fused = fuses && compileFused(expr, columns, scope);
      if (fused) return fused;
      const args = expr.args.map((arg) => compileNode(arg, columns, scope, fuses));
      const evaluate = compileBranch(expr, args, scope);
      const volatile = expr.kind === 'call' && functionByKey(expr.fn).volatility === 'volatile';
      return !volatile && args.every((arg) => arg.constant) ? folded(evaluate, expr.type) : evaluate;
    }
  }
}

function compileFused(expr: Expr, columns: readonly Column[], scope: Scope): Evaluator | undefined {
  const constant = constantOf(expr, scope);
  if (constant) return constantEvaluator(constant.value, expr.type);
  const compile = (part: Expr): Evaluator => compileNode(part, columns, scope, true);
  const numbered = numberedCase(expr, scope);
  if (numbered) {
    const [choose, spread] = [compile(numbered.choice), spreader(vectorOf(numbered.results, expr.type))];
    return (batch, rows) => spread((choose(batch, rows) as FixedVector<Int32Array>).values);
  }
  return fuse(expr, {
    context: scope.functions,
    constantOf: (part) => constantOf(part, scope),
    positionOf: (id) => positionOf(id, columns),
    compile,
  });
}

/** A CASE whose results are constants that cannot be fused, such as texts, is one that gives their numbers. */
function numberedCase(expr: Expr, scope: Scope): { choice: Expr; results: Value[] } | undefined {
  if (expr.kind !== 'case' || isFusable(expr.type)) return undefined;
  const results: (Value | undefined)[] = [];
  const args = expr.args.map((arg, at): Expr => {
    if (at % 2 === 0 && at + 1 < expr.args.length) return arg;
    return { kind: 'constant', type: T.int4, value: results.push(constantOf(arg, scope)?.value) - 1 };
  });
  return results.includes(undefined)
    ? undefined
    : { choice: { ...expr, type: T.int4, args }, results: results as Value[] };
}

/** An expression that fails stays as it is, so that the error is raised only if a row reaches it. */
function folded(evaluate: Evaluator, type: SqlType): Evaluator {
  try {
    return constantEvaluator(readerOf(evaluate(ONE_EMPTY_ROW, null), type)(0), type);
  } catch (error) {
    if (error instanceof SqlError) return evaluate;
    throw error;
  }
}

function compileBranch(
  expr: Extract<Expr, { args: unknown }>,
  args: readonly Evaluator[],
  { functions }: Scope,
): Evaluator {
  switch (expr.kind) {
    case 'call':
      return compileCall(expr, args, functions);
    case 'cast':
      return compileCast(expr, args[0], functions);
    case 'compare':
      return compileCompare(expr, args[0], args[1]);
    case 'quantified':
      return compileQuantified(expr, args[0], args[1], functions);
    case 'and':
    case 'or':
      return compileJunction(args, expr.kind === 'or' ? 1 : 0);
    case 'not':
      return (batch, rows) => {
        const { values, nulls } = args[0](batch, rows) as FixedVector<Uint8Array>;
        const opposites = new Uint8Array(values.length);
        for (let row = 0; row < values.length; row++) opposites[row] = values[row] ^ 1;
        return fixedVector(opposites, nulls);
      };
    case 'isNull':
      return (batch, rows) => fixedVector(args[0](batch, rows).nulls ?? new Uint8Array(countOf(batch, rows)));
    case 'case':
      return compileCase(args, expr.type);
    case 'coalesce':
      return compileCoalesce(args, expr.type);
    case 'subquery':
      throw new Error('a subquery reached the executor');
    default: {
      const argTypes = expr.args.map((arg) => arg.type);
      const body = constructorBody(expr);
      return lift({ key: expr.kind, body, argTypes, type: expr.type, strict: false, volatile: false }, args);
    }
  }
}
