// Writing a float as PostgreSQL does: the fewest digits that read back as the same value, and of those the nearest.
// The digits are found by Giulietti's Schubfach method. Like PostgreSQL, we never use the ends of a value's interval.
import { countDigits, eightDigits, MINUS, powerOfTen, putByte, putDigits, putInteger, ZERO } from './digits';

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

/** The place of the last digit that can matter, as a power of ten. At a power of two the next float down is nearer. */
function lastPlace(exponent: i32, atPowerOfTwo: bool): i32 {
  return (exponent * 1262611 - (atPowerOfTwo ? 524031 : 0)) >> 22;
}

/** The shortest digits of `significand × 2^shift` times a table entry, perhaps with zeros after them. */
function exactDigits(power: usize, significand: u64, shift: u64, atPowerOfTwo: bool): u64 {
  // In quarters of a unit in the last decimal place.
  const lowest = scale(power, (4 * significand - 2 + u64(atPowerOfTwo)) << shift) + 1;
  const value = scale(power, (4 * significand) << shift);
  const highest = scale(power, (4 * significand + 2) << shift) - 1;

  const digits = value >> 2;
  const fewer = digits / 10;
  const fewerAbove = 40 * fewer + 40 <= highest;
  if (digits >= 10 && lowest <= 40 * fewer !== fewerAbove) return 10 * (fewer + u64(fewerAbove));
  const above = 4 * digits + 4 <= highest;
  return digits + u64(lowest <= 4 * digits !== above ? above : value + (digits & 1) > 4 * digits + 2);
}

/** A unit in the last decimal place, and a bound on the error of `quickDigits` in those terms. */
const UNIT: u64 = 1 << 60;
const DOUBT: u64 = 1 << 32;

function isClose(a: u64, b: u64): bool {
  return a - b + DOUBT <= 2 * DOUBT;
}

/** The same from one rough product, or 0 when that is too close to call. Not for powers of two or subnormals. */
function quickDigits(power: usize, significand: u64, shift: u64): u64 {
  const high = load<u64>(power, 8);
  const value = significand << shift;
  const carried = u64(load<u32>(power, 4)) * (value >> 32);
  const fraction = high * value + carried;
  const digits = inline.always(multiplyHigh(high, value)) + u64(fraction < carried);
  const rounded = (digits / 10) * 10;
  const past = (digits - rounded) * UNIT + (fraction >> 4);
  const reach = high >> (5 - shift);
  if (isClose(past, reach) || isClose(past + reach, 10 * UNIT) || isClose(fraction >> 4, UNIT / 2)) return 0;
  const nearest = select<u64>(rounded + 10, digits + (fraction >> 63), past + reach > 10 * UNIT);
  return select<u64>(rounded, nearest, past < reach);
}

/**
 * Writes `digits × 10^exponent`, in scientific form unless its first digit is from 10^-4 up to `10^plainBelow`.
 * There are at most 17 digits. May write 32 bytes in all.
 */
function putDecimal(at: usize, digits: u64, exponent: i32, plainBelow: i32): usize {
  const count = inline.always(countDigits(digits));
  const leading = exponent + count - 1;
  const padded = digits * inline.always(powerOfTen(17 - count));
  const nine = u32(padded / 100000000);
  const first = ZERO + u8(nine / 100000000);
  const upper = inline.always(eightDigits(nine % 100000000));
  const lower = inline.always(eightDigits(u32(padded - u64(nine) * 100000000)));
  const rest = v128.or(i64x2.replace_lane(i64x2.splat(upper), 1, lower), i8x16.splat(ZERO));
  const following = 16 - i32(select<u64>(clz(lower), 64 + clz(upper), lower !== 0) >> 3);
  if (leading < 0 && leading >= -4) {
    store<u64>(at, 0x303030302e30); // 0.0000
    v128.store(putByte(at + 1 - leading, first), rest);
    return at + 2 - leading + following;
  }
  const isPlain = leading >= 0 && leading < plainBelow;
  const before = isPlain ? leading : 0;
  v128.store(putByte(at, first), rest);
  at += 1 + before;
  if (following > before) {
    const places = i8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    v128.store(putByte(at, POINT), v128.swizzle(rest, i8x16.add(places, i8x16.splat(i8(before)))));
    at += 1 + following - before;
  }
  if (isPlain) return at;
  return putDigits(putByte(putByte(at, 0x65), leading < 0 ? MINUS : 0x2b), abs(leading), abs(leading) < 100 ? 2 : 3);
}

/** `size` is finite and above zero. */
function putShortest(at: usize, size: f64, single: bool): usize {
  const fractionBits: u64 = single ? 23 : 52;
  const bits = single ? u64(reinterpret<u32>(f32(size))) : reinterpret<u64>(size);
  const biased = i32(bits >> fractionBits);
  const fraction = bits & ((1 << fractionBits) - 1);
  const significand = biased ? fraction | (1 << fractionBits) : fraction;
  const exponent = max(biased, 1) - (single ? 150 : 1075);
  const atPowerOfTwo = !fraction && biased > 1;
  const tens = inline.always(lastPlace(exponent, atPowerOfTwo));
  const shift = u64(exponent + ((-tens * 1741647) >> 19) + 1);
  const power = powersOfTen - 16 * tens;
  let digits: u64 = biased && fraction ? inline.always(quickDigits(power, significand, shift)) : 0;
  if (!digits) digits = exactDigits(power, significand, shift, atPowerOfTwo);
  return inline.always(putDecimal(at, digits, tens, single ? 6 : 15));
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
  return putShortest(at, size, single);
}
