/**
 * Reads the commonest spellings of values straight from bytes, allocating nothing. Each returns NaN or false for
 * whatever else it meets, valid or not, and leaves that to the type's own parser.
 */
import type { ByteWriter } from '../../types/byte-writer.ts';
import { POWERS_OF_TEN } from '../../types/decimal.ts';

const [DASH, POINT, ZERO] = [0x2d, 0x2e, 0x30];
const MAX_EXACT_DIGITS = 15;

export function quickInteger(bytes: Uint8Array, start: number, end: number): number {
  const first = bytes[start] === DASH ? start + 1 : start;
  if (first >= end || end - first > MAX_EXACT_DIGITS) return NaN;
  let value = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return NaN;
    value = value * 10 + digit;
  }
  return first > start ? 0 - value : value;
}

/** Where both the digits and the power of ten are exact in the type, one division rounds correctly. */
export const FLOAT8_EXACT = { digits: 2 ** 53, decimals: 22 };
export const FLOAT4_EXACT = { digits: 2 ** 24, decimals: 10 };

export function quickFloat(bytes: Uint8Array, start: number, end: number, exact: typeof FLOAT8_EXACT): number {
  const first = bytes[start] === DASH ? start + 1 : start;
  if (first >= end) return NaN;
  let digits = 0;
  let decimals = 0;
  for (let at = first; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit >= 0 && digit <= 9) digits = digits * 10 + digit;
    else if (bytes[at] === POINT && decimals === 0 && at + 1 < end) decimals = end - at - 1;
    else return NaN;
  }
  if (digits >= exact.digits || decimals > exact.decimals) return NaN;
  const value = decimals === 0 ? digits : digits / POWERS_OF_TEN[decimals];
  return first > start ? -value : value;
}

const TRUTHS = ['f', 't', '0', '1', 'false', 'true'];

export function quickBool(bytes: Uint8Array, start: number, end: number): number {
  for (let word = 0; word < TRUTHS.length; word++) {
    const text = TRUTHS[word];
    if (text.length !== end - start) continue;
    let at = 0;
    while (at < text.length && bytes[start + at] === text.charCodeAt(at)) at++;
    if (at === text.length) return word & 1;
  }
  return NaN;
}

const UUID_BYTES = 36;
/** The lower-case form of each hexadecimal digit, and 0 for every other byte. */
const HEX_DIGITS = Uint8Array.from({ length: 256 }, (_, byte) =>
  /[\da-f]/i.test(String.fromCharCode(byte)) ? byte | 0x20 : 0,
);

/** Appends a UUID that has its dashes in the usual places. */
export function quickUuid(bytes: Uint8Array, start: number, end: number, out: ByteWriter): boolean {
  if (end - start !== UUID_BYTES) return false;
  out.reserve(UUID_BYTES);
  const { bytes: target, length } = out;
  for (let at = 0; at < UUID_BYTES; at++) {
    const byte = bytes[start + at];
    const wantsDash = at === 8 || at === 13 || at === 18 || at === 23;
    if ((target[length + at] = !wantsDash ? HEX_DIGITS[byte] : byte === DASH ? DASH : 0) === 0) return false;
  }
  out.length += UUID_BYTES;
  return true;
}
