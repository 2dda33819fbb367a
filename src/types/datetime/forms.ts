/** The text forms of date, time, timestamp, timestamptz and interval, and rounding to their modifiers. */
import { SqlError } from '../errors.ts';
import type { FormatContext } from '../format-context.ts';
import {
  DATE_INFINITY,
  DATE_MINUS_INFINITY,
  TIMESTAMP_INFINITY,
  TIMESTAMP_MINUS_INFINITY,
  type Interval,
} from '../value.ts';
import {
  DAY,
  dayNumber,
  fieldsOf,
  fieldsOfDate,
  HOUR,
  isFiniteDate,
  isFiniteTimestamp,
  isValidDate,
  isValidTimestamp,
  microsOf,
  MINUTE,
  POSTGRES_EPOCH,
  secondOfDay,
  secondsOf,
  secondsOfFields,
} from './calendar.ts';
import { makeInterval } from './interval.ts';
import { readDateTime, readTime } from './read-datetime.ts';
import { readInterval } from './read-interval.ts';
import { isoDateOf, isoTimestampOf } from './read-iso.ts';
import { reading } from './tokens.ts';
import type { Unit } from './units.ts';
import { writeClock, writeDay, writeDayAndClock, writeEra } from './write-datetime.ts';
import { writeInterval } from './write-interval.ts';
import { formatOffset } from './zone-rules.ts';
import { offsetOfInstant, offsetOfLocal, sessionZone, type Zone } from './zone.ts';

const SPECIAL_DATES = { epoch: 0, infinity: DATE_INFINITY, '-infinity': DATE_MINUS_INFINITY };
const SPECIAL_TIMESTAMPS = { epoch: 0n, infinity: TIMESTAMP_INFINITY, '-infinity': TIMESTAMP_MINUS_INFINITY };

export function parseDate(text: string, context: FormatContext): number {
  const quick = isoDateOf(text);
  if (!Number.isNaN(quick)) return quick;
  const { fields, special } = reading('date', text, () => readDateTime(text, context));
  if (special) return SPECIAL_DATES[special];
  const days = dayNumber(fields);
  if (!isValidDate(days)) throw new SqlError('22008', `date out of range: "${text}"`);
  return days;
}

/** How times and most intervals are printed, which every dialect reads alike. */
const PLAIN_CLOCK = /^(?:(\d{1,6}) days? )?(\d\d):([0-5]\d):([0-5]\d)(?:\.(\d{1,6}))?$/;

function readPlainClock(text: string): Interval | undefined {
  const parts = PLAIN_CLOCK.exec(text);
  if (!parts) return undefined;
  const seconds = Number(parts[2]) * 3600 + Number(parts[3]) * 60 + Number(parts[4]);
  const micro = parts[5] ? Number(parts[5]) * 10 ** (6 - parts[5].length) : 0;
  return { months: 0, days: Number(parts[1] ?? 0), micros: BigInt(seconds * 1e6 + micro) };
}

export function parseTime(text: string, context: FormatContext): bigint {
  const clock = text[2] === ':' && readPlainClock(text);
  if (clock && clock.micros < DAY) return clock.micros;
  const fields = reading('time', text, () => readTime(text, context));
  return microsOf(secondOfDay(fields), fields.micro);
}

function readTimestamp(text: string, context: FormatContext, defaultZone: Zone | undefined): bigint {
  const typeName = defaultZone ? 'timestamp with time zone' : 'timestamp';
  const { fields, zone, special } = reading(typeName, text, () => readDateTime(text, context));
  if (special) return SPECIAL_TIMESTAMPS[special];
  const local = secondsOfFields(fields);
  if (Number.isSafeInteger(local)) {
    const micros = microsOf(defaultZone ? local - offsetOfLocal(zone ?? defaultZone, local) : local, fields.micro);
    if (isValidTimestamp(micros)) return micros;
  }
  throw new SqlError('22008', `timestamp out of range: "${text}"`);
}

export function parseTimestamp(text: string, context: FormatContext): bigint {
  return isoTimestampOf(text, undefined) ?? readTimestamp(text, context, undefined);
}

export function parseTimestamptz(text: string, context: FormatContext): bigint {
  const zone = sessionZone(context);
  return isoTimestampOf(text, zone) ?? readTimestamp(text, context, zone);
}

/** An interval's modifier has a mask of its fields in the upper 16 bits, and its precision in the lower. */
const FIELD_BITS = { second: 1 << 12, minute: 1 << 11, hour: 1 << 10, day: 1 << 3, month: 1 << 1, year: 1 << 2 };
const FIELDS_FINEST_FIRST = Object.keys(FIELD_BITS) as (keyof typeof FIELD_BITS)[];

function lastField(typmod: number): Unit {
  return FIELDS_FINEST_FIRST.find((field) => (typmod >> 16) & FIELD_BITS[field])!;
}

/** The modifier says what bare numbers count, as in INTERVAL '1' DAY, and the result is rounded to it. */
export function parseInterval(text: string, context: FormatContext, typmod = -1): Interval {
  const dialect = {
    lastUnit: lastField(typmod),
    minutesFirst: typmod >> 16 === (FIELD_BITS.minute | FIELD_BITS.second),
    leadingSignSpreads: context.intervalStyle === 'sql_standard',
  };
  return roundInterval(readPlainClock(text) ?? reading('interval', text, () => readInterval(text, dialect)), typmod);
}

function formatInfinity(value: number | bigint): string {
  return value > 0 ? 'infinity' : '-infinity';
}

export function formatDate(days: number, context: FormatContext): string {
  if (!isFiniteDate(days)) return formatInfinity(days);
  const fields = fieldsOfDate(days);
  return writeDay(fields, context) + writeEra(fields);
}

export function formatTime(micros: bigint): string {
  return micros === DAY ? '24:00:00' : writeClock(fieldsOf(micros));
}

export function formatTimestamp(local: bigint, context: FormatContext): string {
  if (!isFiniteTimestamp(local)) return formatInfinity(local);
  const fields = fieldsOf(local);
  return writeDayAndClock(fields, context) + writeEra(fields);
}

export function formatTimestamptz(instant: bigint, context: FormatContext): string {
  if (!isFiniteTimestamp(instant)) return formatInfinity(instant);
  const zone = sessionZone(context);
  const offset = offsetOfInstant(zone, instant);
  const fields = fieldsOf(instant, offset);
  const suffix = context.dateStyle === 'ISO' ? formatOffset(offset) : ` ${zone.abbreviationAt(secondsOf(instant))}`;
  return writeDayAndClock(fields, context) + suffix + writeEra(fields);
}

export function formatInterval(interval: Interval, context: FormatContext): string {
  return writeInterval(interval, context.intervalStyle);
}

/** Keeps `precision` decimals of a second, rounding halves away from zero; -1 keeps all. */
export function roundTime(micros: bigint, precision: number): bigint {
  if (precision < 0 || precision >= 6) return micros;
  const step = 10n ** BigInt(6 - precision);
  return ((micros + (micros < 0n ? -step : step) / 2n) / step) * step;
}

/** For both kinds of timestamp. Halves round away from 2000-01-01, as in PostgreSQL. */
export function roundTimestamp(micros: bigint, precision: number): bigint {
  return isFiniteTimestamp(micros) ? roundTime(micros - POSTGRES_EPOCH, precision) + POSTGRES_EPOCH : micros;
}

export function roundInterval(interval: Interval, typmod: number): Interval {
  if (typmod < 0) return interval;
  const { months, days, micros } = interval;
  switch (lastField(typmod)) {
    case 'year':
      return makeInterval(months - (months % 12), 0, 0n);
    case 'month':
      return makeInterval(months, 0, 0n);
    case 'day':
      return makeInterval(months, days, 0n);
    case 'hour':
      return makeInterval(months, days, micros - (micros % HOUR));
    case 'minute':
      return makeInterval(months, days, micros - (micros % MINUTE));
    default:
      return makeInterval(months, days, roundTime(micros, typmod & 0xffff));
  }
}
