/**
 * The one shortcut past the general reader of dates and times. It reads their commonest spellings from bytes and
 * allocates nothing. It gives NaN, false or undefined for anything else, valid or not.
 */
import { storeLong, wordsOf } from '../vector.ts';
import { daysInMonth, daysOf, SECONDS_PER_DAY } from './calendar.ts';
import { offsetOfLocal, type Zone } from './zone.ts';

const [SPACE, PLUS, DASH, POINT, ZERO, COLON, LETTER_T, LETTER_Z] = [0x20, 0x2b, 0x2d, 0x2e, 0x30, 0x3a, 0x54, 0x5a];
/** This fails every range check. */
const NOT_DIGITS = 10_000;

function twoDigits(bytes: Uint8Array, at: number): number {
  const tens = bytes[at] - ZERO;
  const ones = bytes[at + 1] - ZERO;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NOT_DIGITS;
}

/** Reads `YYYY-MM-DD` as days since 1970. */
export function readIsoDate(bytes: Uint8Array, start: number, end: number): number {
  if (end - start !== 10 || bytes[start + 4] !== DASH || bytes[start + 7] !== DASH) return NaN;
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  const valid = year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
  return valid ? daysOf(year, month, day) : NaN;
}

/** Reads ` HH:MM:SS` or `THH:MM:SS` as seconds. */
function readClock(bytes: Uint8Array, at: number, end: number): number {
  if (end - at < 9 || (bytes[at] !== SPACE && bytes[at] !== LETTER_T)) return NaN;
  if (bytes[at + 3] !== COLON || bytes[at + 6] !== COLON) return NaN;
  const hour = twoDigits(bytes, at + 1);
  const minute = twoDigits(bytes, at + 4);
  const second = twoDigits(bytes, at + 7);
  return hour > 23 || minute > 59 || second > 59 ? NaN : hour * 3600 + minute * 60 + second;
}

/** Reads `Z`, `+HH`, `+HHMM` or `+HH:MM`, perhaps after a space, as seconds. */
function readOffset(bytes: Uint8Array, start: number, end: number): number {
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

/** Reads `YYYY-MM-DD[ HH:MM:SS[.ffffff][offset]]`. Without a `zone` it is a clock reading, and an offset is ignored. */
export function storeIsoTimestamp(
  bytes: Uint8Array,
  start: number,
  end: number,
  zone: Zone | undefined,
  words: Int32Array,
  row: number,
): boolean {
  const clock = end - start === 10 ? 0 : readClock(bytes, start + 10, end);
  const local = readIsoDate(bytes, start, start + 10) * SECONDS_PER_DAY + clock;
  if (local !== local) return false;
  let at = start + 19;
  let micro = 0;
  if (at < end && bytes[at] === POINT) {
    const first = ++at;
    for (; at < end && at < first + 6 && bytes[at] >= ZERO && bytes[at] <= ZERO + 9; at++)
      micro = micro * 10 + bytes[at] - ZERO;
    if (at === first) return false;
    for (let digits = at - first; digits < 6; digits++) micro *= 10;
  }
  const offset = at < end ? readOffset(bytes, at, end) : zone ? offsetOfLocal(zone, local) : 0;
  if (offset !== offset) return false;
  storeLong(words, row, zone ? local - offset : local, 1_000_000, micro);
  return true;
}

/** A string is copied here to be read. No spelling that is read here is longer. */
const scratch = new Uint8Array(40);
const result = new BigInt64Array(1);
const resultWords = wordsOf(result);

/** Gives the text's length, or 0 if it is too long. */
function copyToScratch(text: string): number {
  if (text.length > scratch.length) return 0;
  for (let at = 0; at < text.length; at++) scratch[at] = Math.min(text.charCodeAt(at), 0xff);
  return text.length;
}

export function isoDateOf(text: string): number {
  return readIsoDate(scratch, 0, copyToScratch(text));
}

export function isoTimestampOf(text: string, zone: Zone | undefined): bigint | undefined {
  return storeIsoTimestamp(scratch, 0, copyToScratch(text), zone, resultWords, 0) ? result[0] : undefined;
}
