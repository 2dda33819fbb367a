/** The quick path for `YYYY-MM-DD[ HH:MM:SS[.ffffff]][ ][Z|+HH[[:]MM]]`. Anything else is left to the general reader. */
import { daysInMonth, daysOf, microsOf, SECONDS_PER_DAY } from './calendar.ts';
import { offsetOfLocal, type Zone } from './zone.ts';

const [SPACE, PLUS, DASH, POINT, ZERO, COLON, LETTER_T, LETTER_Z] = Buffer.from(' +-.0:TZ');
/** Fails every range check, and keeps the arithmetic in small integers. */
const NOT_DIGITS = 10_000;

function twoDigits(text: string, at: number): number {
  const tens = text.charCodeAt(at) - ZERO;
  const ones = text.charCodeAt(at + 1) - ZERO;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NOT_DIGITS;
}

/** Reads the first ten characters. */
export function readIsoDate(text: string): number | undefined {
  if (text.length < 10 || text.charCodeAt(4) !== DASH || text.charCodeAt(7) !== DASH) return undefined;
  const year = twoDigits(text, 0) * 100 + twoDigits(text, 2);
  const month = twoDigits(text, 5);
  const day = twoDigits(text, 8);
  const valid = year >= 1 && year <= 9999 && month >= 1 && month <= 12 && day >= 1 && day <= daysInMonth(year, month);
  return valid ? daysOf(year, month, day) : undefined;
}

function readOffset(text: string, at: number): number | undefined {
  if (text.charCodeAt(at) === SPACE) at++;
  const sign = text.charCodeAt(at);
  const length = text.length - at;
  if (sign === LETTER_Z && length === 1) return 0;
  if (sign !== PLUS && sign !== DASH) return undefined;
  const hasMinutes = length === 5 || (length === 6 && text.charCodeAt(at + 3) === COLON);
  if (!hasMinutes && length !== 3) return undefined;
  const hours = twoDigits(text, at + 1);
  const minutes = hasMinutes ? twoDigits(text, text.length - 2) : 0;
  if (hours > 15 || minutes > 59) return undefined;
  return sign === PLUS ? hours * 3600 + minutes * 60 : 0 - hours * 3600 - minutes * 60;
}

/** Without a `zone` the result is the clock reading, and a written offset is ignored. */
export function readIsoTimestamp(text: string, zone: Zone | undefined): bigint | undefined {
  const days = readIsoDate(text);
  if (days === undefined) return undefined;
  let seconds = days * SECONDS_PER_DAY;
  let micro = 0;
  let at = 10;
  if (text.length > at) {
    const separator = text.charCodeAt(at);
    if (text.length < 19 || (separator !== SPACE && separator !== LETTER_T)) return undefined;
    if (text.charCodeAt(13) !== COLON || text.charCodeAt(16) !== COLON) return undefined;
    const hour = twoDigits(text, 11);
    const minute = twoDigits(text, 14);
    const second = twoDigits(text, 17);
    if (hour > 23 || minute > 59 || second > 59) return undefined;
    seconds += hour * 3600 + minute * 60 + second;
    at = 19;
    if (at < text.length && text.charCodeAt(at) === POINT) {
      for (let weight = 100_000; ++at < text.length && weight >= 1; weight /= 10) {
        const digit = text.charCodeAt(at) - ZERO;
        if (digit < 0 || digit > 9) break;
        micro += digit * weight;
      }
    }
  }
  const offset = at < text.length ? readOffset(text, at) : zone ? offsetOfLocal(zone, seconds) : 0;
  return offset === undefined ? undefined : microsOf(zone ? seconds - offset : seconds, micro);
}
