/** Functions of a timestamp that need no scalar value for each row. */
import { combineLongs, selectRange } from '../../runtime/kernels.ts';
import { exactDecimals, greatestMagnitude } from '../../types/decimal-vector.ts';
import { longsToFloats } from '../../types/longs.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { fixedVector, type FixedVector } from '../../types/vector.ts';
import type { Shortcut } from './lift.ts';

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

export function shiftKernel(micros: bigint): Shortcut | undefined {
  if (micros > REACH || micros < -REACH) return undefined;
  return ([times]) => {
    const { values, nulls } = times as Times;
    if (selectRange(values, { low: -REACH, high: REACH, outside: true }).length > 0) return undefined;
    return fixedVector(combineLongs('add', values, new BigInt64Array(values.length).fill(micros))!, nulls);
  };
}
