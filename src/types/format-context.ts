import type { BaseTypeName } from './sql-type.ts';

/** Resolves the reg* types. Only the main thread has one. */
export interface ObjectNames {
  nameOf(type: BaseTypeName, oid: number): string;
  oidOf(type: BaseTypeName, name: string): number;
}

/** The settings that text forms depend on. Plain data, so it travels with work sent to other threads. */
export interface FormatSettings {
  /** As SHOW prints it: 'UTC', 'Europe/Madrid', '<+05>-05'. */
  readonly timeZone: string;
  readonly dateStyle: 'ISO' | 'SQL' | 'Postgres' | 'German';
  readonly dateOrder: 'MDY' | 'DMY' | 'YMD';
  readonly intervalStyle: 'postgres' | 'postgres_verbose' | 'sql_standard' | 'iso_8601';
  readonly extraFloatDigits: number;
  readonly byteaOutput: 'hex' | 'escape';
  /** When the transaction began: `now()`, and the base of 'now' and 'today'. */
  readonly now: bigint;
}

export interface FormatContext extends FormatSettings {
  readonly objects?: ObjectNames;
}

export const DEFAULT_FORMAT: FormatSettings = {
  timeZone: 'UTC',
  dateStyle: 'ISO',
  dateOrder: 'MDY',
  intervalStyle: 'postgres',
  extraFloatDigits: 1,
  byteaOutput: 'hex',
  now: 0n,
};

/** Just the plain data of a context, to send to another thread. */
export function settingsOf(context: FormatSettings): FormatSettings {
  const { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput, now } = context;
  return { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput, now };
}
