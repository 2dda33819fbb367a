/** Dates and times from numbers. */
import {
  checkTimestamp,
  DAY,
  daysInMonth,
  daysOf,
  HOUR,
  isValidDate,
  isValidTimestamp,
  MINUTE,
  pad,
  POSTGRES_EPOCH,
  POSTGRES_EPOCH_DAYS,
  SECONDS_PER_DAY,
} from '../../types/datetime/calendar.ts';
import { timestampToTimestamptz } from '../../types/datetime/conversions.ts';
import { intervalOutOfRange, makeInterval } from '../../types/datetime/interval.ts';
import { Misread, readDisplacement } from '../../types/datetime/tokens.ts';
import { fixedZone } from '../../types/datetime/zone-rules.ts';
import { sessionZone, zoneNamed, type Zone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { roundHalfEven } from '../../types/scalars/floats.ts';
import { TIMESTAMP_INFINITY, TIMESTAMP_MINUS_INFINITY, type Interval } from '../../types/value.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';
import { withOptionalArgs } from '../overloads.ts';
import { rememberLast } from '../remember.ts';

/** A negative year is before Christ. */
function makeDate(year: number, month: number, day: number): number {
  const astronomical = year < 0 ? year + 1 : year;
  const exists = year !== 0 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(astronomical, month);
  const days = daysOf(astronomical, month, day);
  if (exists && isValidDate(days)) return days;
  throw new SqlError('22008', `date ${exists ? '' : 'field value '}out of range: ${year}-${pad(month)}-${pad(day)}`);
}

function makeTime(hour: number, minute: number, seconds: number): bigint {
  const micros = roundHalfEven(seconds * 1e6);
  const total = (hour * 60 + minute) * 60e6 + micros;
  if (hour >= 0 && minute >= 0 && minute < 60 && micros >= 0 && micros <= 60e6 && total <= DAY) return BigInt(total);
  throw new SqlError('22008', `time field value out of range: ${hour}:${pad(minute)}:${pad(seconds)}`);
}

function makeTimestamp(
  year: number,
  month: number,
  day: number,
  hour: number,
  minute: number,
  seconds: number,
): bigint {
  return checkTimestamp(BigInt(makeDate(year, month, day)) * DAY + makeTime(hour, minute, seconds));
}

/** Unlike AT TIME ZONE, this takes a bare offset to count east. */
function zoneOrOffset(name: string): Zone {
  if (/^\d/.test(name)) {
    const hint = 'Numeric time zones must have "-" or "+" as first character.';
    throw new SqlError('22023', `invalid input syntax for type numeric time zone: "${name}"`, { hint });
  }
  if (!/^[-+][\d:]+$/.test(name)) return zoneNamed(name);
  try {
    return fixedZone(readDisplacement(name), '');
  } catch (error) {
    throw error instanceof Misread ? new SqlError('22023', `numeric time zone "${name}" out of range`) : error;
  }
}

function intervalOf(
  years: number,
  months: number,
  weeks: number,
  days: number,
  hours: number,
  minutes: number,
  seconds: number,
): Interval {
  if (!Number.isFinite(seconds * 1e6)) throw intervalOutOfRange();
  const micros = BigInt(hours) * HOUR + BigInt(minutes) * MINUTE + BigInt(roundHalfEven(seconds * 1e6));
  return makeInterval(years * 12 + months, weeks * 7 + days, micros);
}

function fromUnixTime(seconds: number): bigint {
  if (Number.isNaN(seconds)) throw new SqlError('22008', 'timestamp cannot be NaN');
  if (!Number.isFinite(seconds)) return seconds > 0 ? TIMESTAMP_INFINITY : TIMESTAMP_MINUS_INFINITY;
  // PostgreSQL rounds after moving to its own epoch, which can change the last microsecond.
  const micros = roundHalfEven((seconds - POSTGRES_EPOCH_DAYS * SECONDS_PER_DAY) * 1e6);
  const instant = Number.isFinite(micros) ? BigInt(micros) + POSTGRES_EPOCH : TIMESTAMP_INFINITY;
  if (!isValidTimestamp(instant)) throw new SqlError('22008', `timestamp out of range: "${seconds}"`);
  return instant;
}

const DATE_NAMES = ['year', 'month', 'day'];
const TIME_NAMES = ['hour', 'min', 'sec'];
const TIMESTAMP_NAMES = ['year', 'month', 'mday', ...TIME_NAMES];
const TIMESTAMP_ARGS = ['int4', 'int4', 'int4', 'int4', 'int4', 'float8'] as const;

export const constructors: readonly ScalarFunction[] = [
  defineScalar({
    name: 'make_date',
    args: ['int4', 'int4', 'int4'],
    argNames: DATE_NAMES,
    returns: 'date',
    doc: 'A date from its fields.',
    body: makeDate,
  }),
  defineScalar({
    name: 'make_time',
    args: ['int4', 'int4', 'float8'],
    argNames: TIME_NAMES,
    returns: 'time',
    doc: 'A time of day from its fields.',
    body: makeTime,
  }),
  defineScalar({
    name: 'make_timestamp',
    args: TIMESTAMP_ARGS,
    argNames: TIMESTAMP_NAMES,
    returns: 'timestamp',
    doc: 'A timestamp from its fields.',
    body: makeTimestamp,
  }),
  ...withOptionalArgs(
    6,
    defineScalar({
      name: 'make_timestamptz',
      args: [...TIMESTAMP_ARGS, 'text'],
      argNames: [...TIMESTAMP_NAMES, 'timezone'],
      returns: 'timestamptz',
      volatility: 'stable',
      doc: "An instant from its fields, in the given time zone or the session's.",
      bind: ({ context }) => {
        const zoneOf = rememberLast((name?: string) =>
          name === undefined ? sessionZone(context) : zoneOrOffset(name),
        );
        return (
          year: number,
          month: number,
          day: number,
          hour: number,
          minute: number,
          seconds: number,
          zone?: string,
        ) => timestampToTimestamptz(makeTimestamp(year, month, day, hour, minute, seconds), zoneOf(zone));
      },
    }),
  ),
  defineScalar({
    name: 'make_interval',
    args: ['int4', ...TIMESTAMP_ARGS],
    argNames: ['years', 'months', 'weeks', 'days', 'hours', 'mins', 'secs'],
    defaults: Array(7).fill('0'),
    returns: 'interval',
    doc: 'An interval from its fields.',
    body: intervalOf,
  }),
  defineScalar({
    name: 'to_timestamp',
    args: ['float8'],
    returns: 'timestamptz',
    monotoneIn: 0,
    doc: 'The instant at so many seconds after 1970 began.',
    body: fromUnixTime,
  }),
];
