/**
 * Reads the commonest spellings of values straight from bytes, allocating nothing. Each returns NaN or false for
 * whatever else it meets, valid or not, and leaves that to the type's own parser.
 */
import type { ByteWriter } from '../../types/byte-writer.ts';
import { daysInMonth, daysOf, SECONDS_PER_DAY } from '../../types/datetime/calendar.ts';
import { offsetOfLocal, type Zone } from '../../types/datetime/zone.ts';
import { POWERS_OF_TEN } from '../../types/decimal.ts';

const [SPACE, PLUS, DASH, POINT, ZERO, COLON, LETTER_T, LETTER_Z] = [0x20, 0x2b, 0x2d, 0x2e, 0x30, 0x3a, 0x54, 0x5a];
const WORD = 2 ** 32;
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

/** Fails every range check. */
const NOT_DIGITS = 10_000;

function twoDigits(bytes: Uint8Array, at: number): number {
  const tens = bytes[at] - ZERO;
  const ones = bytes[at + 1] - ZERO;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NOT_DIGITS;
}

/** `YYYY-MM-DD` as days since 1970. */
export function quickDate(bytes: Uint8Array, start: number, end: number): number {
  if (end - start !== 10 || bytes[start + 4] !== DASH || bytes[start + 7] !== DASH) return NaN;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  const valid = year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
  return valid ? daysOf(year, month, day) : NaN;
}

/** `Z`, `+HH`, `+HHMM` or `+HH:MM`, perhaps after a space, as seconds. */
function quickOffset(bytes: Uint8Array, start: number, end: number): number {
  const at = bytes[start] === SPACE ? start + 1 : start;
  const length = end - at;
  if (length === 1 && bytes[at] === LETTER_Z) return 0;
  const hasMinutes = length === 5 || (length === 6 && bytes[at + 3] === COLON);
  if ((!hasMinutes && length !== 3) || (bytes[at] !== PLUS && bytes[at] !== DASH)) return NaN;
  const hours = twoDigits(bytes, at + 1);
  const minutes = hasMinutes ? twoDigits(bytes, end - 2) : 0;
  if (hours > 15 || minutes > 59) return NaN;
  return bytes[at] === PLUS ? hours * 3600 + minutes * 60 : 0 - hours * 3600 - minutes * 60;
}

/** Stores `whole × scale + rest`, which need not fit a double, in row `row` of `wordsOf` 64-bit integers. */
export function storeLong(words: Int32Array, row: number, whole: number, scale: number, rest: number): void {
  const low = (Math.imul(whole, scale) + rest) | 0;
  words[2 * row] = low;
  words[2 * row + 1] = Math.round((whole * scale + rest - (low >>> 0)) / WORD);
}

/** `YYYY-MM-DD HH:MM:SS[.ffffff][offset]`. Without a `zone` it is a clock reading, and an offset is ignored. */
export function quickTimestamp(
  bytes: Uint8Array,
  start: number,
  end: number,
  zone: Zone | undefined,
  words: Int32Array,
  row: number,
): boolean {
  if (end - start < 19 || (bytes[start + 10] !== SPACE && bytes[start + 10] !== LETTER_T)) return false;
  if (bytes[start + 13] !== COLON || bytes[start + 16] !== COLON) return false;
  const hour = twoDigits(bytes, start + 11);
  const minute = twoDigits(bytes, start + 14);
  const second = twoDigits(bytes, start + 17);
  const local = quickDate(bytes, start, start + 10) * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second;
  if (hour > 23 || minute > 59 || second > 59 || local !== local) return false;
  let at = start + 19;
  let micro = 0;
  if (at < end && bytes[at] === POINT) {
    const first = ++at;
    for (; at < end && at < first + 6 && bytes[at] >= ZERO && bytes[at] <= ZERO + 9; at++)
      micro = micro * 10 + bytes[at] - ZERO;
    if (at === first) return false;
    micro *= POWERS_OF_TEN[first + 6 - at];
  }
  const offset = at < end ? quickOffset(bytes, at, end) : zone ? offsetOfLocal(zone, local) : 0;
  if (offset !== offset) return false;
  storeLong(words, row, zone ? local - offset : local, 1_000_000, micro);
  return true;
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
