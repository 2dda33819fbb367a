/** The grids of a rollup's buckets. One of a date counts in days, and one of an integer in that integer's units. */
import { isIntegerType } from '../../catalog/time-axis.ts';
import type { FunctionContext } from '../../functions/context.ts';
import { DEFAULT_ORIGIN } from '../../functions/dates/buckets.ts';
import type { Grid } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { DAY } from '../../types/datetime/calendar.ts';
import { T } from '../../types/sql-type.ts';
import type { Interval } from '../../types/value.ts';
import type { Call, ColumnRef, Expr } from '../expr.ts';
import { gridOf } from '../physical/grid.ts';
import { constant } from '../rules/build.ts';
import { sameExpr } from '../traverse.ts';

const ONE_DAY: Readonly<Record<string, Expr>> = {
  text: constant('day', T.text),
  interval: constant({ months: 0, days: 1, micros: 0n }, T.interval),
};

function countedGrid({ fn, args: [size, value, ...rest] }: Call, time: ColumnRef): Grid | undefined {
  const [width, shift] = [size, ...rest].map((arg) => (arg?.kind === 'constant' ? arg.value : null));
  if (functionByKey(fn).name !== 'time_bucket' || !sameExpr(value, time) || width === null || shift === null)
    return undefined;
  if (isIntegerType(time.type))
    return (width as bigint) > 0
      ? { width: BigInt(width as bigint), origin: BigInt((shift ?? 0) as bigint) }
      : undefined;
  const { months, days, micros } = width as Interval;
  const isDays = rest.length === 0 && months === 0 && micros === 0n && days > 0;
  return isDays ? { width: BigInt(days), origin: DEFAULT_ORIGIN / DAY } : undefined;
}

/** The grid to which the call floors the time, if that is all it does. */
export function bucketGrid(call: Call, time: ColumnRef, functions: FunctionContext): Grid | undefined {
  return time.type.name === 'date' || isIntegerType(time.type)
    ? countedGrid(call, time)
    : gridOf(call, time.id, functions);
}

/** A grid on whose lines all of the call's buckets begin. Months and years begin where the same call's days do. */
export function linesOf(call: Call, time: ColumnRef, functions: FunctionContext): Grid | undefined {
  const { name } = functionByKey(call.fn);
  const grid = bucketGrid(call, time, functions);
  if (grid || call.args[0]?.kind !== 'constant') return grid;
  const isMonthly = name === 'date_trunc' || (name === 'time_bucket' && call.args.length === 2);
  const day = isMonthly && ONE_DAY[call.args[0].type.name];
  return day ? bucketGrid({ ...call, args: call.args.with(0, day) }, time, functions) : undefined;
}

export function liesOn(coarse: Grid, fine: Grid): boolean {
  return coarse.width % fine.width === 0n && (coarse.origin - fine.origin) % fine.width === 0n;
}
