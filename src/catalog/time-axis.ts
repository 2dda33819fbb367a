/**
 * A table's time as whole numbers, whatever its column's type: microseconds for a timestamp, days for a date, and the
 * number itself for an integer. The axis is cut into chunks of one width, and a chunk's rows stay or go together.
 */
import { DAY, floorToGrid } from '../types/datetime/calendar.ts';
import { INTEGER_BITS, type SqlType } from '../types/sql-type.ts';
import { INT64_MAX, INT64_MIN } from '../types/value.ts';
import type { Table } from './objects.ts';

/** Both ends are included. A NULL time is in no span. */
export interface TimeSpan {
  readonly low: bigint;
  readonly high: bigint;
}

export interface TimeAxis {
  readonly type: SqlType;
  /** The width of a chunk. It is a UTC day unless the time is an integer with a `chunk_interval`. */
  readonly chunk: bigint;
  /** The length of a day. Undefined for an integer without a `time_unit`. */
  readonly day: bigint | undefined;
  /** The qualified name of a user's function that tells an integer time's present value. */
  readonly clock?: string;
}

/** The values of the option `time_unit`, each with how many of it make a day. */
export const TIME_UNITS: Readonly<Record<string, bigint>> = {
  seconds: DAY / 1_000_000n,
  milliseconds: DAY / 1000n,
  microseconds: DAY,
  nanoseconds: DAY * 1000n,
};

/** These are TimescaleDB's. */
const DEFAULT_CHUNKS: Readonly<Record<string, bigint>> = { int2: 10_000n, int4: 100_000n, int8: 1_000_000n };

export function isIntegerType({ name }: SqlType): boolean {
  return name in INTEGER_BITS;
}

export function timeAxis(type: SqlType, options: Table['options']): TimeAxis {
  if (!isIntegerType(type)) return type.name === 'date' ? { type, chunk: 1n, day: 1n } : { type, chunk: DAY, day: DAY };
  const day = 'time_unit' in options ? TIME_UNITS[options.time_unit] : undefined;
  const chunk = 'chunk_interval' in options ? BigInt(options.chunk_interval) : (day ?? DEFAULT_CHUNKS[type.name]);
  return { type, chunk, day, clock: options.integer_now_func };
}

/** The place on the axis, which must have days, of an instant in microseconds since 1970. */
export function placeOf({ day }: TimeAxis, instant: bigint): bigint {
  return floorToGrid(instant * day!, DAY, 0n) / DAY;
}

export function chunkNumber({ chunk }: TimeAxis, time: bigint): bigint {
  return floorToGrid(time, chunk, 0n) / chunk;
}

/** The chunks that lie wholly between two times. NULL sets no limit. */
export function wholeChunks({ chunk }: TimeAxis, from: bigint | null, before: bigint | null): TimeSpan {
  const isFinite = (time: bigint | null): time is bigint => time !== null && time > INT64_MIN && time < INT64_MAX;
  const inRange = (time: bigint): bigint => (time < INT64_MIN ? INT64_MIN : time > INT64_MAX ? INT64_MAX : time);
  const low = isFinite(from) ? floorToGrid(from + chunk - 1n, chunk, 0n) : (from ?? INT64_MIN);
  const high = before === null ? INT64_MAX : (isFinite(before) ? floorToGrid(before, chunk, 0n) : before) - 1n;
  return high < INT64_MIN || low > INT64_MAX ? { low: 0n, high: -1n } : { low: inRange(low), high: inRange(high) };
}
