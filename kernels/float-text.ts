// Writing a float as PostgreSQL does: the fewest digits that read back as the same value, and of those the nearest.
// The digits are found by Giulietti's Schubfach method. Like PostgreSQL, we never use the ends of a value's interval.
import { countDigits, MINUS, putByte, putDigits, putInteger, ZERO } from './digits';

const POINT: u8 = 0x2e;

/** The address of the entry for 10^0 in a table of powers of ten: 128 leading bits, rounded up, low half first. */
let powersOfTen: usize = 0;

export function setPowersOfTen(address: usize): void {
  powersOfTen = address;
}

function multiplyHigh(a: u64, b: u64): u64 {
  const aLow = a & 0xffffffff;
  const bLow = b & 0xffffffff;
  const middle = (a >> 32) * bLow + ((aLow * bLow) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + ((aLow * (b >> 32) + (middle & 0xffffffff)) >> 32);
}

/** The top word of `value` times a table entry, made odd if anything was dropped. */
function scale(power: usize, value: u64): u64 {
  const high = load<u64>(power, 8);
  const carried = inline.always(multiplyHigh(load<u64>(power), value));
  const middle = high * value + carried;
  return (inline.always(multiplyHigh(high, value)) + u64(middle < carried)) | u64(middle > 1);
}

/** Writes `significand × 2^exponent`. At a power of two the next float down is nearer than the next one up. */
function putShortest(at: usize, significand: u64, exponent: i32, atPowerOfTwo: bool, plainBelow: i32): usize {
  const tens = (exponent * 1262611 - (atPowerOfTwo ? 524031 : 0)) >> 22;
  const shift = u64(exponent + ((-tens * 1741647) >> 19) + 1);
  const power = powersOfTen - 16 * tens;
  // In quarters of a unit in the last decimal place.
  const lowest = scale(power, (4 * significand - 2 + u64(atPowerOfTwo)) << shift) + 1;
  const value = scale(power, (4 * significand) << shift);
  const highest = scale(power, (4 * significand + 2) << shift) - 1;

  const digits = value >> 2;
  const fewer = digits / 10;
  const fewerAbove = 40 * fewer + 40 <= highest;
  if (digits >= 10 && lowest <= 40 * fewer !== fewerAbove)
    return putDecimal(at, fewer + u64(fewerAbove), tens + 1, plainBelow);
  const above = 4 * digits + 4 <= highest;
  const roundsUp = lowest <= 4 * digits !== above ? above : value + (digits & 1) > 4 * digits + 2;
  return putDecimal(at, digits + u64(roundsUp), tens, plainBelow);
}

/** Writes `digits × 10^exponent`, in scientific form unless its first digit is from 10^-4 up to `10^plainBelow`. */
function putDecimal(at: usize, digits: u64, exponent: i32, plainBelow: i32): usize {
  for (; digits % 10000 === 0; exponent += 4) digits /= 10000;
  for (; digits % 10 === 0; exponent++) digits /= 10;
  const count = countDigits(digits);
  const leading = exponent + count - 1;
  if (leading < -4 || leading >= plainBelow) {
    at = putByte(putByte(putWithPoint(at, digits, count, 1), 0x65), leading < 0 ? MINUS : 0x2b);
    return putDigits(at, abs(leading), abs(leading) < 100 ? 2 : 3);
  }
  if (leading < 0) return putDigits(putByte(putByte(at, ZERO), POINT), digits, -exponent);
  return exponent > 0
    ? putDigits(putDigits(at, digits, count), 0, exponent)
    : putWithPoint(at, digits, count, leading + 1);
}

function putWithPoint(at: usize, digits: u64, count: i32, whole: i32): usize {
  if (whole === count) return putDigits(at, digits, count);
  const end = putDigits(at + 1, digits, count);
  for (let place = 0; place < whole; place++) store<u8>(at + place, load<u8>(at + place, 1));
  store<u8>(at + whole, POINT);
  return end;
}

export function putFloat(at: usize, value: f64, single: bool): usize {
  if (value !== value) {
    store<u32>(at, 0x4e614e); // NaN
    return at + 3;
  }
  if (reinterpret<i64>(value) < 0) at = putByte(at, MINUS);
  const size = abs(value);
  if (size < 1e6 && size === trunc(size)) return inline.always(putInteger(at, i64(size)));
  if (size === Infinity) {
    store<u32>(at, 0x69666e49); // Infi
    store<u32>(at, 0x7974696e, 4); // nity
    return at + 8;
  }
  const fractionBits: u64 = single ? 23 : 52;
  const bits = single ? u64(reinterpret<u32>(f32(size))) : reinterpret<u64>(size);
  const biased = i32(bits >> fractionBits);
  const fraction = bits & ((1 << fractionBits) - 1);
  const significand = biased ? fraction | (1 << fractionBits) : fraction;
  return putShortest(at, significand, max(biased, 1) - (single ? 150 : 1075), !fraction && biased > 1, single ? 6 : 15);
}
