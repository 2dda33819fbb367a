/**
 * Lets a time that is a date or an integer decide a row's order and window, as a timestamp does. Each of its chunks
 * stands in for a day. Readers rely on none of this: they prune such a column by its minimum and maximum.
 */
import { DAY } from '../../types/datetime/calendar.ts';
import { fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import type { TimeVector } from './arrange.ts';

const MICROS_PER_DAY = Number(DAY);
/** A timestamp can hold this many days on either side of 1970. */
const MAX_DAYS = 100_000_000;
/** As seconds since 1970 this is the year 5138, and as milliseconds it is 1973. */
const MAX_SECONDS = 1e11;

/** Takes an integer of unknown unit for a Unix time in seconds, or in the thousandths that make it a likely one. */
function likelyDay(time: number): number {
  let day = 86_400;
  for (let rest = Math.abs(time); rest >= MAX_SECONDS; rest /= 1000) day *= 1000;
  return day;
}

export function asTimestamps(times: Vector, chunk: number | undefined): TimeVector {
  const { values, nulls } = times as FixedVector<Int32Array | BigInt64Array>;
  const stamps = new BigInt64Array(values.length);
  for (let row = 0; row < values.length; row++) {
    const time = Number(values[row]);
    const days = Math.max(-MAX_DAYS, Math.min(MAX_DAYS, time / (chunk ?? likelyDay(time))));
    stamps[row] = BigInt(Math.floor(days * MICROS_PER_DAY));
  }
  return fixedVector(stamps, nulls);
}
