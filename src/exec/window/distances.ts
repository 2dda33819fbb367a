/** The arithmetic of RANGE offsets, for each type of sort key. It is done in a type wide enough not to overflow. */
import type { FunctionContext } from '../../functions/context.ts';
import { compareDecimals, compareNumbers, intervalSpan } from '../../types/compare.ts';
import { dateToTimestamp } from '../../types/datetime/conversions.ts';
import { addToTimestamp, addToTimestamptz, negateInterval } from '../../types/datetime/interval.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import { addDecimals, DECIMAL_INFINITY, DECIMAL_MINUS_INFINITY, negateDecimal, signOf } from '../../types/decimal.ts';
import { SqlError } from '../../types/errors.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Decimal, Interval, Value } from '../../types/value.ts';

/** Given the current row's key, compares other keys with the bound. */
type Distance = (base: Value) => (value: Value) => number;

/**
 * The bound is the base plus `sign` times the offset. `outwards` is the sign of the infinity that stands for a bound
 * with no value.
 */
export function distanceOf(
  type: SqlType,
  offset: Value,
  sign: number,
  outwards: number,
  context: FunctionContext,
): Distance {
  switch (type.name) {
    case 'float4':
    case 'float8':
      return (base) => {
        const sum = (base as number) + sign * checked(offset as number, offset as number);
        const bound = Number.isNaN(sum) && !Number.isNaN(base) ? outwards * Infinity : sum;
        return (value) => compareNumbers(value as number, bound);
      };
    case 'numeric':
      return (base) => {
        const size = checked(offset as Decimal, signOf(offset as Decimal));
        const sum = addDecimals(base as Decimal, sign < 0 ? negateDecimal(size) : size);
        const endless = outwards < 0 ? DECIMAL_MINUS_INFINITY : DECIMAL_INFINITY;
        const bound = sum.special === 'NaN' && (base as Decimal).special !== 'NaN' ? endless : sum;
        return (value) => compareDecimals(value as Decimal, bound);
      };
    case 'time':
      return linear(BigInt as (value: Value) => bigint, (offset as Interval).micros, sign);
    case 'interval':
      return linear(intervalSpan as (value: Value) => bigint, intervalSpan(offset as Interval), sign);
    case 'date':
    case 'timestamp':
    case 'timestamptz':
      return byCalendar(type, offset as Interval, sign, context);
    default:
      return linear(BigInt as (value: Value) => bigint, BigInt(offset as number | bigint), sign);
  }
}

/** As in PostgreSQL, a bad offset fails only when a row's key is not NULL. */
function checked<Offset>(offset: Offset, size: number | bigint): Offset {
  if (size >= 0) return offset;
  throw new SqlError('22013', 'invalid preceding or following size in window function');
}

function linear(positionOf: (value: Value) => bigint, size: bigint, sign: number): Distance {
  const shift = sign < 0 ? -size : size;
  return (base) => {
    const bound = positionOf(base) + checked(shift, size);
    return (value) => compareNumbers(positionOf(value), bound);
  };
}

function byCalendar({ name }: SqlType, offset: Interval, sign: number, context: FunctionContext): Distance {
  const size = intervalSpan(offset);
  const shift = sign < 0 ? negateInterval(offset) : offset;
  const zone = name === 'timestamptz' ? sessionZone(context) : undefined;
  const timeOf = (value: Value): bigint => (name === 'date' ? dateToTimestamp(value as number) : (value as bigint));
  return (base) => {
    checked(offset, size);
    const bound = zone ? addToTimestamptz(timeOf(base), shift, zone) : addToTimestamp(timeOf(base), shift);
    return (value) => compareNumbers(timeOf(value), bound);
  };
}
