/** The orders of numbers and text, on which those of the other types build. */
import type { Decimal } from './value.ts';

/** NaN equals itself and is greater than every number. */
export function compareNumbers(a: number | bigint, b: number | bigint): number {
  if (a < b) return -1;
  if (a > b) return 1;
  return Number(a !== a) - Number(b !== b);
}

/** Orders by code point, as UTF-8 bytes do; JavaScript's `<` puts surrogates too early. */
export function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let i = 0; i < shared; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return a.codePointAt(i)! - b.codePointAt(i)!;
  }
  return a.length - b.length;
}

const SPECIAL_RANK = { '-Infinity': -1, Infinity: 1, NaN: 2 };

export function compareDecimals(a: Decimal, b: Decimal): number {
  if (a.special || b.special)
    return (a.special ? SPECIAL_RANK[a.special] : 0) - (b.special ? SPECIAL_RANK[b.special] : 0);
  if (a.scale === b.scale) return compareNumbers(a.digits, b.digits);
  return a.scale < b.scale
    ? compareNumbers(a.digits * 10n ** BigInt(b.scale - a.scale), b.digits)
    : compareNumbers(a.digits, b.digits * 10n ** BigInt(a.scale - b.scale));
}
