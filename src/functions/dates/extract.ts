/** `extract` gives a field as a numeric, and `date_part` as a float8. */
import {
  DAY,
  dayNumber,
  dayOfWeek,
  daysOf,
  fieldsOf,
  fieldsOfDate,
  isFiniteDate,
  isFiniteTimestamp,
  isoWeekOf,
  isoYearOf,
  JULIAN_EPOCH,
  ordinalOf,
  secondOfDay,
  SECONDS_PER_DAY,
  type Fields,
} from '../../types/datetime/calendar.ts';
import { dateToTimestamp, timeToInterval } from '../../types/datetime/conversions.ts';
import { fieldsOfInterval } from '../../types/datetime/interval.ts';
import { unitNamed } from '../../types/datetime/units.ts';
import { offsetOfInstant, sessionZone, type Zone } from '../../types/datetime/zone.ts';
import {
  addDecimals,
  DECIMAL_INFINITY,
  DECIMAL_MINUS_INFINITY,
  decimalFromInteger,
  divideDecimals,
} from '../../types/decimal.ts';
import { lowerAscii } from '../../types/identifiers.ts';
import type { Decimal, Interval, Value } from '../../types/value.ts';
import { defineScalar, type CallSite, type ScalarFunction } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { steadySpanOf } from './truncate.ts';
import { badUnit } from './unit-errors.ts';

/** The two results are computed apart, because PostgreSQL's float is not always the nearest to its numeric. */
interface Part<Source> {
  readonly float: (source: Source) => number | null;
  readonly exact: (source: Source) => Decimal | null;
}

type Parts<Source> = Readonly<Record<string, Part<Source>>>;

function whole<Source>(read: (source: Source) => number): Part<Source> {
  return { float: read, exact: (source) => ({ digits: BigInt(read(source)), scale: 0 }) };
}

function mapParts<From, To>(parts: Parts<From>, change: (part: Part<From>, name: string) => Part<To>): Parts<To> {
  return Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, change(part, name)]));
}

function through<From, To>(parts: Parts<To>, convert: (source: From) => To): Parts<From> {
  return mapParts(parts, ({ float, exact }) => ({
    float: (source: From) => float(convert(source)),
    exact: (source: From) => exact(convert(source)),
  }));
}

function seconds(scale: number): Part<Fields> {
  const perSecond = 10 ** (6 - scale);
  const microsEach = 10 ** scale;
  return {
    float: ({ second, micro }) => second * perSecond + micro / microsEach,
    exact: ({ second, micro }) => ({ digits: BigInt(second * 1e6 + micro), scale }),
  };
}

const CLOCK: Parts<Fields> = {
  microsecond: seconds(0),
  millisecond: seconds(3),
  second: seconds(6),
  minute: whole(({ minute }) => minute),
  hour: whole(({ hour }) => hour),
};

const CALENDAR: Parts<Fields> = {
  day: whole(({ day }) => day),
  month: whole(({ month }) => month),
  quarter: whole(({ month }) => Math.ceil(month / 3)),
  year: whole(({ year }) => ordinalOf(year, 1)),
  decade: whole(({ year }) => Math.floor(year / 10)),
  century: whole(({ year }) => ordinalOf(year, 100)),
  millennium: whole(({ year }) => ordinalOf(year, 1000)),
  week: whole((fields) => isoWeekOf(dayNumber(fields))),
  isoyear: whole((fields) => ordinalOf(isoYearOf(dayNumber(fields)), 1)),
  dow: whole((fields) => dayOfWeek(dayNumber(fields))),
  isodow: whole((fields) => dayOfWeek(dayNumber(fields)) || 7),
  doy: whole((fields) => dayNumber(fields) - daysOf(fields.year, 1, 0)),
};

const JULIAN: Part<Fields> = {
  float: (fields) => dayNumber(fields) + JULIAN_EPOCH + (secondOfDay(fields) + fields.micro / 1e6) / SECONDS_PER_DAY,
  exact: (fields) =>
    addDecimals(
      decimalFromInteger(dayNumber(fields) + JULIAN_EPOCH),
      divideDecimals(decimalFromInteger(secondOfDay(fields) * 1e6 + fields.micro), decimalFromInteger(DAY)),
    ),
};

const EPOCH: Part<bigint> = { float: (micros) => Number(micros) / 1e6, exact: (digits) => ({ digits, scale: 6 }) };

const OFFSET: Parts<number> = {
  timezone: whole((offset) => offset),
  timezone_hour: whole((offset) => (offset / 3600) | 0),
  timezone_minute: whole((offset) => ((offset % 3600) / 60) | 0),
};

/** At infinity these are infinite too; the fields that go round and round are NULL. */
const GROWING = new Set(['year', 'decade', 'century', 'millennium', 'julian', 'isoyear', 'epoch']);

function withInfinities<Source extends number | bigint>(
  isFinite: (source: Source) => boolean,
  parts: Parts<Source>,
): Parts<Source> {
  return mapParts(parts, ({ float, exact }, name) => {
    const grows = GROWING.has(name);
    return {
      float: (source: Source) => (isFinite(source) ? float(source) : grows ? Number(source) * Infinity : null),
      exact: (source: Source) => {
        if (isFinite(source)) return exact(source);
        return grows ? (source > 0 ? DECIMAL_INFINITY : DECIMAL_MINUS_INFINITY) : null;
      },
    };
  });
}

const TIMESTAMP_FIELDS = { ...CLOCK, ...CALENDAR, julian: JULIAN };
const TIMESTAMP = withInfinities(isFiniteTimestamp, { ...through(TIMESTAMP_FIELDS, fieldsOf), epoch: EPOCH });

function timestamptzParts(zone: Zone): Parts<bigint> {
  return withInfinities(isFiniteTimestamp, {
    ...through(TIMESTAMP_FIELDS, (instant: bigint) => fieldsOf(instant, offsetOfInstant(zone, instant))),
    ...through(OFFSET, (instant: bigint) => offsetOfInstant(zone, instant)),
    epoch: EPOCH,
  });
}

const DATE = withInfinities(isFiniteDate, {
  ...through(CALENDAR, fieldsOfDate),
  julian: whole((days: number) => days + JULIAN_EPOCH),
  epoch: whole((days: number) => days * SECONDS_PER_DAY),
});
const DATE_AS_TIMESTAMP = through(TIMESTAMP, dateToTimestamp);

const TIME: Parts<bigint> = {
  ...through(CLOCK, (time: bigint) => fieldsOfInterval(timeToInterval(time))),
  epoch: EPOCH,
};

const SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY;
const SECONDS_PER_MONTH = 30 * SECONDS_PER_DAY;

const INTERVAL: Parts<Interval> = {
  ...through(CLOCK, fieldsOfInterval),
  day: whole(({ days }) => days),
  month: whole(({ months }) => (months % 12) | 0),
  quarter: whole(({ months }) => Math.trunc((months % 12) / 3) + 1),
  year: whole(({ months }) => (months / 12) | 0),
  decade: whole(({ months }) => (months / 120) | 0),
  century: whole(({ months }) => (months / 1200) | 0),
  millennium: whole(({ months }) => (months / 12_000) | 0),
  epoch: {
    float: ({ months, days, micros }) =>
      Number(micros) / 1e6 +
      Math.trunc(months / 12) * SECONDS_PER_YEAR +
      (months % 12) * SECONDS_PER_MONTH +
      days * SECONDS_PER_DAY,
    exact: ({ months, days, micros }) => {
      const total =
        Math.trunc(months / 12) * SECONDS_PER_YEAR + (months % 12) * SECONDS_PER_MONTH + days * SECONDS_PER_DAY;
      return { digits: BigInt(total) * 1_000_000n + micros, scale: 6 };
    },
  },
};

const OTHER_FIELDS = new Map([
  ...['epoch', 'dow', 'isodow', 'doy', 'isoyear', 'julian'].map((name) => [name, name] as const),
  ['j', 'julian'],
  ['jd', 'julian'],
  ['mm', 'minute'],
]);

type SourceType = 'date' | 'time' | 'timestamp' | 'timestamptz' | 'interval';

function extractor(
  result: keyof Part<never>,
  type: SourceType,
  partsAt: (site: CallSite) => Parts<never>,
): ScalarFunction {
  return defineScalar({
    name: result === 'exact' ? 'extract' : 'date_part',
    args: ['text', type],
    returns: result === 'exact' ? 'numeric' : 'float8',
    volatility: type === 'timestamptz' ? 'stable' : 'immutable',
    doc: 'One field, such as year, dow or epoch.',
    steadyOn: type.startsWith('timestamp')
      ? ([unit], context) => steadySpanOf(unit, type === 'timestamp' ? undefined : sessionZone(context))
      : undefined,
    isEpoch: ([unit]) => lowerAscii(unit as string) === 'epoch',
    bind: (site) => {
      const parts = partsAt(site);
      const readerOf = rememberLast((unit: string): ((source: never) => Value) => {
        const word = lowerAscii(unit);
        const name = unitNamed(word) ?? OTHER_FIELDS.get(word);
        if (!name || !parts[name])
          throw badUnit(word, parts === DATE_AS_TIMESTAMP ? 'timestamp' : type, name !== undefined);
        return parts[name][result];
      });
      return (unit: string, source: never) => readerOf(unit)(source);
    },
  });
}

export const extractors: readonly ScalarFunction[] = (['exact', 'float'] as const).flatMap((result) => [
  extractor(result, 'date', () => (result === 'exact' ? DATE : DATE_AS_TIMESTAMP)),
  extractor(result, 'time', () => TIME),
  extractor(result, 'timestamp', () => TIMESTAMP),
  extractor(result, 'timestamptz', ({ context }) => timestamptzParts(sessionZone(context))),
  extractor(result, 'interval', () => INTERVAL),
]);
