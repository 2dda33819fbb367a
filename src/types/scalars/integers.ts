/** Reading and range checks of the integer types. */
import { invalidText, outOfRange, SqlError } from '../errors.ts';
import { INT64_MAX, INT64_MIN } from '../value.ts';

/** The checks also turn the negative zero of float arithmetic into zero. */
export function checkedInt2(value: number): number {
  if (!(value >= -0x8000 && value <= 0x7fff)) throw outOfRange('smallint');
  return value | 0;
}

export function checkedInt4(value: number): number {
  if (!(value >= -0x80000000 && value <= 0x7fffffff)) throw outOfRange('integer');
  return value | 0;
}

export function checkedInt8(value: bigint): bigint {
  if (value < INT64_MIN || value > INT64_MAX) throw outOfRange('bigint');
  return value;
}

const INTEGER = /^[ \t-\r]*[+-]?\d+[ \t-\r]*$/;

function beyond(typeName: string, text: string): SqlError {
  return new SqlError('22003', `value "${text}" is out of range for type ${typeName}`);
}

function parseWithin(text: string, typeName: string, min: number, max: number): number {
  const value = parseInt(text, 10);
  // As in PostgreSQL, too many digits are reported before any junk that follows them.
  if (value < min || value > max) throw beyond(typeName, text);
  if (!INTEGER.test(text)) throw invalidText(typeName, text);
  return value;
}

export function parseInt2(text: string): number {
  return parseWithin(text, 'smallint', -0x8000, 0x7fff) | 0;
}

export function parseInt4(text: string): number {
  return parseWithin(text, 'integer', -0x80000000, 0x7fffffff) | 0;
}

export function parseInt8(text: string): bigint {
  // The rough check comes first because BigInt takes more than linear time over a long text.
  parseWithin(text, 'bigint', -(2 ** 63), 2 ** 63);
  const value = BigInt(text);
  if (value < INT64_MIN || value > INT64_MAX) throw beyond('bigint', text);
  return value;
}

/** Negative numbers wrap around. */
export function parseOid(text: string): number {
  return parseWithin(text, 'oid', -0x80000000, 0xffffffff) >>> 0;
}
