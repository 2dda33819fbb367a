/** Times given as a count since 1970. */
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textFormatter } from '../types/forms.ts';
import { T } from '../types/sql-type.ts';

/** The power of ten that turns each unit into microseconds. */
const SHIFTS = { s: 6, ms: 3, us: 0, ns: -3 };
export type EpochUnit = keyof typeof SHIFTS;

const [YEAR_1, YEAR_10000] = [-62_135_596_800_000_000n, 253_402_300_800_000_000n];

/** Rounds down to the microsecond. */
export function toMicros(count: bigint, unit: EpochUnit, exponent = 0): bigint {
  const shift = SHIFTS[unit] + exponent;
  if (shift >= 0) return count * 10n ** BigInt(shift);
  const divisor = 10n ** BigInt(-shift);
  return (count < 0n ? count - divisor + 1n : count) / divisor;
}

/** Undefined unless `number` is decimal text for a time in the years 1 to 9999. */
export function epochMicros(number: string, unit: EpochUnit): bigint | undefined {
  const [, whole, decimals = '', exponent = 0] =
    /^(-?\d{1,30})(?:\.(\d{1,30}))?(?:e([-+]?\d\d?))?$/i.exec(number) ?? [];
  if (whole === undefined) return undefined;
  const micros = toMicros(BigInt(whole + decimals), unit, Number(exponent) - decimals.length);
  return micros >= YEAR_1 && micros < YEAR_10000 ? micros : undefined;
}

/** The clock reading in UTC, without a zone. */
export const isoText: (micros: bigint) => string = textFormatter(T.timestamp, DEFAULT_FORMAT);
