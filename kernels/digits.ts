// Writing whole numbers as text. Each function takes the address to write at and returns the one after.

export const MINUS: u8 = 0x2d;
export const ZERO: u8 = 0x30;

export function putByte(at: usize, byte: u8): usize {
  store<u8>(at, byte);
  return at + 1;
}

export function putTwoDigits(at: usize, value: u32): usize {
  const tens = (value * 103) >> 10;
  store<u16>(at, 0x3030 + tens + ((value - 10 * tens) << 8));
  return at + 2;
}

/** Exactly `count` digits, with leading zeros. */
export function putDigits(at: usize, value: u64, count: i32): usize {
  let left = count;
  for (; left >= 2; left -= 2) {
    const rest = value / 100;
    inline.always(putTwoDigits(at + left - 2, u32(value - 100 * rest)));
    value = rest;
  }
  if (left) store<u8>(at, ZERO + u8(value));
  return at + count;
}

const POWERS = memory.data<u64>([
  1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000, 100000000000, 1000000000000,
  10000000000000, 100000000000000, 1000000000000000, 10000000000000000, 100000000000000000, 1000000000000000000,
  10000000000000000000,
]);

export function powerOfTen(exponent: i32): u64 {
  return load<u64>(POWERS + (exponent << 3));
}

/** `value` is not 0. */
export function countDigits(value: u64): i32 {
  const fewest = (i32(64 - clz(value)) * 1233) >> 12;
  return fewest + i32(value >= inline.always(powerOfTen(fewest)));
}

/** The digits of a value under 10^8, one in each byte, first digit lowest. Each step halves all the groups at once. */
export function eightDigits(value: u32): u64 {
  const fours = u64(value / 10000) | (u64(value % 10000) << 32);
  const hundreds = ((fours * 10486) >> 20) & 0x7f0000007f;
  const twos = hundreds | ((fours - 100 * hundreds) << 16);
  const tens = ((twos * 103) >> 10) & 0xf000f000f000f;
  return tens | ((twos - 10 * tens) << 8);
}

export function putInteger(at: usize, value: i64): usize {
  if (u64(value) < 100) {
    // Without a branch on the number of digits, which small readings would mispredict.
    const tens = (u32(value) * 103) >> 10;
    const wide = usize(value >= 10);
    store<u8>(at, ZERO + tens);
    store<u8>(at + wide, ZERO + u32(value) - 10 * tens);
    return at + wide + 1;
  }
  if (value < 0) at = putByte(at, MINUS);
  const size = u64(value < 0 ? -value : value);
  return putDigits(at, size, countDigits(size));
}
