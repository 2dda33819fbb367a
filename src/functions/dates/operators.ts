import { checkDate, DAY, isFiniteDate } from '../../types/datetime/calendar.ts';
import { dateToTimestamp, timeOfDay, timeToInterval } from '../../types/datetime/conversions.ts';
import {
  addIntervals,
  addToTimestamp,
  addToTimestamptz,
  divideInterval,
  multiplyInterval,
  negateInterval,
  subtractIntervals,
  subtractTimestamps,
} from '../../types/datetime/interval.ts';
import { sessionZone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import type { Interval, Value } from '../../types/value.ts';
import { castBody } from '../casts.ts';
import { bodyOf, defineScalar, type Body, type CallSite, type ScalarFunction, type TypeSpec } from '../definition.ts';
import { simple } from '../overloads.ts';
import { rememberLast } from '../remember.ts';

/** The operator, and the same with its operands exchanged. */
function eitherWay(definition: ScalarFunction): ScalarFunction[] {
  const bind = (site: CallSite): Body => {
    const body = bodyOf(definition, site);
    return (a: Value, b: Value) => body(b, a);
  };
  return [definition, { ...definition, args: definition.args.toReversed(), body: undefined, bind }];
}

type Shift = (value: never, interval: Interval) => Value;

/** `type + interval`, `interval + type` and `type - interval`. */
function shifts(type: TypeSpec, returns: TypeSpec, bind: (site: CallSite) => Shift): ScalarFunction[] {
  const shared = {
    args: [type, 'interval'],
    returns,
    volatility: type === 'timestamptz' ? 'stable' : 'immutable',
  } as const;
  const backwards = (site: CallSite): Shift => {
    const shift = bind(site);
    const negate = rememberLast(negateInterval);
    return (value, interval) => shift(value, negate(interval));
  };
  const shiftBy =
    (sign: bigint): ScalarFunction['shift'] =>
    (args, context) => {
      const { months, days, micros } = (args[0] ?? args[1]) as Interval;
      if (!type.startsWith('timestamp') || months !== 0) return undefined;
      const hasEvenDays = type === 'timestamp' || sessionZone(context).fixedOffset !== undefined;
      // Days and time of opposite signs could pass out of range between the two steps.
      return days === 0 || (hasEvenDays && BigInt(days) * micros >= 0n)
        ? sign * (BigInt(days) * DAY + micros)
        : undefined;
    };
  return [
    ...eitherWay(defineScalar({ ...shared, name: '+', doc: 'Adds an interval.', bind, shift: shiftBy(1n) })),
    defineScalar({ ...shared, name: '-', doc: 'Subtracts an interval.', bind: backwards, shift: shiftBy(-1n) }),
  ];
}

function addDays(date: number, days: number): number {
  return isFiniteDate(date) ? checkDate(date + days) : date;
}

function subtractDates(a: number, b: number): number {
  if (!isFiniteDate(a) || !isFiniteDate(b)) throw new SqlError('22008', 'cannot subtract infinite dates');
  return a - b;
}

const JOIN_DOC = 'Joins a date and a time of day.';

function joinDateAndTime(date: number, time: bigint): bigint {
  return addToTimestamp(dateToTimestamp(date), timeToInterval(time));
}

export const operators: readonly ScalarFunction[] = [
  ...eitherWay(simple('+', ['date', 'int4'], 'date', 'Adds days.', addDays)),
  simple('-', ['date', 'int4'], 'date', 'Subtracts days.', (date: number, days: number) => addDays(date, -days)),
  simple('-', ['date', 'date'], 'int4', 'The days between two dates.', subtractDates),
  ...eitherWay(simple('+', ['date', 'time'], 'timestamp', JOIN_DOC, joinDateAndTime)),
  simple('timestamp', ['date', 'time'], 'timestamp', JOIN_DOC, joinDateAndTime),
  defineScalar({
    name: 'timestamptz',
    args: ['date', 'time'],
    returns: 'timestamptz',
    volatility: 'stable',
    doc: "Joins a date and a time of day in the session's zone.",
    bind({ context }) {
      const inZone = castBody(T.timestamp, T.timestamptz, true, context);
      return (date: number, time: bigint) => inZone(joinDateAndTime(date, time));
    },
  }),
  ...shifts('date', 'timestamp', () => (date: number, interval) => addToTimestamp(dateToTimestamp(date), interval)),
  ...shifts('time', 'time', () => (time: bigint, interval) => timeOfDay(time + interval.micros)),
  ...shifts('timestamp', 'timestamp', () => addToTimestamp),
  ...shifts('timestamptz', 'timestamptz', ({ context }) => {
    const zone = sessionZone(context);
    return (instant: bigint, interval) => addToTimestamptz(instant, interval, zone);
  }),
  simple('-', ['time', 'time'], 'interval', 'The time between two times of day.', (a: bigint, b: bigint) =>
    timeToInterval(a - b),
  ),
  ...(['timestamp', 'timestamptz'] as const).map((type): ScalarFunction => ({
    ...simple(
      '-',
      [type, type],
      'interval',
      'The elapsed time, in days of 24 hours and a remainder.',
      subtractTimestamps,
    ),
    kernel: 'elapsed',
  })),
  simple('+', ['interval', 'interval'], 'interval', 'Adds intervals.', addIntervals),
  simple('-', ['interval', 'interval'], 'interval', 'Subtracts intervals.', subtractIntervals),
  simple('-', ['interval'], 'interval', 'Negates an interval.', negateInterval),
  ...eitherWay(simple('*', ['interval', 'float8'], 'interval', 'Scales an interval.', multiplyInterval)),
  simple('/', ['interval', 'float8'], 'interval', 'Divides an interval.', divideInterval),
];
