/** The types whose text and binary forms have paths that go between bytes and vectors without making a `Value`. */
import type { SqlType } from './sql-type.ts';

export const enum Quick {
  None,
  Bool,
  Int2,
  Int4,
  Int8,
  Float4,
  Float8,
  Date,
  Timestamp,
  /** Stored exactly as both forms spell it. */
  Text,
}

const KINDS: Partial<Record<SqlType['name'], Quick>> = {
  bool: Quick.Bool,
  int2: Quick.Int2,
  int4: Quick.Int4,
  int8: Quick.Int8,
  float4: Quick.Float4,
  float8: Quick.Float8,
  date: Quick.Date,
  timestamp: Quick.Timestamp,
  timestamptz: Quick.Timestamp,
  text: Quick.Text,
  varchar: Quick.Text,
};

export function quickKind(type: SqlType): Quick {
  return KINDS[type.name] ?? Quick.None;
}

/** The microseconds from 1970, where vectors count from, to 2000, where binary forms do, in two 32-bit halves. */
export const EPOCH_SHIFT_HIGH = 0x35d01;
export const EPOCH_SHIFT_LOW = 0x3b37e000;

/** Whether a timestamp with this high half is within some 4,000 years of its epoch: valid, and not infinite. */
export function isOrdinaryTime(high: number): boolean {
  return high > -(2 ** 25) && high < 2 ** 25;
}
