/**
 * Time windows. A window is a UTC day, unless the rows are so thinly spread that this would make a great many
 * small files; then it is an aligned span of 8, 64, 512… days. NULL and each infinity have a window of their own.
 */
import { wordsOf, type FixedVector } from '../../types/vector.ts';

const MICROS_PER_DAY = 86_400_000_000;
const MIN_WINDOWS = 16;
const ROWS_PER_WINDOW = 4096;
export const WIDENING_BITS = 3;

// Day numbers beyond those of any finite time.
const MINUS_INFINITY_DAY = -(2 ** 30);
const INFINITY_DAY = 2 ** 30;
const NULL_DAY = 2 ** 30 + 1;
const SPECIAL_WINDOWS = new Map([
  [MINUS_INFINITY_DAY, '-infinity'],
  [INFINITY_DAY, 'infinity'],
  [NULL_DAY, 'null'],
]);

/** Gives each row's day as a number that rises with its time, NULL last. */
export function dayReader({ values, nulls }: FixedVector<BigInt64Array>): (row: number) => number {
  const words = wordsOf(values);
  return (row) => {
    if (nulls !== null && nulls[row]) return NULL_DAY;
    const low = words[2 * row];
    const high = words[2 * row + 1];
    if (high === -0x80000000) return MINUS_INFINITY_DAY;
    if (high === 0x7fffffff && low === -1) return INFINITY_DAY;
    // A day is a multiple of 2^13 microseconds, and without those bits a time fits a double exactly.
    return Math.floor((high * 2 ** 19 + (low >>> 13)) / (MICROS_PER_DAY / 2 ** 13));
  };
}

/** The aligned span of 2 to the power `bits` days that has the day. */
export function windowName(day: number, bits: number): string {
  return `${(day >> bits) << bits}+${1 << bits}`;
}

/** A window's first day and the day after its last. NULL, the infinities and a table without times have none. */
export function daysOf(window: string): { readonly first: number; readonly end: number } | undefined {
  const [first, length] = window.split('+').map(Number);
  return length ? { first, end: first + length } : undefined;
}

/** The narrowest window that has them all. They are equal, or lie in one aligned span. */
export function coveringWindow(windows: readonly string[]): string {
  if (windows.every((window) => window === windows[0])) return windows[0];
  const spans = windows.map((window) => daysOf(window)!);
  const [first, last] = [Math.min(...spans.map((span) => span.first)), Math.max(...spans.map(({ end }) => end)) - 1];
  let bits = 0;
  while (first >> bits !== last >> bits) bits += WIDENING_BITS;
  return windowName(first, bits);
}

/** Returns the name of each day's window, for `rows` rows that fall on `days`. */
export function chooseWindows(days: ReadonlySet<number>, rows: number): Map<number, string> {
  const finite = [...days].filter((day) => !SPECIAL_WINDOWS.has(day));
  let bits = 0;
  const windowCount = (): number => new Set(finite.map((day) => day >> bits)).size;
  while (windowCount() > Math.max(MIN_WINDOWS, rows / ROWS_PER_WINDOW)) bits += WIDENING_BITS;
  const nameOf = (day: number): string => SPECIAL_WINDOWS.get(day) ?? windowName(day, bits);
  return new Map([...days].map((day) => [day, nameOf(day)]));
}
