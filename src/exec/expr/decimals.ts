/**
 * Arithmetic on flat numerics. Each operation declines a batch whose results would not be exact in doubles, or that
 * has an error in it, and the scalar body then computes that batch.
 */
import type { Rounding } from '../../functions/definition.ts';
import { POWERS_OF_TEN } from '../../types/decimal.ts';
import {
  decimalVector,
  exactDecimals,
  MAX_FLAT_SCALE,
  multiplied,
  shownScales,
  type DecimalVector,
} from '../../types/decimal-vector.ts';
import { eitherNull } from './evaluator.ts';

/** An operand of one row stands for a constant, which is read for every row of the other. */
export type DecimalOperation = (left: DecimalVector, right: DecimalVector) => DecimalVector | undefined;

const { MAX_SAFE_INTEGER } = Number;

/** Masks a row number, so that a constant's only row is always the one that is read. */
function maskOf({ length }: DecimalVector): number {
  return length === 1 ? 0 : -1;
}

function rowsOf(left: DecimalVector, right: DecimalVector): number {
  return left.length === 1 ? right.length : left.length;
}

/** Two operands on one scale, which they reach when they are multiplied by their factors. */
interface Alignment {
  readonly scale: number;
  readonly leftFactor: number;
  readonly rightFactor: number;
  readonly leftBound: number;
  readonly rightBound: number;
}

function alignmentOf(left: DecimalVector, right: DecimalVector): Alignment | undefined {
  const scale = Math.max(left.scale, right.scale);
  const [leftFactor, rightFactor] = [POWERS_OF_TEN[scale - left.scale], POWERS_OF_TEN[scale - right.scale]];
  const [leftBound, rightBound] = [left.bound * leftFactor, right.bound * rightFactor];
  const fits = Math.max(leftBound, rightBound) <= MAX_SAFE_INTEGER;
  return fits ? { scale, leftFactor, rightFactor, leftBound, rightBound } : undefined;
}

function combinedShown(left: DecimalVector, right: DecimalVector, combine: 'greater' | 'sum'): Uint8Array | null {
  const covers = (a: DecimalVector, b: DecimalVector): boolean => !a.shown && a.scale >= b.scale;
  if ((!left.shown && !right.shown) || (combine === 'greater' && (covers(left, right) || covers(right, left))))
    return null;
  const [a, b, aMask, bMask] = [shownScales(left), shownScales(right), maskOf(left), maskOf(right)];
  const shown = new Uint8Array(rowsOf(left, right));
  for (let row = 0; row < shown.length; row++)
    shown[row] = combine === 'sum' ? a[row & aMask] + b[row & bMask] : Math.max(a[row & aMask], b[row & bMask]);
  return shown;
}

function weightedSums(
  left: DecimalVector,
  leftWeight: number,
  right: DecimalVector,
  rightWeight: number,
): Float64Array {
  const [a, b, aMask, bMask] = [left.values, right.values, maskOf(left), maskOf(right)];
  const sums = new Float64Array(rowsOf(left, right));
  for (let row = 0; row < sums.length; row++) sums[row] = a[row & aMask] * leftWeight + b[row & bMask] * rightWeight;
  return sums;
}

function addition(sign: 1 | -1): DecimalOperation {
  return (left, right) => {
    const aligned = alignmentOf(left, right);
    if (!aligned) return undefined;
    const sums = weightedSums(left, aligned.leftFactor, right, sign * aligned.rightFactor);
    const [bound, nulls] = [aligned.leftBound + aligned.rightBound, eitherNull(left.nulls, right.nulls)];
    return exactDecimals(sums, aligned.scale, bound, nulls, combinedShown(left, right, 'greater'));
  };
}

const multiply: DecimalOperation = (left, right) => {
  const [a, b, aMask, bMask] = [left.values, right.values, maskOf(left), maskOf(right)];
  const products = new Float64Array(rowsOf(left, right));
  for (let row = 0; row < products.length; row++) products[row] = a[row & aMask] * b[row & bMask];
  const [nulls, shown] = [eitherNull(left.nulls, right.nulls), combinedShown(left, right, 'sum')];
  return exactDecimals(products, left.scale + right.scale, left.bound * right.bound, nulls, shown);
};

/** Numbers with the same sign as the exact differences, or undefined. */
export function differencesOf(left: DecimalVector, right: DecimalVector): Float64Array | undefined {
  const aligned = alignmentOf(left, right);
  return aligned && weightedSums(left, aligned.leftFactor, right, -aligned.rightFactor);
}

/** The double nearest to a quotient of safe integers never reaches the next whole number, so its floor is exact. */
function wholeQuotient(dividend: number, divisor: number, rounding: Rounding): number {
  const quotient = dividend / divisor;
  if (rounding === 'floor') return Math.floor(quotient);
  if (rounding === 'ceil') return Math.ceil(quotient);
  const whole = Math.trunc(quotient);
  const isHalfOrMore = 2 * Math.abs(dividend - whole * divisor) >= Math.abs(divisor);
  return rounding === 'round' && isHalfOrMore ? whole + Math.sign(quotient) : whole;
}

const modulo: DecimalOperation = (left, right) => {
  const aligned = alignmentOf(left, right);
  if (!aligned) return undefined;
  const { scale, leftFactor, rightFactor, rightBound } = aligned;
  const [a, b, aMask, bMask] = [left.values, right.values, maskOf(left), maskOf(right)];
  const [rests, nulls] = [new Float64Array(rowsOf(left, right)), eitherNull(left.nulls, right.nulls)];
  for (let row = 0; row < rests.length; row++) {
    const dividend = a[row & aMask] * leftFactor;
    const divisor = b[row & bMask] * rightFactor;
    if (divisor !== 0) rests[row] = dividend - Math.trunc(dividend / divisor) * divisor;
    else if (!nulls?.[row]) return undefined;
  }
  return decimalVector(rests, scale, rightBound, nulls, combinedShown(left, right, 'greater'));
};

export const DECIMAL_OPERATIONS: Readonly<Partial<Record<string, DecimalOperation>>> = {
  add: addition(1),
  subtract: addition(-1),
  multiply,
  modulo,
};

export function negateDecimals(vector: DecimalVector): DecimalVector {
  return { ...vector, values: multiplied(vector.values, -1) };
}

export function absDecimals(vector: DecimalVector): DecimalVector {
  const [{ values }, magnitudes] = [vector, new Float64Array(vector.length)];
  for (let row = 0; row < values.length; row++) magnitudes[row] = Math.abs(values[row]);
  return { ...vector, values: magnitudes };
}

/** Every row of the result shows `places` decimals. */
export function roundDecimals(vector: DecimalVector, rounding: Rounding, places: number): DecimalVector | undefined {
  const { values, scale, bound, nulls } = vector;
  if (places < 0 || places > MAX_FLAT_SCALE) return undefined;
  const factor = POWERS_OF_TEN[Math.abs(places - scale)];
  if (places >= scale) return exactDecimals(multiplied(values, factor), places, bound * factor, nulls);
  const rounded = new Float64Array(values.length);
  for (let row = 0; row < values.length; row++) rounded[row] = wholeQuotient(values[row], factor, rounding);
  return decimalVector(rounded, places, Math.ceil(bound / factor), nulls);
}

/**
 * Rounds `left / right` without working out the quotient's 17 or more digits, which would not fit a double.
 *
 * PostgreSQL rounds twice: to those digits, and then to `places`. The first rounding can change the result only if it
 * moves the quotient onto a boundary of the second, a multiple of half a unit. A quotient a / b that is not on one is at
 * least 1 / 2b units from it, and the first rounding moves it by at most a / 2b × 10^-16, which is less for a safe integer a.
 */
export function roundQuotients(
  left: DecimalVector,
  right: DecimalVector,
  rounding: Rounding,
  places: number,
): DecimalVector | undefined {
  const shift = places + right.scale - left.scale;
  if (places < 0 || Math.abs(shift) > MAX_FLAT_SCALE) return undefined;
  const [leftFactor, rightFactor] = [POWERS_OF_TEN[Math.max(shift, 0)], POWERS_OF_TEN[Math.max(-shift, 0)]];
  const [a, b, aMask, bMask] = [left.values, right.values, maskOf(left), maskOf(right)];
  const [rounded, nulls] = [new Float64Array(rowsOf(left, right)), eitherNull(left.nulls, right.nulls)];
  if (Math.max(left.bound * leftFactor, right.bound * rightFactor) > MAX_SAFE_INTEGER) return undefined;
  for (let row = 0; row < rounded.length; row++) {
    if (nulls !== null && nulls[row]) continue;
    const dividend = a[row & aMask] * leftFactor;
    const divisor = b[row & bMask] * rightFactor;
    if (divisor === 0) return undefined;
    rounded[row] = wholeQuotient(dividend, divisor, rounding);
  }
  return exactDecimals(rounded, places, Infinity, nulls);
}
