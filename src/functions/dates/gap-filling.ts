/**
 * TimescaleDB's `time_bucket_gapfill`, `locf` and `interpolate`. The binder replaces their calls by a plan over the
 * two functions at the end of this file; see planner/binder/gap-filling.ts.
 */
import { floorToGrid, isFiniteTimestamp } from '../../types/datetime/calendar.ts';
import {
  dateToTimestamp,
  timestampToDate,
  timestampToTimestamptz,
  timestamptzToTimestamp,
} from '../../types/datetime/conversions.ts';
import { addToTimestamp } from '../../types/datetime/interval.ts';
import { zoneNamed, type Zone } from '../../types/datetime/zone.ts';
import { roundedQuotient } from '../../types/decimal.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Interval, Value } from '../../types/value.ts';
import { defineScalar, defineSet, type Body, type FunctionDefinition, type TypeSpec } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { bucket, checkPeriod } from './buckets.ts';

type Time = number | bigint;

/** Buckets are counted off on the local clock, and each is then turned back into a value of the column's type. */
interface Clock {
  toLocal(time: Time): bigint;
  fromLocal(local: bigint): Time;
  floor(local: bigint): bigint;
  next(local: bigint): bigint;
}

function integerClock(type: SqlType, width: bigint): Clock {
  return {
    toLocal: BigInt,
    fromLocal: type.name === 'int8' ? BigInt : Number,
    floor: (local) => floorToGrid(local, width, 0n),
    next: (local) => local + width,
  };
}

function clockOf(type: SqlType, width: Time | Interval, zone: Zone | undefined): Clock {
  if (typeof width !== 'object') return integerClock(type, BigInt(checkPeriod(width)));
  const steps = {
    floor: (local: bigint) => bucket(width, local),
    next: (local: bigint) => addToTimestamp(local, width),
  };
  if (type.name === 'date') return { ...steps, toLocal: dateToTimestamp, fromLocal: timestampToDate };
  if (!zone) return { ...steps, toLocal: BigInt, fromLocal: BigInt };
  return {
    ...steps,
    toLocal: (instant: bigint) => timestamptzToTimestamp(instant, zone),
    fromLocal: (local) => timestampToTimestamptz(local, zone),
  };
}

/** The buckets from that of `start` on that come after `after` and before `end`. A change of clocks repeats none. */
function* bucketsBetween(clock: Clock, start: Time, after: Time | null, end: Time): Generator<Time> {
  if (after !== null && after >= end) return;
  const from = after !== null && after > start ? after : start;
  for (let local = clock.floor(clock.toLocal(from)); ; local = clock.next(local)) {
    const time = clock.fromLocal(local);
    if (time >= end) return;
    if (after === null || time > after) yield (after = time);
  }
}

function invalidArgument(problem: string): SqlError {
  return new SqlError('22023', `invalid time_bucket_gapfill argument: ${problem}`);
}

function bucketsAround(type: SqlType): Body<Iterable<Value>> {
  const zoneOf = rememberLast(zoneNamed);
  return function* (
    own: Time | null,
    following: Time | null,
    isFirst: boolean,
    isPresent: boolean,
    start: Time | null,
    finish: Time | null,
    width: Time | Interval | null,
    zone: string | null,
  ) {
    if (width === null) throw invalidArgument('bucket_width cannot be NULL');
    if (start === null || finish === null)
      throw invalidArgument(`${start === null ? 'start' : 'finish'} cannot be NULL`);
    const clock = clockOf(type, width, zone === null ? undefined : zoneOf(zone));
    if (typeof width === 'object' && ![start, finish].every((bound) => isFiniteTimestamp(clock.toLocal(bound))))
      throw invalidArgument('start and finish must be finite');
    const upTo = (time: Time | null): Time => (time !== null && time < finish ? time : finish);
    if (isFirst) yield* bucketsBetween(clock, start, null, upTo(own));
    if (isPresent) yield own;
    if (own !== null) yield* bucketsBetween(clock, start, own, upTo(following));
  };
}

function interpolate(type: SqlType, time: Time, [t0, v0]: readonly Time[], [t1, v1]: readonly Time[]): Value {
  const [before, after] = [BigInt(time) - BigInt(t0), BigInt(t1) - BigInt(time)];
  if (before + after === 0n) return v0;
  if (layoutOf(type) === 'f64') {
    const value =
      v0 === v1 ? Number(v0) : (Number(v0) * Number(after) + Number(v1) * Number(before)) / Number(before + after);
    return type.name === 'float4' ? Math.fround(value) : value;
  }
  const value = roundedQuotient(BigInt(v0) * after + BigInt(v1) * before, before + after);
  if (BigInt.asIntN(8 * Number(type.name.at(-1)), value) !== value) throw new SqlError('22003', 'integer out of range');
  return type.name === 'int8' ? value : Number(value);
}

function marker(name: string, misuse: string): { name: string; volatility: 'stable'; strict: false; body(): never } {
  return {
    name,
    volatility: 'stable',
    strict: false,
    body(): never {
      throw unsupported(`${name} ${misuse}`);
    },
  };
}

const GAPFILL = { ...marker('time_bucket_gapfill', 'other than as a key of GROUP BY'), defaults: [null, null] };
const WITHOUT_GAPFILL = 'in a query that does not group by time_bucket_gapfill';

function gapfillOf(width: TypeSpec, time: TypeSpec): FunctionDefinition {
  return defineScalar({
    ...GAPFILL,
    args: [width, time, time, time],
    argNames: ['bucket_width', 'ts', 'start', 'finish'],
    returns: time,
    doc: 'Like time_bucket, and adds a row for each empty bucket from start up to finish.',
  });
}

const NUMBERS = ['int2', 'int4', 'int8', 'float4', 'float8'] as const;
const TIMES: readonly (readonly [width: TypeSpec, time: TypeSpec])[] = [
  ...(['int2', 'int4', 'int8'] as const).map((type) => [type, type] as const),
  ...(['date', 'timestamp', 'timestamptz'] as const).map((type) => ['interval', type] as const),
];

export const gapFilling: readonly FunctionDefinition[] = [
  ...TIMES.map(([width, time]) => gapfillOf(width, time)),
  defineScalar({
    ...GAPFILL,
    args: ['interval', 'timestamptz', 'text', 'timestamptz', 'timestamptz'],
    argNames: ['bucket_width', 'ts', 'timezone', 'start', 'finish'],
    returns: 'timestamptz',
    doc: 'The same, by the clocks of a time zone.',
  }),
  // Without this form, untyped bounds would be taken for a zone and a start.
  defineScalar({
    ...GAPFILL,
    args: ['interval', 'timestamptz', 'text', 'text'],
    defaults: [],
    returns: 'timestamptz',
    doc: 'The same in UTC, with start and finish as text.',
  }),
  defineScalar({
    ...marker('locf', WITHOUT_GAPFILL),
    args: ['anyelement', 'anyelement', 'bool'],
    argNames: ['value', 'prev', 'treat_null_as_missing'],
    defaults: [null, 'false'],
    returns: 'anyelement',
    doc: 'In a gap, the value in the last bucket before it, or else prev.',
  }),
  ...NUMBERS.map((type) =>
    defineScalar({
      ...marker('interpolate', WITHOUT_GAPFILL),
      args: [type, 'record', 'record'],
      argNames: ['value', 'prev', 'next'],
      defaults: [null, null],
      returns: type,
      doc: 'In a gap, the value on the line between its neighbours. prev and next are (time, value) beyond the range.',
    }),
  ),
  ...TIMES.map(([width, time]) =>
    defineSet({
      name: 'buckets_around',
      schema: 'varve',
      args: [time, time, 'bool', 'bool', time, time, width, 'text'],
      argNames: ['bucket', 'following', 'is_first', 'is_present', 'start', 'finish', 'bucket_width', 'timezone'],
      returns: time,
      strict: false,
      doc: "A bucket and the empty ones up to the following one, and before a group's first bucket the empty ones too.",
      bind: ({ returnType }) => bucketsAround(returnType),
    }),
  ),
  ...NUMBERS.map((type) =>
    defineScalar({
      name: 'value_between',
      schema: 'varve',
      args: ['anyelement', 'anyelement', type, 'anyelement', type],
      returns: type,
      doc: 'The value at a time on the line through two pairs of time and value.',
      bind({ argTypes: [{ name }], returnType }) {
        if (!TIMES.some(([, time]) => time === name)) throw unsupported(`interpolation over ${name}`);
        return (time: Time, t0: Time, v0: Time, t1: Time, v1: Time) =>
          interpolate(returnType, time, [t0, v0], [t1, v1]);
      },
    }),
  ),
];
