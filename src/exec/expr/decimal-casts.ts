/** Casts to and from flat numerics. Each declines what it cannot convert exactly as the scalar body would. */
import { roundDecimal, POWERS_OF_TEN } from '../../types/decimal.ts';
import { formatDecimals } from '../../types/decimal-text.ts';
import {
  decimalVector,
  exactDecimals,
  greatestMagnitude,
  MAX_FLAT_SCALE,
  type DecimalVector,
} from '../../types/decimal-vector.ts';
import { floatsToLongs, longsToFloats } from '../../types/longs.ts';
import { numericShape } from '../../types/modifiers.ts';
import { decimalFromFloat8 } from '../../types/scalars/floats.ts';
import { INTEGER_BITS, type SqlType } from '../../types/sql-type.ts';
import { fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { roundDecimals } from './decimals.ts';

type Conversion<From = Vector> = (vector: From) => Vector | undefined;

/** A cast from float8 keeps 15 significant digits. */
const KEPT_DIGITS = 15;

function isBelow({ bound, values }: DecimalVector, limit: number): boolean {
  return bound < limit || greatestMagnitude(values) < limit;
}

function fromIntegers({ values, nulls }: FixedVector): DecimalVector | undefined {
  const floats = values instanceof BigInt64Array ? longsToFloats(values) : new Float64Array(values);
  return exactDecimals(floats, 0, Infinity, nulls);
}

/**
 * Floats that are the nearest doubles to numbers of few decimals, as readings usually are. The cast gives those numbers
 * back, since they have no more digits than it keeps.
 */
function fromShortFloats({ values, nulls }: FixedVector<Float64Array>): DecimalVector | undefined {
  const [digits, shown] = [new Float64Array(values.length), new Uint8Array(values.length)];
  let scale = 0;
  for (let row = 0; row < values.length; row++) {
    if (nulls !== null && nulls[row]) continue;
    const value = values[row];
    let own = 0;
    while (Math.round(value * POWERS_OF_TEN[own]) / POWERS_OF_TEN[own] !== value)
      if (++own > KEPT_DIGITS) return undefined;
    if ((shown[row] = own) > scale) scale = own;
  }
  const unit = POWERS_OF_TEN[scale];
  for (let row = 0; row < values.length; row++)
    if (nulls === null || !nulls[row]) digits[row] = Math.round(values[row] * unit);
  const bound = greatestMagnitude(digits);
  return bound < POWERS_OF_TEN[KEPT_DIGITS]
    ? decimalVector(digits, scale, bound, nulls, scale > 0 ? shown : null)
    : undefined;
}

/**
 * Casts floats to numeric and rounds them to `places`. The cast itself rounds to 15 digits first, which matters only
 * to a value that lies very near a half, so only those rows take both steps.
 */
export function roundFloats(floats: Vector, places: number): DecimalVector | undefined {
  const { values, nulls } = floats as FixedVector<Float64Array>;
  if (places < 0 || places > MAX_FLAT_SCALE) return undefined;
  const [digits, unit] = [new Float64Array(values.length), POWERS_OF_TEN[places]];
  for (let row = 0; row < values.length; row++) {
    if (nulls !== null && nulls[row]) continue;
    const scaled = values[row] * unit;
    const size = Math.abs(scaled);
    if (!(size < POWERS_OF_TEN[KEPT_DIGITS - 2])) return undefined;
    const nearest = Math.round(scaled);
    const isClear = 0.5 - Math.abs(scaled - nearest) > size * 1e-14;
    digits[row] = isClear ? nearest : Number(roundDecimal(decimalFromFloat8(values[row]), places).digits);
  }
  return exactDecimals(digits, places, Infinity, nulls);
}

function toFloats({ values, scale, nulls }: DecimalVector): Vector {
  const [floats, unit] = [new Float64Array(values.length), POWERS_OF_TEN[scale]];
  // Adding zero turns a negative zero, which numeric does not have, into a plain one.
  for (let row = 0; row < values.length; row++) floats[row] = values[row] / unit + 0;
  return fixedVector(floats, nulls);
}

function toIntegers(vector: DecimalVector, bits: number): Vector | undefined {
  const whole = roundDecimals(vector, 'round', 0)!;
  if (bits === 64) return fixedVector(floatsToLongs(whole.values), whole.nulls);
  return isBelow(whole, 2 ** (bits - 1)) ? fixedVector(new Int32Array(whole.values), whole.nulls) : undefined;
}

/** Applies the modifier of numeric(p, s). */
function fitted(vector: DecimalVector, { typmod }: SqlType): Vector | undefined {
  if (typmod < 0) return vector;
  const { precision, scale } = numericShape(typmod);
  const rounded = roundDecimals(vector, 'round', scale);
  return rounded && isBelow(rounded, POWERS_OF_TEN[precision] ?? Infinity) ? rounded : undefined;
}

function fromDecimals(to: SqlType): Conversion<DecimalVector> | undefined {
  const bits = INTEGER_BITS[to.name];
  if (bits) return (vector) => toIntegers(vector, bits);
  if (to.name === 'numeric') return (vector) => fitted(vector, to);
  if (to.name === 'float8') return toFloats;
  return to.name === 'text' ? formatDecimals : undefined;
}

export function decimalCastOf(from: SqlType, to: SqlType): Conversion | undefined {
  if (from.name === 'numeric') {
    const convert = fromDecimals(to);
    return convert && ((vector) => (vector.kind === 'decimal' ? convert(vector) : undefined));
  }
  if (to.name !== 'numeric' || (from.name !== 'float8' && !INTEGER_BITS[from.name])) return undefined;
  const flatten = (vector: FixedVector<Float64Array>): DecimalVector | undefined => {
    if (from.name !== 'float8') return fromIntegers(vector);
    return to.typmod < 0 ? fromShortFloats(vector) : roundFloats(vector, numericShape(to.typmod).scale);
  };
  return (vector) => {
    const flat = flatten(vector as FixedVector<Float64Array>);
    return flat && fitted(flat, to);
  };
}
