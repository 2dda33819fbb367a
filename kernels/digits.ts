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

export function countDigits(value: u64): i32 {
  let count = 1;
  for (; value >= 10000; value /= 10000) count += 4;
  return count + i32(value >= 10) + i32(value >= 100) + i32(value >= 1000);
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
