/** Conversions among the number types. Floats round halves to even, and numeric rounds them away from zero. */
import { decimalFromInteger, decimalToNumber, formatDecimal, roundDecimal } from '../../types/decimal.ts';
import { outOfRange, SqlError } from '../../types/errors.ts';
import {
  decimalFromFloat4,
  decimalFromFloat8,
  floatOverflow,
  floatUnderflow,
  isInfinite,
  parseFloat4,
  parseFloat8,
  roundHalfEven,
} from '../../types/scalars/floats.ts';
import { checkedInt2, checkedInt4, checkedInt8 } from '../../types/scalars/integers.ts';
import type { Decimal, Value } from '../../types/value.ts';

export type Conversion = (value: never) => Value;

/** A cast to a later type is implicit, and to an earlier one needs an assignment. */
export const NUMBER_TYPES = ['int2', 'int4', 'int8', 'numeric', 'float4', 'float8'] as const;

type NumberType = (typeof NUMBER_TYPES)[number];
type Conversions = Partial<Record<NumberType, Conversion>>;

function wholeOf(value: Decimal, typeName: string): bigint {
  if (!value.special) return roundDecimal(value).digits;
  throw new SqlError('0A000', `cannot convert ${value.special === 'NaN' ? 'NaN' : 'infinity'} to ${typeName}`);
}

function float8FromDecimal(value: Decimal): number {
  const nearest = decimalToNumber(value);
  const doubtful = isInfinite(nearest) || (nearest === 0 && value.digits !== 0n);
  return doubtful ? parseFloat8(formatDecimal(value)) : nearest;
}

function float4FromFloat8(value: number): number {
  const narrowed = Math.fround(value);
  if (isInfinite(narrowed) && !isInfinite(value)) throw floatOverflow();
  if (narrowed === 0 && value !== 0) throw floatUnderflow();
  return narrowed;
}

function int8FromFloat(value: number): bigint {
  if (!Number.isFinite(value)) throw outOfRange('bigint');
  return checkedInt8(BigInt(roundHalfEven(value)));
}

const fromNarrowInteger: Conversions = {
  int2: checkedInt2,
  int4: Number,
  int8: BigInt,
  numeric: decimalFromInteger,
  float4: Math.fround,
  float8: Number,
};

const floatToIntegers: Conversions = {
  int2: (value: number) => checkedInt2(roundHalfEven(value)),
  int4: (value: number) => checkedInt4(roundHalfEven(value)),
  int8: int8FromFloat,
};

export const NUMBER_CONVERSIONS: Record<NumberType, Conversions> = {
  int2: fromNarrowInteger,
  int4: fromNarrowInteger,
  int8: {
    int2: (value: bigint) => checkedInt2(Number(value)),
    int4: (value: bigint) => checkedInt4(Number(value)),
    numeric: decimalFromInteger,
    // A long one goes by way of its text, because rounding to a double first could round twice.
    float4: (value: bigint) =>
      Number.isSafeInteger(Number(value)) ? Math.fround(Number(value)) : parseFloat4(String(value)),
    float8: Number,
  },
  numeric: {
    int2: (value: Decimal) => checkedInt2(Number(wholeOf(value, 'smallint'))),
    int4: (value: Decimal) => checkedInt4(Number(wholeOf(value, 'integer'))),
    int8: (value: Decimal) => checkedInt8(wholeOf(value, 'bigint')),
    float4: (value: Decimal) => parseFloat4(formatDecimal(value)),
    float8: float8FromDecimal,
  },
  float4: { ...floatToIntegers, numeric: decimalFromFloat4, float8: Number },
  float8: { ...floatToIntegers, numeric: decimalFromFloat8, float4: float4FromFloat8 },
};
