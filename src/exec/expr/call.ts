/** Function calls. */
import type { FunctionContext } from '../../functions/context.ts';
import { bodyOf, type Arithmetic, type ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Call } from '../../planner/expr.ts';
import { bucketTimes, combineLongs } from '../../runtime/kernels.ts';
import { layoutOf, sameType, T } from '../../types/sql-type.ts';
import { fixedVector, type FixedVector } from '../../types/vector.ts';
import { decimalKernel, isRounding, placesOf, roundedDivision } from './decimal-calls.ts';
import { eitherNull, withConstants, type Evaluator } from './evaluator.ts';
import { lift, type Shortcut } from './lift.ts';
import { appendKernel, caseKernel } from './text-edits.ts';
import { lengthKernel, patternKernel } from './text.ts';
import { oncePerSpan } from './time-spans.ts';
import { epochKernel, secondsBetween, shiftKernel } from './times.ts';

export function compileCall(call: Call, args: readonly Evaluator[], context: FunctionContext): Evaluator {
  const definition = functionByKey<ScalarFunction>(call.fn);
  const argTypes = call.args.map((arg) => arg.type);
  const body = bodyOf(definition, { argTypes, returnType: call.type, context });
  const volatile = definition.volatility === 'volatile';
  const scalar = { key: call.fn, body, argTypes, type: call.type, strict: definition.strict !== false, volatile };
  const { kernel } = definition;
  const seconds = args[1]?.seconds;
  if (
    seconds &&
    call.type.name === 'numeric' &&
    args[0].constant?.value &&
    definition.isEpoch?.([args[0].constant.value])
  )
    return seconds;
  const places = isRounding(kernel) ? placesOf(args) : undefined;
  const rounded = isRounding(kernel) && places !== undefined && args[0].rounded?.(kernel, places);
  const evaluate = lift(scalar, rounded ? args.with(0, rounded) : args, kernelOf(definition, call, args, context));
  if (kernel === 'divide' && call.type.name === 'numeric') evaluate.rounded = roundedDivision(scalar, args);
  if (kernel === 'elapsed') evaluate.seconds = secondsBetween(scalar, args);
  return evaluate;
}

function kernelOf(
  definition: ScalarFunction,
  call: Call,
  args: readonly Evaluator[],
  context: FunctionContext,
): Shortcut | undefined {
  const { kernel } = definition;
  if (args.every((arg) => arg.constant) || kernel === 'elapsed') return undefined;
  if (kernel === 'characters' || kernel === 'octets') return lengthKernel(kernel);
  if (kernel === 'lower' || kernel === 'upper') return caseKernel(kernel);
  if (kernel === 'append') return appendKernel(args);
  if (!kernel || kernel === 'bucket')
    return (kernel && bucketKernel(definition, call, args, context)) ?? hintedKernel(definition, call, args, context);
  if (call.type.name === 'numeric') return decimalKernel(kernel, args);
  return call.args.every((arg) => arg.type.name === 'int8') ? longKernel(kernel as Arithmetic, args) : undefined;
}

/** The scalar bodies for int8 work on BigInts. */
function longKernel(operation: Arithmetic, args: readonly Evaluator[]): Shortcut {
  return (vectors) => {
    const [left, right] = withConstants(args, vectors, T.int8) as FixedVector<BigInt64Array>[];
    const values = combineLongs(operation, left.values, right.values);
    return values && fixedVector(values, eitherNull(left.nulls, right.nulls));
  };
}

/** From what a definition says about a call in which one argument varies. */
function hintedKernel(
  { sieve, steadyOn, shift, isEpoch }: ScalarFunction,
  call: Call,
  args: readonly Evaluator[],
  context: FunctionContext,
): Shortcut | undefined {
  const constants = args.map((arg) => arg.constant?.value);
  const varying = constants.indexOf(undefined);
  if (varying !== constants.lastIndexOf(undefined) || constants.includes(null)) return undefined;
  const pattern = varying === 0 ? sieve?.(constants[1] as string) : undefined;
  if (pattern) return patternKernel(pattern);
  if (!call.args[varying].type.name.startsWith('timestamp')) return undefined;
  if (isEpoch?.(constants)) return epochKernel(call.type);
  const [span, micros] = [steadyOn?.(constants, context), shift?.(constants, context)];
  return span ? oncePerSpan(span) : micros === undefined ? undefined : shiftKernel(micros);
}

function bucketKernel(
  definition: ScalarFunction,
  call: Call,
  args: readonly Evaluator[],
  context: FunctionContext,
): Shortcut | undefined {
  const varying = args.filter((arg) => !arg.constant);
  if (varying.length !== 1 || layoutOf(call.type) !== 'i64' || args.some((arg) => arg.constant?.value === null))
    return undefined;
  const position = args.indexOf(varying[0]);
  if (!sameType(call.args[position].type, call.type) || (definition.monotoneIn ?? 1) !== position) return undefined;
  const grid = definition.grid?.(
    args.map((arg) => arg.constant?.value),
    context,
  );
  if (!grid) return undefined;
  return ([times]) => {
    const buckets = bucketTimes((times as FixedVector<BigInt64Array>).values, grid.width, grid.origin);
    return buckets && fixedVector(buckets, times.nulls);
  };
}
