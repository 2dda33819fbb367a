/** Functions on stretches of time: ages, overlaps and series. */
import { intervalSpan } from '../../types/compare.ts';
import { DAY, daysInMonth, fieldsOf, isFiniteTimestamp } from '../../types/datetime/calendar.ts';
import { dateToTimestamp, dateToTimestamptz, timeOfDay, timestamptzToDate } from '../../types/datetime/conversions.ts';
import {
  addToTimestamp,
  addToTimestamptz,
  justifyDays,
  justifyHours,
  justifyInterval,
  makeInterval,
  negateInterval,
} from '../../types/datetime/interval.ts';
import { localOf, sessionZone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import type { Interval } from '../../types/value.ts';
import type { FunctionContext } from '../context.ts';
import { defineScalar, defineSet, type FunctionDefinition } from '../definition.ts';

type Point = 'time' | 'timestamp' | 'timestamptz';
type Add = (point: bigint, interval: Interval) => bigint;

function adder(type: Point, context: FunctionContext): Add {
  if (type === 'time') return (time, { micros }) => timeOfDay(time + micros);
  if (type === 'timestamp') return addToTimestamp;
  const zone = sessionZone(context);
  return (instant, interval) => addToTimestamptz(instant, interval, zone);
}

function volatilityOf(type: Point): 'stable' | 'immutable' {
  return type === 'timestamptz' ? 'stable' : 'immutable';
}

/** Subtracts field by field; a borrowed month is as long as the earlier time's. */
function calendarDifference(later: bigint, earlier: bigint): Interval {
  const end = fieldsOf(later);
  const start = fieldsOf(earlier);
  let micros = timeOfDay(later) - timeOfDay(earlier);
  let days = end.day - start.day;
  let months = (end.year - start.year) * 12 + end.month - start.month;
  if (micros < 0n) {
    micros += DAY;
    days--;
  }
  for (; days < 0; months--) days += daysInMonth(start.year, start.month);
  return makeInterval(months, days, micros);
}

function ageBy(type: Point, context: FunctionContext): (a: bigint, b: bigint) => Interval {
  const zone = sessionZone(context);
  const local = (point: bigint): bigint => {
    if (!isFiniteTimestamp(point)) throw new SqlError('22008', 'timestamp out of range');
    return type === 'timestamp' ? point : localOf(point, zone);
  };
  return (a, b) =>
    a < b ? negateInterval(calendarDifference(local(b), local(a))) : calendarDifference(local(a), local(b));
}

function ages(type: 'timestamp' | 'timestamptz'): FunctionDefinition[] {
  const shared = { name: 'age', returns: 'interval' } as const;
  return [
    defineScalar({
      ...shared,
      args: [type, type],
      volatility: volatilityOf(type),
      doc: 'The difference in years, months and days.',
      bind: ({ context }) => ageBy(type, context),
    }),
    defineScalar({
      ...shared,
      args: [type],
      volatility: 'stable',
      doc: 'The age at the start of today.',
      bind: ({ context }) => {
        const age = ageBy(type, context);
        const today = timestamptzToDate(context.now, sessionZone(context));
        const midnight = type === 'timestamp' ? dateToTimestamp(today) : dateToTimestamptz(today, sessionZone(context));
        return (point: bigint) => age(midnight, point);
      },
    }),
  ];
}

type End = bigint | null;

/** A known end comes first, and the earlier of two. */
function ordered(a: End, b: End): [End, End] {
  return a === null || (b !== null && b < a) ? [b, a] : [a, b];
}

function periodsOverlap([start1, end1]: [End, End], [start2, end2]: [End, End]): boolean | null {
  if (start1 === null || start2 === null) return null;
  if (start1 === start2) return end1 === null || end2 === null ? null : true;
  const [firstEnd, secondStart, secondEnd] = start1 < start2 ? [end1, start2, end2] : [end2, start1, end1];
  if (firstEnd === null) return null;
  return secondStart < firstEnd || (secondEnd === null ? null : false);
}

function overlaps(type: Point): FunctionDefinition[] {
  const endings = [type, 'interval'] as const;
  return endings.flatMap((first) =>
    endings.map((second) =>
      defineScalar({
        name: 'overlaps',
        args: [type, first, type, second],
        returns: 'bool',
        strict: false,
        volatility: volatilityOf(type),
        doc: 'Whether two periods, each a start with an end or a length, share a moment.',
        bind: ({ context }) => {
          const add = adder(type, context);
          const period = (start: End, end: End | Interval): [End, End] =>
            ordered(start, end === null || typeof end === 'bigint' ? end : start === null ? null : add(start, end));
          return (start1: End, end1: End | Interval, start2: End, end2: End | Interval) =>
            periodsOverlap(period(start1, end1), period(start2, end2));
        },
      }),
    ),
  );
}

function series(type: Point): FunctionDefinition {
  return defineSet({
    name: 'generate_series',
    args: [type, type, 'interval'],
    returns: type,
    volatility: volatilityOf(type),
    doc: 'The times from a start to a stop, a step apart.',
    bind: ({ context }) => {
      const add = adder(type, context);
      return function* (start: bigint, stop: bigint, step: Interval) {
        const span = intervalSpan(step);
        if (span === 0n) throw new SqlError('22023', 'step size cannot equal zero');
        for (let at = start; span > 0n ? at <= stop : at >= stop; at = add(at, step)) yield at;
      };
    },
  });
}

const JUSTIFY = { args: ['interval'], returns: 'interval' } as const;

export const periodFunctions: readonly FunctionDefinition[] = [
  ...(['timestamp', 'timestamptz'] as const).flatMap((type) => [...ages(type), series(type)]),
  ...(['time', 'timestamp', 'timestamptz'] as const).flatMap(overlaps),
  defineScalar({ ...JUSTIFY, name: 'justify_hours', doc: 'Turns each 24 hours into a day.', body: justifyHours }),
  defineScalar({ ...JUSTIFY, name: 'justify_days', doc: 'Turns each 30 days into a month.', body: justifyDays }),
  defineScalar({
    ...JUSTIFY,
    name: 'justify_interval',
    doc: 'Carries hours and days, and gives all fields one sign.',
    body: justifyInterval,
  }),
];
