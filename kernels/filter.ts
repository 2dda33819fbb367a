// Each writes the numbers of the rows that lie in [low, high] (with `outside`, the others) and returns their count.

// Writes every candidate and advances only past matches, so there is no branch to mispredict.
function emitFour(out: usize, found: i32, row: i32, mask: i32): i32 {
  store<i32>(out + (found << 2), row);
  found += mask & 1;
  store<i32>(out + (found << 2), row + 1);
  found += (mask >> 1) & 1;
  store<i32>(out + (found << 2), row + 2);
  found += (mask >> 2) & 1;
  store<i32>(out + (found << 2), row + 3);
  return found + (mask >> 3);
}

function within<T>(values: v128, lows: v128, highs: v128): v128 {
  return v128.and(v128.ge<T>(values, lows), v128.le<T>(values, highs));
}

function selectTail<T>(
  values: usize,
  row: i32,
  count: i32,
  low: T,
  high: T,
  outside: bool,
  out: usize,
  found: i32,
): i32 {
  for (; row < count; row++) {
    const value = load<T>(values + row * sizeof<T>());
    store<i32>(out + (found << 2), row);
    found += i32(value >= low && value <= high) ^ i32(outside);
  }
  return found;
}

export function selectBytes(values: usize, count: i32, low: u8, high: u8, outside: bool, out: usize): i32 {
  const lows = i8x16.splat(low);
  const highs = i8x16.splat(high);
  const flip = outside ? 0xffff : 0;
  let found = 0;
  let row = 0;
  for (; row + 16 <= count; row += 16) {
    const mask = i8x16.bitmask(inline.always(within<u8>(v128.load(values + row), lows, highs))) ^ flip;
    for (let at = 0; mask && at < 16; at += 4) found = inline.always(emitFour(out, found, row + at, (mask >> at) & 15));
  }
  return selectTail<u8>(values, row, count, low, high, outside, out, found);
}

export function selectI32(values: usize, count: i32, low: i32, high: i32, outside: bool, out: usize): i32 {
  const lows = i32x4.splat(low);
  const highs = i32x4.splat(high);
  const flip = outside ? 15 : 0;
  let found = 0;
  let row = 0;
  for (; row + 4 <= count; row += 4) {
    const four = v128.load(values + (row << 2));
    const mask = i32x4.bitmask(v128.and(i32x4.ge_s(four, lows), i32x4.le_s(four, highs))) ^ flip;
    if (mask) found = inline.always(emitFour(out, found, row, mask));
  }
  return selectTail<i32>(values, row, count, low, high, outside, out, found);
}

function selectWide<T>(values: usize, count: i32, low: T, high: T, outside: bool, out: usize): i32 {
  const lows = v128.splat<T>(low);
  const highs = v128.splat<T>(high);
  const flip = outside ? 15 : 0;
  let found = 0;
  let row = 0;
  for (; row + 4 <= count; row += 4) {
    const first = inline.always(within<T>(v128.load(values + (row << 3)), lows, highs));
    const second = inline.always(within<T>(v128.load(values + (row << 3), 16), lows, highs));
    const mask = i32x4.bitmask(i32x4.shuffle(first, second, 0, 2, 4, 6)) ^ flip;
    if (mask) found = inline.always(emitFour(out, found, row, mask));
  }
  return selectTail<T>(values, row, count, low, high, outside, out, found);
}

export function selectI64(values: usize, count: i32, low: i64, high: i64, outside: bool, out: usize): i32 {
  return selectWide<i64>(values, count, low, high, outside, out);
}

/** NaN lies in no range. */
export function selectF64(values: usize, count: i32, low: f64, high: f64, outside: bool, out: usize): i32 {
  return selectWide<f64>(values, count, low, high, outside, out);
}
