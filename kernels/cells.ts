// Keys in small ranges, as the digits of one number: the key's cell. The kernels may go 16 bytes past an end.

/** Writes the least and the greatest. There is at least one. */
export function spanOf(values: usize, count: i32, out: usize): void {
  const end = values + (count << 2);
  let low = v128.load32_splat(values);
  let high = low;
  v128.store(end, low);
  for (; values < end; values += 16) {
    low = i32x4.min_s(low, v128.load(values));
    high = i32x4.max_s(high, v128.load(values));
  }
  low = i32x4.min_s(low, i32x4.shuffle(low, low, 2, 3, 0, 1));
  high = i32x4.max_s(high, i32x4.shuffle(high, high, 2, 3, 0, 1));
  store<i32>(out, min(i32x4.extract_lane(low, 0), i32x4.extract_lane(low, 1)));
  store<i32>(out, max(i32x4.extract_lane(high, 0), i32x4.extract_lane(high, 1)), 4);
}

function fourFlags(flags: usize): v128 {
  return i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero(flags)));
}

export function widenFlags(flags: usize, count: i32, out: usize): void {
  for (let row = 0; row < count; row += 4) v128.store(out + (row << 2), inline.always(fourFlags(flags + row)));
}

/** Stops, and returns false, at a value that needs more than 32 bits. */
export function narrowLongs(longs: usize, count: i32, out: usize): bool {
  for (let row = 0; row < count; row++) {
    const value = load<i64>(longs + (row << 3));
    if (value !== i64(i32(value))) return false;
    store<i32>(out + (row << 2), i32(value));
  }
  return true;
}

/** Likewise, at a float that is not such an integer to the bit, as a negative zero is not. */
export function narrowFloats(floats: usize, count: i32, out: usize): bool {
  for (let row = 0; row < count; row++) {
    const whole = i32(load<f64>(floats + (row << 3)));
    if (reinterpret<i64>(f64(whole)) !== load<i64>(floats + (row << 3))) return false;
    store<i32>(out + (row << 2), whole);
  }
  return true;
}

/** Adds `weight` times each value's digit: its distance from `low`, or `size` for a NULL. `nulls` may be 0. */
export function addDigits(
  cells: usize,
  values: usize,
  nulls: usize,
  count: i32,
  low: i32,
  size: i32,
  weight: i32,
): void {
  for (let row = 0; row < count; row += 4) {
    let digits = i32x4.sub(v128.load(values + (row << 2)), i32x4.splat(low));
    if (nulls) digits = v128.bitselect(i32x4.splat(size), digits, i32x4.neg(inline.always(fourFlags(nulls + row))));
    const at = cells + (row << 2);
    v128.store(at, i32x4.add(v128.load(at), i32x4.mul(digits, i32x4.splat(weight))));
  }
}

/** Writes the first row of each cell for which `known` holds `unknown`, and returns their count. Lowers those by 1. */
export function unknownCells(cells: usize, count: i32, known: usize, unknown: i32, out: usize): i32 {
  let end = out;
  for (let row = 0; row < count; row++) {
    const at = known + (load<usize>(cells + (row << 2)) << 2);
    const id = load<i32>(at);
    store<i32>(end, row);
    store<i32>(at, id - i32(id === unknown));
    end += usize(id === unknown) << 2;
  }
  return i32(end - out) >> 2;
}
