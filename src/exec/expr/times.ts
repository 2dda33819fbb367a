/** Functions of a timestamp that need no scalar value for each row. */
import type { Grid } from '../../functions/definition.ts';
import { bucketTimes, combineLongs, findRuns, selectRange } from '../../runtime/kernels.ts';
import { gatherVector } from '../../runtime/row-kernels.ts';
import { exactDecimals, greatestMagnitude } from '../../types/decimal-vector.ts';
import { longsToFloats } from '../../types/longs.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import type { Shortcut } from './lift.ts';

type Times = FixedVector<BigInt64Array>;

const FEWEST_ROWS = 32;
const ROWS_PER_RUN = 8;
/** The sum of two values within this is a valid timestamp. */
const REACH = 2n ** 56n;

/** Each row's number among the distinct buckets, and the first row of each. */
function distinctBuckets(buckets: Times): { ids: Int32Array; rows: Int32Array } {
  const { length, values, nulls } = buckets;
  const rows = findRuns(nulls ? [values, nulls] : [values], length, length / ROWS_PER_RUN);
  if (rows) {
    const ids = new Int32Array(length);
    for (let run = 1; run < rows.length; run++) ids.fill(run, rows[run], rows[run + 1]);
    return { ids, rows };
  }
  const table = new KeyTable([T.int8]);
  const ids = table.insert([buckets], length);
  return { ids, rows: firstRows(ids, 0, table.size) };
}

/** For a function whose result is the same throughout each bucket of the grid: computes it once for each. */
export function oncePerBucket({ width, origin }: Grid): Shortcut {
  const proxy = (times: Vector): Times | undefined => {
    const buckets = times.length >= FEWEST_ROWS ? bucketTimes((times as Times).values, width, origin) : undefined;
    return buckets && fixedVector(buckets, times.nulls);
  };
  const shortcut: Shortcut = ([times], scalar) => {
    const buckets = proxy(times);
    if (!buckets) return undefined;
    const { ids, rows } = distinctBuckets(buckets);
    return gatherVector(scalar(takeVector(times, rows)), ids);
  };
  return Object.assign(shortcut, { proxy });
}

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
