import { comparatorOf, compareDecimals, compareNumbers } from '../../types/compare.ts';
import { decimalFromInteger, divideWhole, multiplyDecimals, subtractDecimals } from '../../types/decimal.ts';
import { SqlError } from '../../types/errors.ts';
import { checkedInt4 } from '../../types/scalars/integers.ts';
import type { Decimal, SqlArray, Value } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';

interface Scale<X> {
  /** The value as a float if it is NaN or infinite, and otherwise any finite one. */
  limit(x: X): number;
  compare(a: X, b: X): number;
  /** How many whole buckets lie between `from` and x. */
  bucketsBefore(x: X, from: X, to: X, count: number): number;
}

function invalid(message: string): SqlError {
  return new SqlError('2201G', message);
}

function bucketOn<X>({ limit, compare, bucketsBefore }: Scale<X>): (x: X, from: X, to: X, count: number) => number {
  return (x, from, to, count) => {
    if (count <= 0) throw invalid('count must be greater than zero');
    if ([x, from, to].map(limit).includes(NaN)) throw invalid('operand, lower bound, and upper bound cannot be NaN');
    if (!Number.isFinite(limit(from)) || !Number.isFinite(limit(to)))
      throw invalid('lower and upper bounds must be finite');
    const direction = compare(to, from);
    if (direction === 0) throw invalid('lower bound cannot equal upper bound');
    if (compare(x, from) * direction < 0) return 0;
    return checkedInt4(1 + (compare(x, to) * direction >= 0 ? count : bucketsBefore(x, from, to, count)));
  };
}

export const floatBucket = bucketOn<number>({
  limit: Number,
  compare: compareNumbers,
  bucketsBefore(x, from, to, count) {
    const [scaled, width] = [count * (x - from), to - from];
    // Halves are taken only where the plain formula overflows, because they round differently.
    const overflows = !Number.isFinite(scaled) || !Number.isFinite(width);
    const position = overflows ? count * ((x / 2 - from / 2) / (to / 2 - from / 2)) : scaled / width;
    return Math.floor(overflows ? Math.min(position, count - 1) : position);
  },
});

const numericBucket = bucketOn<Decimal>({
  limit: (x) => Number(x.special ?? 0),
  compare: compareDecimals,
  bucketsBefore(x, from, to, count) {
    const scaled = multiplyDecimals(subtractDecimals(x, from), decimalFromInteger(count));
    return Number(divideWhole(scaled, subtractDecimals(to, from)).digits);
  },
});

const EQUAL_WIDTHS = {
  name: 'width_bucket',
  returns: 'int4',
  doc: 'Which of so many equal buckets between two bounds holds the number; 0 before them, and one more after.',
} as const;

export const widthBucketFunctions: readonly ScalarFunction[] = [
  defineScalar({ ...EQUAL_WIDTHS, args: ['float8', 'float8', 'float8', 'int4'], body: floatBucket }),
  defineScalar({ ...EQUAL_WIDTHS, args: ['numeric', 'numeric', 'numeric', 'int4'], body: numericBucket }),
  defineScalar({
    name: 'width_bucket',
    args: ['anycompatible', 'anycompatiblearray'],
    returns: 'int4',
    doc: 'How many of the sorted thresholds the value has reached.',
    bind({ argTypes }) {
      const compare = comparatorOf(argTypes[0]);
      return (x: Value, { items, lengths }: SqlArray) => {
        if (lengths.length > 1) throw new SqlError('2202E', 'thresholds must be one-dimensional array');
        if (items.includes(null)) throw new SqlError('22004', 'thresholds array must not contain NULLs');
        let low = 0;
        for (let high = items.length; low < high;) {
          const middle = (low + high) >>> 1;
          if (compare(x, items[middle]) < 0) high = middle;
          else low = middle + 1;
        }
        return low;
      };
    },
  }),
];
