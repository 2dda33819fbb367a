/** PostgreSQL's `date_bin` and TimescaleDB's `time_bucket`. */
import {
  checkTimestamp,
  DAY,
  floorMod,
  floorToGrid,
  isFiniteTimestamp,
  monthIndexOf,
  POSTGRES_EPOCH,
  startOfMonth,
} from '../../types/datetime/calendar.ts';
import { dateToTimestamp, timestampToDate, timestamptzToTimestamp } from '../../types/datetime/conversions.ts';
import { addToTimestamp, intervalOutOfRange, negateInterval } from '../../types/datetime/interval.ts';
import { zoneNamed, type Zone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import { INT64_MAX, type Interval, type Value } from '../../types/value.ts';
import { defineScalar, type Body, type Grid, type ScalarFunction } from '../definition.ts';
import { ZonedBuckets } from './zoned-buckets.ts';

/** 2000-01-03, a Monday. Month buckets use only an origin's month, so they count from 2000-01-01. */
export const DEFAULT_ORIGIN = POSTGRES_EPOCH + 2n * DAY;

function fixedLength({ days, micros }: Interval): bigint {
  return days === 0 ? micros : BigInt(days) * DAY + micros;
}

function gridOf(stride: Value | undefined, origin: Value | undefined): Grid | undefined {
  if (!stride || (stride as Interval).months !== 0 || typeof origin !== 'bigint' || !isFiniteTimestamp(origin))
    return undefined;
  const width = fixedLength(stride as Interval);
  return width > 0n && width <= INT64_MAX ? { width, origin } : undefined;
}

function dateBin(stride: Interval, source: bigint, origin: bigint): bigint {
  if (!isFiniteTimestamp(source)) return source;
  if (!isFiniteTimestamp(origin)) throw new SqlError('22008', 'origin out of range');
  if (stride.months !== 0)
    throw new SqlError('0A000', 'timestamps cannot be binned into intervals containing months or years');
  const width = fixedLength(stride);
  if (width > INT64_MAX) throw intervalOutOfRange();
  if (width <= 0n) throw new SqlError('22008', 'stride must be greater than zero');
  return checkTimestamp(floorToGrid(source, width, origin));
}

export function checkPeriod<Width extends number | bigint>(width: Width): Width {
  if (width <= 0) throw new SqlError('22023', 'period must be greater than 0');
  return width;
}

export function bucket(width: Interval, local: bigint, origin = DEFAULT_ORIGIN): bigint {
  if (!isFiniteTimestamp(local)) return local;
  if (!isFiniteTimestamp(origin)) throw new SqlError('22023', 'invalid origin value: infinity');
  if (width.months === 0) return checkTimestamp(floorToGrid(local, checkPeriod(fixedLength(width)), origin));
  if (width.days !== 0 || width.micros !== 0n)
    throw new SqlError('0A000', 'month intervals cannot have day or time component');
  const index = monthIndexOf(local);
  const first = index - floorMod(index - monthIndexOf(origin), checkPeriod(width.months));
  return checkTimestamp(startOfMonth(first));
}

function shiftedBucket(width: Interval, local: bigint, offset: Interval, origin?: bigint): bigint {
  return addToTimestamp(bucket(width, addToTimestamp(local, negateInterval(offset)), origin), offset);
}

export function wholeDays(width: Interval): Interval {
  if (width.months === 0 && checkPeriod(fixedLength(width)) % DAY !== 0n) {
    const problem = fixedLength(width) < DAY ? 'must not have sub-day precision' : 'must be a multiple of a day';
    throw new SqlError('22023', `interval ${problem}`);
  }
  return width;
}

function wholeDaysOffset(offset: Interval): Interval {
  if (offset.micros % DAY !== 0n) throw new SqlError('22023', 'the offset of a date must be a whole number of days');
  return offset;
}

/** The origin and the offset move the boundaries on the local clock. */
export function bucketsInZone(zone: Zone, width: Interval, origin?: bigint, offset?: Interval): ZonedBuckets {
  const localOrigin = origin === undefined ? undefined : timestamptzToTimestamp(origin, zone);
  const floorLocal = (local: bigint): bigint =>
    offset ? shiftedBucket(width, local, offset, localOrigin) : bucket(width, local, localOrigin);
  return new ZonedBuckets(zone, width, floorLocal, !offset?.months);
}

function zonedBucket(): Body {
  let last: { width: Interval; name: string; origin: bigint | null; offset: Interval | null } | undefined;
  let buckets: ZonedBuckets;
  return (
    width: Interval | null,
    instant: bigint | null,
    name: string | null,
    origin: bigint | null,
    offset: Interval | null,
  ) => {
    if (width === null || instant === null || name === null) return null;
    if (last?.width !== width || last.name !== name || last.origin !== origin || last.offset !== offset) {
      buckets = bucketsInZone(zoneNamed(name), width, origin ?? undefined, offset ?? undefined);
      last = { width, name, origin, offset };
    }
    return buckets.floor(instant);
  };
}

const PLAIN = {
  name: 'time_bucket',
  argNames: ['bucket_width', 'ts'],
  monotoneIn: 1,
  doc: 'The start of the bucket that holds ts.',
};
const FROM_ORIGIN = {
  ...PLAIN,
  argNames: [...PLAIN.argNames, 'origin'],
  doc: 'The same, with buckets counted from origin.',
};
const SHIFTED = {
  name: PLAIN.name,
  argNames: [...PLAIN.argNames, 'offset'],
  doc: 'The same, with buckets moved by offset.',
};

function timestampBuckets(type: 'timestamp' | 'timestamptz'): ScalarFunction[] {
  const shared = { returns: type, kernel: 'bucket' } as const;
  const fromOrigin = { ...shared, args: ['interval', type, type], monotoneIn: 1 } as const;
  const grid: ScalarFunction['grid'] = ([width, , origin]) => gridOf(width, origin);
  return [
    defineScalar({
      ...fromOrigin,
      name: 'date_bin',
      doc: 'The start of the bin that holds a time, counted from an origin.',
      grid,
      body: dateBin,
    }),
    defineScalar({
      ...PLAIN,
      ...shared,
      args: ['interval', type],
      grid: ([width]) => gridOf(width, DEFAULT_ORIGIN),
      body: bucket,
    }),
    defineScalar({ ...FROM_ORIGIN, ...fromOrigin, grid, body: bucket }),
    // Not monotone: an offset in months sends several days to a month's last.
    defineScalar({
      ...SHIFTED,
      ...shared,
      args: ['interval', type, 'interval'],
      grid: ([width, , offset]) =>
        (offset as Interval | null)?.months === 0
          ? gridOf(width, DEFAULT_ORIGIN + fixedLength(offset as Interval))
          : undefined,
      body: shiftedBucket,
    }),
  ];
}

function dateBucket(width: Interval, date: number, origin?: number): number {
  const from = origin === undefined ? undefined : dateToTimestamp(origin);
  return timestampToDate(bucket(wholeDays(width), dateToTimestamp(date), from));
}

function integerBuckets(type: 'int2' | 'int4' | 'int8', bits: number): ScalarFunction[] {
  const body = (width: number | bigint, value: number | bigint, offset: number | bigint = 0): Value => {
    const start = floorToGrid(BigInt(value), BigInt(checkPeriod(width)), BigInt(offset));
    if (BigInt.asIntN(bits, start) !== start) throw new SqlError('22008', 'timestamp out of range');
    return type === 'int8' ? start : Number(start);
  };
  return [
    defineScalar({ ...PLAIN, args: [type, type], returns: type, body }),
    defineScalar({ ...SHIFTED, args: [type, type, type], returns: type, monotoneIn: 1, body }),
  ];
}

export const buckets: readonly ScalarFunction[] = [
  ...timestampBuckets('timestamp'),
  ...timestampBuckets('timestamptz'),
  defineScalar({
    name: PLAIN.name,
    args: ['interval', 'timestamptz', 'text', 'timestamptz', 'interval'],
    argNames: [...PLAIN.argNames, 'timezone', 'origin', 'offset'],
    defaults: [null, null],
    returns: 'timestamptz',
    strict: false,
    doc: 'The start of the bucket that holds ts, by the clocks of a time zone.',
    bind: zonedBucket,
  }),
  defineScalar({ ...PLAIN, args: ['interval', 'date'], returns: 'date', body: dateBucket }),
  defineScalar({ ...FROM_ORIGIN, args: ['interval', 'date', 'date'], returns: 'date', body: dateBucket }),
  defineScalar({
    ...SHIFTED,
    args: ['interval', 'date', 'interval'],
    returns: 'date',
    body: (width: Interval, date: number, offset: Interval) =>
      timestampToDate(shiftedBucket(wholeDays(width), dateToTimestamp(date), wholeDaysOffset(offset))),
  }),
  ...integerBuckets('int2', 16),
  ...integerBuckets('int4', 32),
  ...integerBuckets('int8', 64),
];
