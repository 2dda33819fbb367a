// Each writes the numbers of the rows that lie in [low, high] (with `outside`, the others) and returns their count.

/** Writes at `end` the rows before `count` whose bit is set, where bit 0 is `row`. Returns the new end. */
function emitRows(bits: u64, row: i32, count: i32, end: usize): usize {
  if (count - row < 64) bits &= (u64(1) << u64(count - row)) - 1;
  if (bits === u64.MAX_VALUE) {
    let four = i32x4.add(i32x4.splat(row), i32x4(0, 1, 2, 3));
    for (const last = end + 256; end < last; end += 16, four = i32x4.add(four, i32x4.splat(4))) v128.store(end, four);
    return end;
  }
  for (; bits; bits &= bits - 1, end += 4) store<i32>(end, row + i32(ctz(bits)));
  return end;
}

function within<T>(values: v128, lows: v128, highs: v128): v128 {
  return v128.and(v128.ge<T>(values, lows), v128.le<T>(values, highs));
}

/** A lane of 32 bits for each of four values. */
function fourWithin<T>(at: usize, lows: v128, highs: v128): v128 {
  const first = inline.always(within<T>(v128.load(at), lows, highs));
  if (sizeof<T>() === 4) return first;
  return i32x4.shuffle(first, inline.always(within<T>(v128.load(at, 16), lows, highs)), 0, 2, 4, 6);
}

function eightWithin<T>(at: usize, lows: v128, highs: v128): v128 {
  const first = inline.always(fourWithin<T>(at, lows, highs));
  return i16x8.narrow_i32x4_s(first, inline.always(fourWithin<T>(at + 4 * sizeof<T>(), lows, highs)));
}

function sixteenWithin<T>(at: usize, lows: v128, highs: v128): v128 {
  if (sizeof<T>() === 1) return inline.always(within<T>(v128.load(at), lows, highs));
  const first = inline.always(eightWithin<T>(at, lows, highs));
  return i8x16.narrow_i16x8_s(first, inline.always(eightWithin<T>(at + 8 * sizeof<T>(), lows, highs)));
}

/** Takes 64 rows at a time as a bit each, so that a branch is seldom mispredicted. It reads past the last row. */
function selectRows<T>(values: usize, count: i32, low: T, high: T, outside: bool, out: usize): i32 {
  const lows = v128.splat<T>(low);
  const highs = v128.splat<T>(high);
  let end = out;
  for (let row = 0; row < count; row += 64) {
    let bits: u64 = 0;
    for (let shift: u64 = 0; shift < 64; shift += 16, values += 16 * sizeof<T>())
      bits |= u64(i8x16.bitmask(inline.always(sixteenWithin<T>(values, lows, highs)))) << shift;
    end = inline.always(emitRows(outside ? ~bits : bits, row, count, end));
  }
  return i32(end - out) >> 2;
}

export function selectBytes(values: usize, count: i32, low: u8, high: u8, outside: bool, out: usize): i32 {
  return selectRows<u8>(values, count, low, high, outside, out);
}

export function selectI32(values: usize, count: i32, low: i32, high: i32, outside: bool, out: usize): i32 {
  return selectRows<i32>(values, count, low, high, outside, out);
}

export function selectI64(values: usize, count: i32, low: i64, high: i64, outside: bool, out: usize): i32 {
  return selectRows<i64>(values, count, low, high, outside, out);
}

/** NaN lies in no range. */
export function selectF64(values: usize, count: i32, low: f64, high: f64, outside: bool, out: usize): i32 {
  return selectRows<f64>(values, count, low, high, outside, out);
}

function sixteenEqual(at: usize, wanted: v128): u64 {
  return u64(i8x16.bitmask(i8x16.eq(v128.load(at), wanted)));
}

/** A bit for each of 64 bytes. */
function equalBytes(at: usize, value: i8): u64 {
  const wanted = i8x16.splat(value);
  const low = inline.always(sixteenEqual(at, wanted)) | (inline.always(sixteenEqual(at + 16, wanted)) << 16);
  const high = inline.always(sixteenEqual(at + 32, wanted)) | (inline.always(sixteenEqual(at + 48, wanted)) << 16);
  return low | (high << 32);
}

/** In place of a range, writes the rows whose flag is `wanted` and that are not NULL. `nulls` may be 0. */
export function selectFlags(flags: usize, wanted: i8, nulls: usize, count: i32, out: usize): i32 {
  let end = out;
  for (let row = 0; row < count; row += 64) {
    const bits = inline.always(equalBytes(flags + row, wanted));
    end = inline.always(emitRows(nulls ? bits & equalBytes(nulls + row, 0) : bits, row, count, end));
  }
  return i32(end - out) >> 2;
}
