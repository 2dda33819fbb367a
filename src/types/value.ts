/**
 * The scalar form of each type. Values are plain data and immutable, so they cross threads as they are.
 *
 *   bool                                       boolean
 *   int2, int4, oid, xid, reg*, float4/8       number (a float4 is always `Math.fround`ed)
 *   int8                                       bigint
 *   date                                       number: days since 1970-01-01
 *   time                                       bigint: microseconds since midnight
 *   timestamp, timestamptz                     bigint: microseconds since 1970-01-01
 *   numeric, interval                          Decimal, Interval
 *   bytea                                      Uint8Array
 *   arrays, int2vector, oidvector              SqlArray
 *   record                                     Value[]
 *   uuid, jsonb                                string: the canonical output text
 *   the rest                                   string (a bpchar keeps its padding; void is '')
 */
export type Value =
  null | boolean | number | bigint | string | Uint8Array | Decimal | Interval | SqlArray | readonly Value[];

/** `digits × 10^-scale`, with `scale ≥ 0` the number of decimals shown. */
export interface Decimal {
  readonly digits: bigint;
  readonly scale: number;
  readonly special?: 'NaN' | 'Infinity' | '-Infinity';
}

export interface Interval {
  readonly months: number;
  readonly days: number;
  readonly micros: bigint;
}

/** `items` is flat, in row-major order. An empty array has no dimensions. */
export interface SqlArray {
  readonly items: readonly Value[];
  readonly lengths: readonly number[];
  readonly lowerBounds: readonly number[];
}

export function sqlArray(items: readonly Value[], lowerBound = 1): SqlArray {
  return items.length === 0
    ? { items, lengths: [], lowerBounds: [] }
    : { items, lengths: [items.length], lowerBounds: [lowerBound] };
}

export const INT64_MAX = 0x7fffffffffffffffn;
export const INT64_MIN = -0x8000000000000000n;
export const TIMESTAMP_INFINITY = INT64_MAX;
export const TIMESTAMP_MINUS_INFINITY = INT64_MIN;
export const DATE_INFINITY = 0x7fffffff;
export const DATE_MINUS_INFINITY = -0x80000000;
