/**
 * The names of tables and columns. InfluxDB takes any name, and keeps tags apart from fields, so a name that SQL cannot
 * take as it is gets another one. Two different names never get the same.
 */
import { createHash } from 'node:crypto';
import { NANOSECONDS_COLUMN } from '../../catalog/point-keys.ts';
import { SYSTEM_COLUMNS } from '../../ddl/columns.ts';
import { clipText, MAX_NAME_BYTES } from '../../types/scalars/bytes.ts';

export const TIME_COLUMN = 'time';
const HASH_DIGITS = 12;

export type Part = 'measurement' | 'tag' | 'field';

/** A name that is too long keeps its start, and ends with a hash of the whole. */
export function shortened(name: string): string {
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, HASH_DIGITS);
  return `${clipText(name, MAX_NAME_BYTES - HASH_DIGITS - 1)}_${hash}`;
}

/** The name that is used where the plain one is taken. InfluxQL tells a tag from a field in the same way. */
export function qualified(name: string, part: Part): string {
  return shortened(`${name}::${part}`);
}

/** Whether the name could be the qualified name of something else. */
export function looksQualified(name: string): boolean {
  return /::(?:measurement|tag|field)$/.test(name);
}

export function isReservedColumn(name: string, hasNanoseconds: boolean): boolean {
  return (
    name === TIME_COLUMN ||
    (hasNanoseconds && name === NANOSECONDS_COLUMN) ||
    SYSTEM_COLUMNS.includes(name) ||
    looksQualified(name)
  );
}
