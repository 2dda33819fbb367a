/** The proleptic Gregorian calendar. Years are astronomical (0 is 1 BC); days and seconds count from 1970. */
import { SqlError } from '../errors.ts';
import { DATE_INFINITY, DATE_MINUS_INFINITY, TIMESTAMP_INFINITY, TIMESTAMP_MINUS_INFINITY } from '../value.ts';

export const SECONDS_PER_DAY = 86_400;
export const SECOND = 1_000_000n;
export const MINUTE = 60n * SECOND;
export const HOUR = 60n * MINUTE;
export const DAY = 24n * HOUR;

/** The Julian day number of 1970-01-01. */
export const JULIAN_EPOCH = 2_440_588;
/** 2000-01-01, from which PostgreSQL counts. */
export const POSTGRES_EPOCH_DAYS = 10_957;
export const POSTGRES_EPOCH = BigInt(POSTGRES_EPOCH_DAYS) * DAY;

const DAYS_PER_ERA = 146_097;
/** From 0000-03-01 to 1970-01-01. Years that begin in March keep the leap day last. */
const ERA_EPOCH = 719_468;
const DATE_END = daysOf(5_874_898, 1, 1);
const TIMESTAMP_START = BigInt(-JULIAN_EPOCH) * DAY;
/** The last whole year that 64 bits of microseconds reach from 1970 is 294246. */
const TIMESTAMP_END = BigInt(daysOf(294_247, 1, 1)) * DAY;

export const MONTH_NAMES =
  'January February March April May June July August September October November December'.split(' ');
export const DAY_NAMES = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

export interface Fields {
  year: number;
  month: number;
  day: number;
  hour: number;
  minute: number;
  second: number;
  micro: number;
}

export function floorMod(value: number, divisor: number): number {
  return value - Math.floor(value / divisor) * divisor;
}

/** The greatest `origin + k × width` that is not above `value`. */
export function floorToGrid(value: bigint, width: bigint, origin: bigint): bigint {
  const rest = (value - origin) % width;
  return rest < 0n ? value - rest - width : value - rest;
}

export function isLeapYear(year: number): boolean {
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
}

export function daysInMonth(year: number, month: number): number {
  if (month === 2) return isLeapYear(year) ? 29 : 28;
  return month === 4 || month === 6 || month === 9 || month === 11 ? 30 : 31;
}

/** A day past the end of its month runs on into the next. */
export function daysOf(year: number, month: number, day: number): number {
  const marchYear = month > 2 ? year : year - 1;
  const dayOfYear = (((153 * (month > 2 ? month - 3 : month + 9) + 2) / 5) | 0) + day - 1;
  const leapDays = Math.floor(marchYear / 4) - Math.floor(marchYear / 100) + Math.floor(marchYear / 400);
  return marchYear * 365 + leapDays + dayOfYear - ERA_EPOCH;
}

export function fieldsOfDate(days: number): Fields {
  const era = Math.floor((days + ERA_EPOCH) / DAYS_PER_ERA);
  const dayOfEra = (days + ERA_EPOCH - era * DAYS_PER_ERA) | 0;
  const leapDays = ((dayOfEra / 1460) | 0) - ((dayOfEra / 36_524) | 0) + ((dayOfEra / 146_096) | 0);
  const yearOfEra = ((dayOfEra - leapDays) / 365) | 0;
  const dayOfYear = dayOfEra - (365 * yearOfEra + (yearOfEra >> 2) - ((yearOfEra / 100) | 0));
  const fromMarch = ((5 * dayOfYear + 2) / 153) | 0;
  return {
    year: (era * 400 + yearOfEra + (fromMarch < 10 ? 0 : 1)) | 0,
    month: fromMarch < 10 ? fromMarch + 3 : fromMarch - 9,
    day: dayOfYear - (((153 * fromMarch + 2) / 5) | 0) + 1,
    hour: 0,
    minute: 0,
    second: 0,
    micro: 0,
  };
}

/** Doubles divide exactly enough within about 250 years of 1970, and are far quicker than bigints. */
const EXACT_MICROS = 8e15;

/** Rounds down. */
export function secondsOf(micros: bigint): number {
  const near = Number(micros);
  return Math.abs(near) < EXACT_MICROS ? Math.floor(near / 1e6) : Number(floorToGrid(micros, SECOND, 0n) / SECOND);
}

/** The clock reading at `offset` seconds east of UTC. */
export function fieldsOf(micros: bigint, offset = 0): Fields {
  const seconds = secondsOf(micros);
  const days = Math.floor((seconds + offset) / SECONDS_PER_DAY);
  const ofDay = (seconds + offset - days * SECONDS_PER_DAY) | 0;
  const fields = fieldsOfDate(days);
  const near = Number(micros);
  fields.hour = (ofDay / 3600) | 0;
  fields.minute = ((ofDay / 60) | 0) % 60;
  fields.second = ofDay % 60;
  fields.micro = (Math.abs(near) < EXACT_MICROS ? near - seconds * 1e6 : Number(micros - BigInt(seconds) * SECOND)) | 0;
  return fields;
}

export function dayNumber({ year, month, day }: Fields): number {
  return daysOf(year, month, day);
}

/** The year, century or millennium as people count them: negative before Christ, and never 0. */
export function ordinalOf(year: number, span: number): number {
  return year > 0 ? Math.ceil(year / span) : -Math.ceil((1 - year) / span);
}

export function secondOfDay({ hour, minute, second }: Fields): number {
  return hour * 3600 + minute * 60 + second;
}

export function secondsOfFields(fields: Fields): number {
  return dayNumber(fields) * SECONDS_PER_DAY + secondOfDay(fields);
}

export function microsOf(seconds: number, micro = 0): bigint {
  const near = seconds * 1e6 + micro;
  return Math.abs(near) < EXACT_MICROS ? BigInt(near) : BigInt(seconds) * SECOND + BigInt(micro);
}

/** Months since year 0 began. */
export function monthIndexOf(local: bigint): number {
  const { year, month } = fieldsOf(local);
  return year * 12 + month - 1;
}

export function startOfMonth(index: number): bigint {
  return microsOf(daysOf(Math.floor(index / 12), floorMod(index, 12) + 1, 1) * SECONDS_PER_DAY);
}

/** Sunday is 0. */
export function dayOfWeek(days: number): number {
  return floorMod(days + 4, 7);
}

function mondayOf(days: number): number {
  return days - floorMod(days + 3, 7);
}

export function isoWeekStart(isoYear: number, week: number): number {
  return mondayOf(daysOf(isoYear, 1, 4)) + (week - 1) * 7;
}

/** A week belongs to the year of its Thursday. */
export function isoYearOf(days: number): number {
  return fieldsOfDate(mondayOf(days) + 3).year;
}

export function isoWeekOf(days: number): number {
  return (mondayOf(days) - isoWeekStart(isoYearOf(days), 1)) / 7 + 1;
}

export function isFiniteDate(days: number): boolean {
  return days !== DATE_INFINITY && days !== DATE_MINUS_INFINITY;
}

export function isFiniteTimestamp(micros: bigint): boolean {
  return micros !== TIMESTAMP_INFINITY && micros !== TIMESTAMP_MINUS_INFINITY;
}

export function isValidDate(days: number): boolean {
  return days >= -JULIAN_EPOCH && days < DATE_END;
}

export function isValidTimestamp(micros: bigint): boolean {
  return micros >= TIMESTAMP_START && micros < TIMESTAMP_END;
}

export function checkDate(days: number): number {
  if (!isValidDate(days)) throw new SqlError('22008', 'date out of range');
  return days;
}

export function checkTimestamp(micros: bigint): bigint {
  if (!isValidTimestamp(micros)) throw new SqlError('22008', 'timestamp out of range');
  return micros;
}

export function pad(value: number | bigint, width = 2): string {
  return String(value).padStart(width, '0');
}
