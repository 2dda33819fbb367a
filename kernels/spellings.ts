// Reads the commonest spellings of numbers and times into a slot of eight bytes. Each reader declines whatever else it
// meets, valid or not, and may look at eight bytes past the end of its text.
import { MINUS, ZERO } from './digits';

const POINT: u8 = 0x2e;
const COLON: u8 = 0x3a;
/** So many digits fit 63 bits. Zeros before them do not count. */
const MOST_DIGITS = 18;
/** A double holds the powers of ten up to this one exactly. */
const MOST_DECIMALS = 22;
/** 1 in each byte, and the low halves of each 16 and each 32 bits. */
const EACH_BYTE: u64 = u64.MAX_VALUE / 0xff;
const LOW_BYTES: u64 = u64.MAX_VALUE / 0x101;
const LOW_PAIRS: u64 = u64.MAX_VALUE / 0x10001;
const POWERS_OF_TEN = memory.data<i64>([
  1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000, 100000000000, 1000000000000,
  10000000000000, 100000000000000, 1000000000000000, 10000000000000000, 100000000000000000,
]);

function powerOfTen(exponent: usize): i64 {
  return load<i64>(POWERS_OF_TEN + (exponent << 3));
}

/** Eight bytes, of which each digit has become its value. */
function digitsAt(at: usize): u64 {
  return load<u64>(at) ^ (0x30 * EACH_BYTE);
}

/** The high bit of at least the first byte that is no digit. */
function nonDigits(word: u64): u64 {
  return ((word + 0x76 * EACH_BYTE) | word) & (0x80 * EACH_BYTE);
}

/** Joins eight digits in pairs, then in fours, and then all. */
function valueOf(word: u64): u64 {
  word = ((word * (1 + (10 << 8))) >> 8) & LOW_BYTES;
  word = ((word * (1 + (100 << 16))) >> 16) & LOW_PAIRS;
  return (word * (1 + (u64(10000) << 32))) >> 32;
}

/** The upper half of a double's significand, by Dekker's method. Products of halves are exact. */
function upperHalf(value: f64): f64 {
  const spread = value * 134217729.0;
  return spread - (spread - value);
}

/**
 * The double nearest to `digits / power`, or NaN if that is too close to call. The remainder of a first quotient is
 * worked out exactly, and gives a correction that is good to some 50 more bits.
 */
function longQuotient(digits: i64, power: f64): f64 {
  const rough = f64(digits);
  const quotient = rough / power;
  const product = quotient * power;
  const a = upperHalf(quotient);
  const b = upperHalf(power);
  const productError = a * b - product + a * (power - b) + (quotient - a) * b + (quotient - a) * (power - b);
  const correction = (rough - product - productError + f64(digits - i64(rough))) / power;
  const nearest = quotient + correction * (1 + 1e-9);
  return nearest === quotient + correction * (1 - 1e-9) ? nearest : NaN;
}

function storeNumber(digits: i64, decimals: usize, negative: bool, bits: i32, slot: usize): bool {
  if (bits) {
    store<i64>(slot, negative ? -digits : digits);
    return !decimals && !(digits >> (bits - 1));
  }
  let size = f64(digits);
  if (decimals) {
    const power = f64(powerOfTen(decimals >> 1)) * f64(powerOfTen(decimals - (decimals >> 1)));
    // Where both the digits and the power of ten are exact, one division rounds correctly.
    size = digits >> 53 ? longQuotient(digits, power) : size / power;
  }
  store<f64>(slot, negative ? -size : size);
  return size === size;
}

/** An integer of so many `bits`, or with 0 a float. */
export function readNumber(at: usize, end: usize, bits: i32, slot: usize): bool {
  const whole = digitsAt(at) << (64 - 8 * u64(end - at));
  if (end - at - 1 < 8 && !nonDigits(whole)) return inline.always(storeNumber(valueOf(whole), 0, false, bits, slot));

  const negative = load<u8>(at) === MINUS;
  at += usize(negative);
  if (end - at - 1 >= usize(MOST_DECIMALS + 2)) return false;
  let digits: i64 = 0;
  let decimals: usize = 0;
  do {
    const word = digitsAt(at);
    const count = min(usize(ctz(nonDigits(word)) >> 3), end - at);
    if (!count || digits >= powerOfTen(usize(MOST_DIGITS) - count)) return false;
    digits = digits * powerOfTen(count) + valueOf(word << (64 - 8 * u64(count)));
    at += count;
    if (at + 1 < end && load<u8>(at) === POINT && !decimals) decimals = end - ++at;
  } while (at < end);
  return inline.always(storeNumber(digits, decimals, negative, bits, slot));
}

/** Anything but two digits gives a number that fails every range check. */
function twoDigits(at: usize): u32 {
  const tens = u32(load<u8>(at)) - ZERO;
  const ones = u32(load<u8>(at, 1)) - ZERO;
  return tens <= 9 && ones <= 9 ? 10 * tens + ones : 100000;
}

/** `YYYY-MM-DD` as days since 0000-03-01, or -1. */
function readDate(at: usize): i32 {
  const year = 100 * twoDigits(at) + twoDigits(at + 2);
  const month = twoDigits(at + 5);
  const day = twoDigits(at + 8);
  const leap = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
  const days: u32 = month === 2 ? 28 + u32(leap) : 30 + ((month + (month >> 3)) & 1);
  if (year - 1 >= 9999 || month - 1 >= 12 || day - 1 >= days) return -1;
  if (load<u8>(at, 4) !== MINUS || load<u8>(at, 7) !== MINUS) return -1;
  const years = year - u32(month < 3);
  return 365 * years + years / 4 - years / 100 + years / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
}

const NO_OFFSET = 1 << 30;

/** `Z`, `+HH` or `+HH:MM`, as seconds. */
function readOffset(at: usize, end: usize): i32 {
  const sign = load<u8>(at);
  if (end - at === 1 && sign === 0x5a) return 0;
  const hasMinutes = end - at === 6 && load<u8>(at, 3) === COLON;
  const hours = twoDigits(at + 1);
  const minutes = hasMinutes ? twoDigits(at + 4) : 0;
  if ((!hasMinutes && end - at !== 3) || (sign !== MINUS && sign !== 0x2b) || hours > 15 || minutes > 59)
    return NO_OFFSET;
  return (sign === MINUS ? -60 : 60) * i32(60 * hours + minutes);
}

/** `usual` is the offset of a time that gives none. Unless it is `zoned`, a time is a clock reading. */
export function readTimestamp(at: usize, end: usize, zoned: bool, usual: i32, slot: usize): bool {
  if (end - at < 19 || (load<u8>(at, 10) !== 0x20 && load<u8>(at, 10) !== 0x54)) return false;
  const day = readDate(at);
  const hour = twoDigits(at + 11);
  const minute = twoDigits(at + 14);
  const second = twoDigits(at + 17);
  if (day < 0 || hour > 23 || minute > 59 || second > 59 || load<u8>(at, 13) !== COLON || load<u8>(at, 16) !== COLON)
    return false;
  at += 19;
  let micros: u32 = 0;
  if (at < end && load<u8>(at) === POINT) {
    const first = ++at;
    for (let place: u32 = 100000; at < end && place && u32(load<u8>(at)) - ZERO <= 9; place /= 10) {
      micros += place * (u32(load<u8>(at++)) - ZERO);
    }
    if (at === first) return false;
  }
  const offset = at < end ? readOffset(at, end) : usual;
  const seconds = (i64(day) - 719468) * 86400 + 3600 * hour + 60 * minute + second;
  store<i64>(slot, (seconds - (zoned ? offset : 0)) * 1000000 + micros);
  return offset !== NO_OFFSET;
}
