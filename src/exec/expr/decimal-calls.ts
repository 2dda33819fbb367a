/** Chooses the operation on flat numerics that stands in for a call's scalar body. */
import type { Rounding, ScalarKernel } from '../../functions/definition.ts';
import { flattenDecimals, type DecimalVector } from '../../types/decimal-vector.ts';
import type { Decimal } from '../../types/value.ts';
import type { Vector } from '../../types/vector.ts';
import { absDecimals, DECIMAL_OPERATIONS, negateDecimals, roundDecimals, roundQuotients } from './decimals.ts';
import type { Evaluator } from './evaluator.ts';
import { lift, type ScalarCall, type Shortcut } from './lift.ts';

const ROUNDINGS: readonly ScalarKernel[] = ['ceil', 'floor', 'round', 'trunc'];

export function isRounding(kernel: ScalarKernel | undefined): kernel is Rounding {
  return kernel !== undefined && ROUNDINGS.includes(kernel);
}

/** Makes a function of the arguments that vary out of one of two flat operands, either of which may be constant. */
export function onFlatOperands<Result>(
  operands: readonly Evaluator[],
  compute: (left: DecimalVector, right: DecimalVector) => Result | undefined,
): (vectors: readonly Vector[]) => Result | undefined {
  const flats = operands.map(({ constant }) => constant?.value && flattenDecimals([constant.value as Decimal]));
  return (vectors) => {
    const left = operands[0].constant ? flats[0] : vectors[0];
    const right = operands[1].constant ? flats[1] : vectors[vectors.length - 1];
    return left && right && left.kind === 'decimal' && right.kind === 'decimal' ? compute(left, right) : undefined;
  };
}

function onFlat(compute: (vector: DecimalVector) => Vector | undefined): Shortcut {
  return ([vector]) => (vector.kind === 'decimal' ? compute(vector) : undefined);
}

/** The decimals that a call of a rounding function keeps, if they are the same for all rows. */
export function placesOf(args: readonly Evaluator[]): number | undefined {
  return args.length === 1 ? 0 : ((args[1].constant?.value as number | null | undefined) ?? undefined);
}

export function decimalKernel(kernel: ScalarKernel, args: readonly Evaluator[]): Shortcut | undefined {
  if (kernel === 'negate') return onFlat(negateDecimals);
  if (kernel === 'abs') return onFlat(absDecimals);
  if (isRounding(kernel)) {
    const places = placesOf(args);
    return places === undefined ? undefined : onFlat((vector) => roundDecimals(vector, kernel, places));
  }
  const operation = DECIMAL_OPERATIONS[kernel];
  return operation && onFlatOperands(args, operation);
}

/** For a numeric division. */
export function roundedDivision(call: ScalarCall, args: readonly Evaluator[]): Evaluator['rounded'] {
  return (rounding, places) =>
    lift(
      call,
      args,
      onFlatOperands(args, (left, right) => roundQuotients(left, right, rounding, places)),
    );
}
