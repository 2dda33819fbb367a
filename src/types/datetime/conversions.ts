/** Casts among the date and time types. Infinities stay infinite, and give NULL as a time of day. */
import { SqlError } from '../errors.ts';
import {
  DATE_INFINITY,
  DATE_MINUS_INFINITY,
  TIMESTAMP_INFINITY,
  TIMESTAMP_MINUS_INFINITY,
  type Interval,
} from '../value.ts';
import {
  checkTimestamp,
  DAY,
  floorToGrid,
  isFiniteDate,
  isFiniteTimestamp,
  isValidTimestamp,
  microsOf,
  SECONDS_PER_DAY,
  secondsOf,
} from './calendar.ts';
import { instantOf, localOf, offsetOfInstant, type Zone } from './zone.ts';

export function dateToTimestamp(days: number): bigint {
  if (!isFiniteDate(days)) return days > 0 ? TIMESTAMP_INFINITY : TIMESTAMP_MINUS_INFINITY;
  const micros = microsOf(days * SECONDS_PER_DAY);
  if (!isValidTimestamp(micros)) throw new SqlError('22008', 'date out of range for timestamp');
  return micros;
}

export function dateToTimestamptz(days: number, zone: Zone): bigint {
  return timestampToTimestamptz(dateToTimestamp(days), zone);
}

function dateAt(micros: bigint, offset: number): number {
  if (!isFiniteTimestamp(micros)) return micros > 0n ? DATE_INFINITY : DATE_MINUS_INFINITY;
  return Math.floor((secondsOf(micros) + offset) / SECONDS_PER_DAY);
}

export function timestampToDate(local: bigint): number {
  return dateAt(local, 0);
}

export function timestamptzToDate(instant: bigint, zone: Zone): number {
  return dateAt(instant, offsetOfInstant(zone, instant));
}

export function timestampToTimestamptz(local: bigint, zone: Zone): bigint {
  return isFiniteTimestamp(local) ? checkTimestamp(instantOf(local, zone)) : local;
}

export function timestamptzToTimestamp(instant: bigint, zone: Zone): bigint {
  return isFiniteTimestamp(instant) ? checkTimestamp(localOf(instant, zone)) : instant;
}

export function timeOfDay(micros: bigint): bigint {
  return micros - floorToGrid(micros, DAY, 0n);
}

export function timestampToTime(local: bigint): bigint | null {
  return isFiniteTimestamp(local) ? timeOfDay(local) : null;
}

export function timestamptzToTime(instant: bigint, zone: Zone): bigint | null {
  return isFiniteTimestamp(instant) ? timeOfDay(localOf(instant, zone)) : null;
}

export function timeToInterval(micros: bigint): Interval {
  return { months: 0, days: 0, micros };
}

export function intervalToTime({ micros }: Interval): bigint {
  return timeOfDay(micros);
}
