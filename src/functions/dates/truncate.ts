import {
  checkTimestamp,
  DAY,
  floorMod,
  floorToGrid,
  HOUR,
  isFiniteTimestamp,
  microsOf,
  MINUTE,
  monthIndexOf,
  SECOND,
  SECONDS_PER_DAY,
  startOfMonth,
} from '../../types/datetime/calendar.ts';
import { makeInterval } from '../../types/datetime/interval.ts';
import { unitNamed, type Unit } from '../../types/datetime/units.ts';
import {
  findAbbreviation,
  findZone,
  instantOf,
  localOf,
  sessionZone,
  zoneNamed,
  type Zone,
} from '../../types/datetime/zone.ts';
import { lowerAscii } from '../../types/identifiers.ts';
import type { BaseTypeName } from '../../types/sql-type.ts';
import type { Interval, Value } from '../../types/value.ts';
import { defineScalar, type Grid, type ScalarFunction, type SteadySpan } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { DEFAULT_ORIGIN } from './buckets.ts';
import { badUnit } from './unit-errors.ts';

const WIDTHS: Partial<Record<Unit, bigint>> = {
  microsecond: 1n,
  millisecond: 1000n,
  second: SECOND,
  minute: MINUTE,
  hour: HOUR,
  day: DAY,
  week: 7n * DAY,
};
const MONTHS: Partial<Record<Unit, number>> = {
  month: 1,
  quarter: 3,
  year: 12,
  decade: 120,
  century: 1200,
  millennium: 12_000,
};

const DAY_FIELDS = ['dow', 'isodow', 'doy', 'isoyear'];

type Span = { readonly width: bigint; readonly months?: undefined } | { readonly months: number };

function spanOf(unitName: string, type: BaseTypeName): Span {
  const word = lowerAscii(unitName);
  const unit = unitNamed(word);
  const width = unit && WIDTHS[unit];
  const months = unit && MONTHS[unit];
  if (months) return { months };
  if (width && (unit !== 'week' || type !== 'interval')) return { width };
  throw badUnit(word, type, unit !== undefined);
}

function truncateLocal(local: bigint, span: Span): bigint {
  if (span.months === undefined) return floorToGrid(local, span.width, DEFAULT_ORIGIN);
  const index = monthIndexOf(local);
  // Centuries and millennia begin with year 1; decades with year 0.
  const first = index - floorMod(index - (span.months > 120 ? 12 : 0), span.months);
  return startOfMonth(first);
}

/** Below a day the instant keeps its own offset, so the two passes of a repeated hour stay apart. */
function truncateInstant(instant: bigint, span: Span, zone: Zone): bigint {
  const local = localOf(instant, zone);
  const start = truncateLocal(local, span);
  return checkTimestamp(
    span.months === undefined && span.width < DAY ? instant - local + start : instantOf(start, zone),
  );
}

function truncateInterval({ months, days, micros }: Interval, span: Span): Interval {
  if (span.months !== undefined) return makeInterval(months - (months % span.months), 0, 0n);
  return makeInterval(months, days, span.width === DAY ? 0n : micros - (micros % span.width));
}

function gridOf(unitName: Value | undefined, offset: number | undefined): Grid | undefined {
  const unit = typeof unitName === 'string' ? unitNamed(lowerAscii(unitName)) : undefined;
  const width = unit && WIDTHS[unit];
  return width && offset !== undefined ? { width, origin: DEFAULT_ORIGIN - microsOf(offset) } : undefined;
}

/** The span in which no field as coarse as the unit changes. */
export function steadySpanOf(unitName: Value | undefined, zone: Zone | undefined): SteadySpan | undefined {
  const word = typeof unitName === 'string' ? lowerAscii(unitName) : '';
  const unit = unitNamed(word);
  if (unit === 'minute' || unit === 'hour') return { seconds: unit === 'minute' ? 60 : 3600, zone };
  const isCalendar = unit === 'day' || unit === 'week' || (unit && MONTHS[unit]) || DAY_FIELDS.includes(word);
  return isCalendar ? { seconds: SECONDS_PER_DAY, zone } : undefined;
}

function zoneIn(name: Value | undefined): Zone | undefined {
  return typeof name === 'string' ? (findAbbreviation(name) ?? findZone(name)) : undefined;
}

function spanReader(type: BaseTypeName): (unit: string) => Span {
  return rememberLast((unit) => spanOf(unit, type));
}

export const truncators: readonly ScalarFunction[] = [
  defineScalar({
    name: 'date_trunc',
    args: ['text', 'timestamp'],
    returns: 'timestamp',
    doc: 'The start of the enclosing unit, such as hour, week or year.',
    kernel: 'bucket',
    monotoneIn: 1,
    grid: ([unit]) => gridOf(unit, 0),
    steadyOn: ([unit]) => steadySpanOf(unit, undefined),
    bind: () => {
      const span = spanReader('timestamp');
      return (unit: string, local: bigint) =>
        isFiniteTimestamp(local) ? checkTimestamp(truncateLocal(local, span(unit))) : local;
    },
  }),
  defineScalar({
    name: 'date_trunc',
    args: ['text', 'timestamptz'],
    returns: 'timestamptz',
    volatility: 'stable',
    doc: "The start of the enclosing unit in the session's time zone.",
    kernel: 'bucket',
    grid: ([unit], context) => gridOf(unit, sessionZone(context).fixedOffset),
    steadyOn: ([unit], context) => steadySpanOf(unit, sessionZone(context)),
    bind: ({ context }) => {
      const span = spanReader('timestamptz');
      const zone = sessionZone(context);
      return (unit: string, instant: bigint) =>
        isFiniteTimestamp(instant) ? truncateInstant(instant, span(unit), zone) : instant;
    },
  }),
  defineScalar({
    name: 'date_trunc',
    args: ['text', 'timestamptz', 'text'],
    returns: 'timestamptz',
    doc: 'The start of the enclosing unit in the given time zone.',
    kernel: 'bucket',
    grid: ([unit, , zone]) => gridOf(unit, zoneIn(zone)?.fixedOffset),
    steadyOn: ([unit, , zone]) => zoneIn(zone) && steadySpanOf(unit, zoneIn(zone)),
    bind: () => {
      const span = spanReader('timestamptz');
      const zoneOf = rememberLast(zoneNamed);
      return (unit: string, instant: bigint, zone: string) =>
        isFiniteTimestamp(instant) ? truncateInstant(instant, span(unit), zoneOf(zone)) : instant;
    },
  }),
  defineScalar({
    name: 'date_trunc',
    args: ['text', 'interval'],
    returns: 'interval',
    doc: 'Drops the fields that are finer than the unit.',
    bind: () => {
      const span = spanReader('interval');
      return (unit: string, interval: Interval) => truncateInterval(interval, span(unit));
    },
  }),
];
