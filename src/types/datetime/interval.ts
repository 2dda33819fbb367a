/** Arithmetic on intervals, and on timestamps with them. */
import { divisionByZero, SqlError } from '../errors.ts';
import { roundHalfEven } from '../scalars/floats.ts';
import type { Interval } from '../value.ts';
import {
  checkTimestamp,
  DAY,
  daysInMonth,
  fieldsOf,
  floorMod,
  HOUR,
  isFiniteTimestamp,
  microsOf,
  MINUTE,
  SECOND,
  SECONDS_PER_DAY,
  secondsOfFields,
  type Fields,
} from './calendar.ts';
import { instantOf, localOf, type Zone } from './zone.ts';

export const ZERO_INTERVAL: Interval = { months: 0, days: 0, micros: 0n };

export function intervalOutOfRange(): SqlError {
  return new SqlError('22008', 'interval out of range');
}

export function makeInterval(months: number, days: number, micros: bigint): Interval {
  if ((months | 0) !== months || (days | 0) !== days || BigInt.asIntN(64, micros) !== micros)
    throw intervalOutOfRange();
  return { months: months | 0, days: days | 0, micros };
}

/** Each field has the sign of the part that it comes from, and hours are not carried into days. */
export function fieldsOfInterval({ months, days, micros }: Interval): Fields {
  return {
    year: (months / 12) | 0,
    month: (months % 12) | 0,
    day: days,
    hour: Number(micros / HOUR),
    minute: Number((micros % HOUR) / MINUTE),
    second: Number((micros % MINUTE) / SECOND),
    micro: Number(micros % SECOND),
  };
}

export function addIntervals(a: Interval, b: Interval): Interval {
  return makeInterval(a.months + b.months, a.days + b.days, a.micros + b.micros);
}

export function subtractIntervals(a: Interval, b: Interval): Interval {
  return makeInterval(a.months - b.months, a.days - b.days, a.micros - b.micros);
}

export function negateInterval({ months, days, micros }: Interval): Interval {
  return makeInterval(-months, -days, -micros);
}

function roundToMillionths(value: number): number {
  return roundHalfEven(value * 1e6) / 1e6;
}

/** Fractions of months spill into days, and those of days into time; nothing carries upwards. */
function scaleInterval({ months, days, micros }: Interval, scale: (part: number) => number): Interval {
  const wholeMonths = Math.trunc(scale(months));
  const wholeDays = Math.trunc(scale(days));
  const spiltDays = roundToMillionths((scale(months) - wholeMonths) * 30);
  const seconds = roundToMillionths((scale(days) - wholeDays + spiltDays - Math.trunc(spiltDays)) * SECONDS_PER_DAY);
  const carriedDays = Math.trunc(seconds / SECONDS_PER_DAY);
  const time = roundHalfEven(scale(Number(micros)) + (seconds - carriedDays * SECONDS_PER_DAY) * 1e6);
  if (!Number.isFinite(time)) throw intervalOutOfRange();
  return makeInterval(wholeMonths, wholeDays + carriedDays + Math.trunc(spiltDays), BigInt(time));
}

export function multiplyInterval(interval: Interval, factor: number): Interval {
  return scaleInterval(interval, (part) => part * factor);
}

export function divideInterval(interval: Interval, divisor: number): Interval {
  if (divisor === 0) throw divisionByZero();
  return scaleInterval(interval, (part) => part / divisor);
}

export function justifyHours({ months, days, micros }: Interval): Interval {
  const total = BigInt(days) * DAY + micros;
  return makeInterval(months, Number(total / DAY), total % DAY);
}

export function justifyDays({ months, days, micros }: Interval): Interval {
  const total = months * 30 + days;
  return makeInterval(Math.trunc(total / 30), total % 30, micros);
}

export function justifyInterval({ months, days, micros }: Interval): Interval {
  const total = BigInt(months * 30 + days) * DAY + micros;
  const wholeDays = Number(total / DAY);
  return makeInterval(Math.trunc(wholeDays / 30), wholeDays % 30, total % DAY);
}

/** Keeps the day of the month, or takes the last one. */
function addMonths(local: bigint, months: number): bigint {
  const fields = fieldsOf(local);
  const index = fields.year * 12 + fields.month - 1 + months;
  fields.year = Math.floor(index / 12);
  fields.month = floorMod(index, 12) + 1;
  fields.day = Math.min(fields.day, daysInMonth(fields.year, fields.month));
  return microsOf(secondsOfFields(fields), fields.micro);
}

export function addToTimestamp(local: bigint, { months, days, micros }: Interval): bigint {
  if (!isFiniteTimestamp(local)) return local;
  if (months !== 0) local = checkTimestamp(addMonths(local, months));
  if (days !== 0) local = checkTimestamp(local + BigInt(days) * DAY);
  return checkTimestamp(local + micros);
}

/** Months and days move the clock reading, each in a step of its own; the rest is elapsed time. */
export function addToTimestamptz(instant: bigint, { months, days, micros }: Interval, zone: Zone): bigint {
  if (!isFiniteTimestamp(instant)) return instant;
  if (months !== 0) instant = checkTimestamp(instantOf(addMonths(localOf(instant, zone), months), zone));
  if (days !== 0) instant = checkTimestamp(instantOf(localOf(instant, zone) + BigInt(days) * DAY, zone));
  return checkTimestamp(instant + micros);
}

export function subtractTimestamps(a: bigint, b: bigint): Interval {
  if (!isFiniteTimestamp(a) || !isFiniteTimestamp(b))
    throw new SqlError('22008', 'cannot subtract infinite timestamps');
  const elapsed = a - b;
  return { months: 0, days: Number(elapsed / DAY), micros: elapsed % DAY };
}
