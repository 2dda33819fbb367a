/** Functions of a timestamp that need no scalar value for each row. */
import { combineLongs, selectRange } from '../../runtime/kernels.ts';
import { intervalSpan } from '../../types/compare.ts';
import { exactDecimals, greatestMagnitude } from '../../types/decimal-vector.ts';
import { longsToFloats } from '../../types/longs.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Decimal, Interval, Value } from '../../types/value.ts';
import { fixedVector, type FixedVector } from '../../types/vector.ts';
import { DECIMAL_OPERATIONS } from './decimals.ts';
import { withConstants, type Evaluator } from './evaluator.ts';
import { lift, type ScalarCall, type Shortcut } from './lift.ts';

type Times = FixedVector<BigInt64Array>;

/** The sum of two values within this is a valid timestamp. */
const REACH = 2n ** 56n;

/** It declines infinite times, and those past the year 2255, whose microseconds a double cannot count. */
export function epochKernel(result: SqlType): Shortcut {
  return ([times]) => {
    const micros = longsToFloats((times as Times).values);
    if (result.name === 'numeric') return exactDecimals(micros, 6, Infinity, times.nulls);
    if (greatestMagnitude(micros) > Number.MAX_SAFE_INTEGER) return undefined;
    for (let row = 0; row < micros.length; row++) micros[row] /= 1e6;
    return fixedVector(micros, times.nulls);
  };
}

/** Makes `Evaluator.seconds`. The scalar body still decides about times that are infinite or very far from 1970. */
export function secondsBetween(call: ScalarCall, args: readonly Evaluator[]): Evaluator {
  const body = (a: Value, b: Value): Value => secondsIn(call.body(a, b) as Interval);
  return lift({ ...call, key: 'seconds', type: T.numeric, body }, args, (vectors) => {
    const [left, right] = withConstants(args, vectors, call.argTypes[0]).map((times) =>
      exactDecimals(longsToFloats((times as Times).values), 6, Infinity, times.nulls),
    );
    return left && right && DECIMAL_OPERATIONS.subtract!(left, right);
  });
}

/** The length by which intervals compare. */
export function secondsIn(interval: Interval): Decimal {
  return { digits: intervalSpan(interval), scale: 6 };
}

export function shiftKernel(micros: bigint): Shortcut | undefined {
  if (micros > REACH || micros < -REACH) return undefined;
  return ([times]) => {
    const { values, nulls } = times as Times;
    if (selectRange(values, { low: -REACH, high: REACH, outside: true }).length > 0) return undefined;
    return fixedVector(combineLongs('add', values, new BigInt64Array(values.length).fill(micros))!, nulls);
  };
}
