/** States a comparison with a constant as a closed range, which is what the filter kernels test. */
import type { CompareOperator } from '../../planner/expr.ts';
import type { ValueRange } from '../../runtime/kernels.ts';
import { powerOfTen, roundTowards } from '../../types/decimal.ts';
import { layoutOf, type Layout, type SqlType } from '../../types/sql-type.ts';
import { INT64_MIN, type Decimal, type Value } from '../../types/value.ts';
import type { Vector } from '../../types/vector.ts';

const float = new Float64Array(1);
const floatBits = new BigInt64Array(float.buffer);

function previousFloat(value: number): number {
  if (value === 0) return -Number.MIN_VALUE;
  float[0] = value;
  floatBits[0] += value > 0 ? -1n : 1n;
  return float[0];
}

type Bounds = Omit<ValueRange, 'outside'>;

/** The values below, at and up to the constant. NaN, which is above all numbers, is in none of them. */
function boundsAround(value: number | bigint, layout: Layout): { below: Bounds; at: Bounds; upTo: Bounds } {
  const least = layout === 'i64' ? INT64_MIN : layout === 'i32' ? -(2 ** 31) : -Infinity;
  const nothing = layout === 'i64' ? { low: 1n, high: 0n } : { low: 1, high: 0 };
  const previous = typeof value === 'bigint' ? value - 1n : layout === 'i32' ? value - 1 : previousFloat(value);
  return {
    below: value === least ? nothing : { low: least, high: previous },
    at: { low: value, high: value },
    upTo: { low: least, high: value },
  };
}

/** Undefined when the kernels cannot test `column operator value`. */
export function rangeOf(operator: CompareOperator, value: Value, layout: Layout): ValueRange | undefined {
  if ((typeof value !== 'number' && typeof value !== 'bigint') || Number.isNaN(value)) return undefined;
  const { below, at, upTo } = boundsAround(value, layout);
  switch (operator) {
    case '<':
    case '>=':
      return { ...below, outside: operator === '>=' };
    case '<=':
    case '>':
      return { ...upTo, outside: operator === '>' };
    case '=':
    case '<>':
      return { ...at, outside: operator === '<>' };
    default:
      return undefined;
  }
}

/** A number that compares with every safe integer as `value × 10^scale` does. */
function scaledStandIn(value: Decimal, scale: number): number {
  const scaled = { digits: value.digits * powerOfTen(scale), scale: value.scale };
  const [below, above] = [roundTowards(scaled, -1).digits, roundTowards(scaled, 1).digits];
  return below === above ? Number(below) : Math.abs(Number(below)) < 2 ** 52 ? Number(below) + 0.5 : NaN;
}

/** Gives the range to test in a vector of the type, which for a numeric depends on the vector's form and scale. */
export function rangeFinder(
  operator: CompareOperator,
  value: Value,
  type: SqlType,
): ((vector: Vector) => ValueRange | undefined) | undefined {
  if (type.name !== 'numeric') {
    const range = rangeOf(operator, value, layoutOf(type));
    return range && (() => range);
  }
  if (value === null || (value as Decimal).special) return undefined;
  const ranges: (ValueRange | undefined)[] = [];
  return (vector) =>
    vector.kind === 'decimal'
      ? (ranges[vector.scale] ??= rangeOf(operator, scaledStandIn(value as Decimal, vector.scale), 'f64'))
      : undefined;
}
