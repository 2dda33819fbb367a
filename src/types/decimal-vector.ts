/**
 * The flat form of a numeric column: each value times a power of ten that all the rows share.
 *
 * The scaled values are held in doubles, which count exactly up to 2^53. Loops over them need no BigInt, and the
 * kernels for floats filter, gather and reduce them as they are. A batch with a longer or a special value is boxed.
 */
import { powerOfTen, POWERS_OF_TEN } from './decimal.ts';
import type { Decimal } from './value.ts';

/** Row i is `values[i] × 10^-scale`. */
export interface DecimalVector {
  readonly kind: 'decimal';
  readonly length: number;
  readonly nulls: Uint8Array | null;
  /** These are whole numbers, in the slots of NULLs too. A zero may have either sign. */
  readonly values: Float64Array;
  readonly scale: number;
  /** How many decimals each row shows, which tells 1.5 from 1.50. It is null when every row shows `scale`. */
  readonly shown: Uint8Array | null;
  /** No slot has a greater magnitude, and this is a safe integer. It lets arithmetic rule out overflow for a batch. */
  readonly bound: number;
}

export const MAX_FLAT_SCALE = POWERS_OF_TEN.length - 1;

export function decimalVector(
  values: Float64Array,
  scale: number,
  bound: number,
  nulls: Uint8Array | null = null,
  shown: Uint8Array | null = null,
): DecimalVector {
  return { kind: 'decimal', length: values.length, nulls, values, scale, shown, bound };
}

/** The greatest magnitude among the values, or NaN if one of them is. */
export function greatestMagnitude(values: Float64Array): number {
  let greatest = 0;
  for (let row = 0; row < values.length; row++) {
    const magnitude = Math.abs(values[row]);
    if (!(magnitude <= greatest)) greatest = magnitude;
    if (magnitude !== magnitude) break;
  }
  return greatest;
}

/**
 * The vector of whole numbers that were computed in doubles, or undefined if one of them may have been rounded.
 * `bound` is an estimate from above. The values are looked at only when it is too high to settle the matter.
 */
export function exactDecimals(
  values: Float64Array,
  scale: number,
  bound: number,
  nulls: Uint8Array | null,
  shown: Uint8Array | null = null,
): DecimalVector | undefined {
  const greatest = bound <= Number.MAX_SAFE_INTEGER ? bound : greatestMagnitude(values);
  const isExact = greatest <= Number.MAX_SAFE_INTEGER && scale <= MAX_FLAT_SCALE;
  return isExact ? decimalVector(values, scale, greatest, nulls, shown) : undefined;
}

/** Brings rows that each have a scale of their own to the greatest of them. It overwrites `digits`. */
export function fromOwnScales(
  digits: Float64Array,
  scales: Uint8Array,
  nulls: Uint8Array | null,
): DecimalVector | undefined {
  let least = 255;
  let most = 0;
  for (let row = 0; row < scales.length; row++) {
    if (nulls !== null && nulls[row]) continue;
    if (scales[row] < least) least = scales[row];
    if (scales[row] > most) most = scales[row];
  }
  if (most > MAX_FLAT_SCALE) return undefined;
  if (least >= most) return exactDecimals(digits, most, Infinity, nulls);
  for (let row = 0; row < scales.length; row++) digits[row] *= POWERS_OF_TEN[most - Math.min(scales[row], most)];
  return exactDecimals(digits, most, Infinity, nulls, scales);
}

/** Undefined unless every value fits the flat form. */
export function flattenDecimals(decimals: readonly (Decimal | null)[]): DecimalVector | undefined {
  const digits = new Float64Array(decimals.length);
  const scales = new Uint8Array(decimals.length);
  let nulls: Uint8Array | null = null;
  for (let row = 0; row < decimals.length; row++) {
    const decimal = decimals[row];
    if (decimal === null) {
      (nulls ??= new Uint8Array(decimals.length))[row] = 1;
      continue;
    }
    if (decimal.special || decimal.scale > MAX_FLAT_SCALE) return undefined;
    if (!Number.isSafeInteger((digits[row] = Number(decimal.digits)))) return undefined;
    scales[row] = decimal.scale;
  }
  return fromOwnScales(digits, scales, nulls);
}

/** The value of a row that is not NULL. */
export function decimalAt({ values, scale, shown }: DecimalVector, row: number): Decimal {
  if (shown === null || shown[row] >= scale) return { digits: BigInt(values[row]), scale };
  return { digits: BigInt(values[row]) / powerOfTen(scale - shown[row]), scale: shown[row] };
}

export function shownScales({ shown, scale, length }: DecimalVector): Uint8Array {
  return shown ?? new Uint8Array(length).fill(scale);
}

export function multiplied(values: Float64Array, factor: number): Float64Array {
  if (factor === 1) return values;
  const products = new Float64Array(values.length);
  for (let row = 0; row < values.length; row++) products[row] = values[row] * factor;
  return products;
}

/** The same numbers, held at a scale that is no smaller. Undefined if they do not fit. */
export function heldAtScale(vector: DecimalVector, scale: number): DecimalVector | undefined {
  if (scale === vector.scale) return vector;
  const { values, bound, nulls } = vector;
  const factor = POWERS_OF_TEN[scale - vector.scale];
  const shown = nulls?.includes(0) === false || values.length === 0 ? null : shownScales(vector);
  return exactDecimals(multiplied(values, factor), scale, bound * factor, nulls, shown);
}

/** The vectors at one scale, or undefined if they do not all fit at any. */
export function onOneScale(vectors: readonly DecimalVector[]): DecimalVector[] | undefined {
  const scale = vectors.reduce((most, vector) => Math.max(most, vector.scale), 0);
  const held = vectors.map((vector) => heldAtScale(vector, scale));
  return held.includes(undefined) ? undefined : (held as DecimalVector[]);
}

/** Makes one vector of several on one scale, with `join` doing the same to their arrays. */
export function joinDecimals(
  vectors: readonly DecimalVector[],
  nulls: Uint8Array | null,
  join: <Values extends Float64Array | Uint8Array>(arrays: Values[]) => Values,
): DecimalVector {
  const bound = vectors.reduce((most, vector) => Math.max(most, vector.bound), 0);
  const shown = vectors.some((vector) => vector.shown) ? join(vectors.map(shownScales)) : null;
  return decimalVector(join(vectors.map(({ values }) => values)), vectors[0].scale, bound, nulls, shown);
}

/** Some of the vector's rows, which `pick` takes from each of its arrays. */
export function pickDecimals(
  { values, scale, bound, shown }: DecimalVector,
  nulls: Uint8Array | null,
  pick: <Values extends Float64Array | Uint8Array>(array: Values) => Values,
): DecimalVector {
  return decimalVector(pick(values), scale, bound, nulls, shown && pick(shown));
}
