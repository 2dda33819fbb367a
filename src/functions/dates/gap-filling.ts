/**
 * TimescaleDB's `time_bucket_gapfill`, `locf` and `interpolate`. The binder replaces their calls by a plan over the
 * two functions at the end of this file; see planner/binder/gap-filling.ts.
 */
import { floorToGrid, isFiniteDate, isFiniteTimestamp } from '../../types/datetime/calendar.ts';
import { dateToTimestamp, timestampToDate } from '../../types/datetime/conversions.ts';
import { addToTimestamp } from '../../types/datetime/interval.ts';
import { zoneNamed, type Zone } from '../../types/datetime/zone.ts';
import { roundedQuotient } from '../../types/decimal.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Interval, Value } from '../../types/value.ts';
import { defineScalar, defineSet, type Body, type FunctionDefinition, type TypeSpec } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { bucket, bucketsInZone, checkPeriod, wholeDays } from './buckets.ts';

type Time = number | bigint;

/** The buckets of one width, as values of the column's type. */
interface Buckets {
  floor(time: Time): Time;
  /** The bucket after the one that begins at `start`. */
  next(start: Time): Time;
}

function bucketsOf(type: SqlType, width: Time | Interval, zone: Zone | undefined): Buckets {
  if (typeof width !== 'object') {
    const step = BigInt(checkPeriod(width));
    const asTime = type.name === 'int8' ? BigInt : Number;
    return {
      floor: (time) => asTime(floorToGrid(BigInt(time), step, 0n)),
      next: (start) => asTime(BigInt(start) + step),
    };
  }
  if (type.name === 'date') {
    return {
      floor: (date: number) => timestampToDate(bucket(wholeDays(width), dateToTimestamp(date))),
      next: (date: number) => timestampToDate(addToTimestamp(dateToTimestamp(date), width)),
    };
  }
  if (zone) return bucketsInZone(zone, width);
  return { floor: (time: bigint) => bucket(width, time), next: (start: bigint) => addToTimestamp(start, width) };
}

/** The buckets from that of `start` on that come after the bucket `after` and before `end`. */
function* bucketsBetween(buckets: Buckets, start: Time, after: Time | null, end: Time): Generator<Time> {
  if (after !== null && after >= end) return;
  let time = after !== null && after >= start ? buckets.next(after) : buckets.floor(start);
  if (time === after) time = buckets.next(time);
  for (; time < end; time = buckets.next(time)) yield time;
}

function isFiniteTime({ name }: SqlType, time: Time): boolean {
  return name === 'date' ? isFiniteDate(time as number) : name.startsWith('int') || isFiniteTimestamp(time as bigint);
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
    const buckets = bucketsOf(type, width, zone === null ? undefined : zoneOf(zone));
    if (!isFiniteTime(type, start) || !isFiniteTime(type, finish))
      throw invalidArgument('start and finish must be finite');
    const upTo = (time: Time | null): Time => (time !== null && time < finish ? time : finish);
    if (isFirst) yield* bucketsBetween(buckets, start, null, upTo(own));
    if (isPresent) yield own;
    if (own !== null) yield* bucketsBetween(buckets, start, own, upTo(following));
  };
}

/** As in TimescaleDB, a line between two infinities has the value of the later one. */
function weightedMean(first: number, firstWeight: number, second: number, secondWeight: number): number {
  if (first === second || (Math.abs(first) === Infinity && first === -second)) return second;
  const total = firstWeight + secondWeight;
  const mean = (first * firstWeight + second * secondWeight) / total;
  // The products can overflow where the mean does not.
  return Number.isFinite(mean) ? mean : first * (firstWeight / total) + second * (secondWeight / total);
}

function interpolate(type: SqlType, time: Time, [t0, v0]: readonly Time[], [t1, v1]: readonly Time[]): Value {
  const [before, after] = [BigInt(time) - BigInt(t0), BigInt(t1) - BigInt(time)];
  if (before + after === 0n) return v0;
  if (layoutOf(type) === 'f64') {
    const value = weightedMean(Number(v0), Number(after), Number(v1), Number(before));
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
