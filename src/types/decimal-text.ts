/** Reads and prints flat numerics as bytes, with no string or BigInt for a row. */
import { parseDecimal, POWERS_OF_TEN, digitCount } from './decimal.ts';
import { fromOwnScales, MAX_FLAT_SCALE, type DecimalVector } from './decimal-vector.ts';
import { numericShape } from './modifiers.ts';
import { T, type SqlType } from './sql-type.ts';
import type { Decimal } from './value.ts';
import { asBuffer, boxedVector, bytesVector, type BytesVector, type Vector } from './vector.ts';

const [DASH, POINT, ZERO] = [0x2d, 0x2e, 0x30];
const BILLION = 1e9;

/** Fills a numeric vector row by row. */
export class DecimalBuilder {
  private readonly digits: Float64Array;
  private readonly scales: Uint8Array;
  /** The values that cannot be flat, by row. */
  private readonly others = new Map<number, Decimal>();
  /** The scale that the type's modifier gives every value, or -1. */
  private readonly fixedScale: number = -1;
  /** Scaled values below this fit the type and a double. */
  private readonly limit: number = Number.MAX_SAFE_INTEGER;

  constructor({ typmod }: SqlType, rows: number) {
    this.digits = new Float64Array(rows);
    this.scales = new Uint8Array(rows);
    if (typmod < 0) return;
    const { precision, scale } = numericShape(typmod);
    this.fixedScale = scale;
    this.limit = scale < 0 || scale > MAX_FLAT_SCALE ? 0 : Math.min(this.limit, POWERS_OF_TEN[precision] ?? Infinity);
  }

  /** Takes plain digits that need no rounding, and returns false for anything else, valid or not. */
  setText(row: number, bytes: Uint8Array, start: number, end: number): boolean {
    const first = bytes[start] === DASH ? start + 1 : start;
    let digits = 0;
    let scale = 0;
    for (let at = first; at < end; at++) {
      const digit = bytes[at] - ZERO;
      if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
      else if (bytes[at] === POINT && scale === 0 && at + 1 < end) scale = end - at - 1;
      else return false;
    }
    if (this.fixedScale >= 0) {
      if (scale > this.fixedScale || this.limit === 0) return false;
      digits *= POWERS_OF_TEN[this.fixedScale - scale];
      scale = this.fixedScale;
    }
    if (first >= end || !(digits < this.limit) || scale > MAX_FLAT_SCALE) return false;
    this.digits[row] = first > start ? -digits : digits;
    this.scales[row] = scale;
    return true;
  }

  set(row: number, value: Decimal): void {
    const digits = Number(value.digits);
    if (value.special || value.scale > MAX_FLAT_SCALE || !Number.isSafeInteger(digits)) {
      this.others.set(row, value);
    } else {
      this.digits[row] = digits;
      this.scales[row] = value.scale;
    }
  }

  finish(nulls: Uint8Array | null): Vector {
    const { digits, scales, others } = this;
    const flat = others.size === 0 && fromOwnScales(digits.slice(), scales, nulls);
    if (flat) return flat;
    const valueAt = (scaled: number, row: number): Decimal | null =>
      nulls?.[row] ? null : (others.get(row) ?? { digits: BigInt(scaled), scale: scales[row] });
    return boxedVector(Array.from(digits, valueAt), nulls);
  }
}

export function parseDecimals({ offsets, data, nulls, length }: BytesVector): Vector {
  const [builder, bytes] = [new DecimalBuilder(T.numeric, length), asBuffer(data)];
  for (let row = 0; row < length; row++) {
    if (nulls?.[row] || builder.setText(row, bytes, offsets[row], offsets[row + 1])) continue;
    builder.set(row, parseDecimal(bytes.toString('latin1', offsets[row], offsets[row + 1])));
  }
  return builder.finish(nulls);
}

/** The text form of each row. A NULL gets some text too. */
export function formatDecimals({ values, scale, shown, nulls, bound, length }: DecimalVector): BytesVector {
  const offsets = new Int32Array(length + 1);
  const data = new Uint8Array(length * (Math.max(digitCount(bound), scale + 1) + 2));
  let end = 0;
  for (let row = 0; row < length; row++) {
    const decimals = shown === null ? scale : Math.min(shown[row], scale);
    const magnitude = Math.floor(Math.abs(values[row]) / POWERS_OF_TEN[scale - decimals]);
    const count = Math.max(digitCount(magnitude), decimals + 1);
    if (values[row] < 0) data[end++] = DASH;
    let at = (end += count + Number(decimals > 0));
    // Nine digits at a time stay within 32 bits, where division is cheap.
    const high = Math.floor(magnitude / BILLION) | 0;
    let low = (magnitude - high * BILLION) | 0;
    for (let place = 0; place < count; place++) {
      if (place === decimals && place > 0) data[--at] = POINT;
      if (place === 9) low = high;
      const rest = (low / 10) | 0;
      data[--at] = ZERO + low - 10 * rest;
      low = rest;
    }
    offsets[row + 1] = end;
  }
  return bytesVector(offsets, data.subarray(0, end), nulls);
}
