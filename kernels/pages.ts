// The values of Parquet's data pages.

const BLOCK = 128;
const MINIBLOCK = 32;
const DELTAS = memory.data(8 * BLOCK, 8);

/** Moves the values that are not NULL to the front, and returns their number. A value has `size` bytes, 4 or 8. */
export function dropNulls(values: usize, size: i32, nulls: usize, rows: i32): i32 {
  let count = 0;
  for (let row = 0; row < rows; row++) {
    if (size === 4) store<u32>(values + (count << 2), load<u32>(values + (row << 2)));
    else store<u64>(values + (count << 3), load<u64>(values + (row << 3)));
    count += i32(!load<u8>(nulls + row));
  }
  return count;
}

function writeVarint(out: usize, value: u64): usize {
  for (; value >= 0x80; value >>= 7) store<u8>(out++, u8(value) | 0x80);
  store<u8>(out, u8(value));
  return out + 1;
}

function writeSigned(out: usize, value: i64): usize {
  return writeVarint(out, (value << 1) ^ (value >> 63));
}

/** Packs a miniblock of deltas, each less `least`, in as few bits as hold them all. Returns that width. */
function packMiniblock(deltas: usize, least: i64, out: usize): u32 {
  let all: u64 = 0;
  for (let at = 0; at < 8 * MINIBLOCK; at += 8) all |= load<i64>(deltas + at) - least;
  const width = 64 - clz(all);
  let held: u64 = 0;
  let bits: u64 = 0;
  for (let at = 0; width && at < 8 * MINIBLOCK; at += 8) {
    const value: u64 = load<i64>(deltas + at) - least;
    held |= value << bits;
    if ((bits += width) < 64) continue;
    store<u64>(out, held);
    out += 8;
    bits -= 64;
    held = bits ? value >> (width - bits) : 0;
  }
  store<u64>(out, held);
  return u32(width);
}

/** Differences wrap around at the width of `T`. */
function pack<T extends number>(values: usize, count: i32, out: usize): usize {
  out = writeVarint(writeVarint(writeVarint(out, BLOCK), BLOCK / MINIBLOCK), count);
  out = writeSigned(out, count ? i64(load<T>(values)) : 0);
  for (let left = count - 1; left > 0; left -= BLOCK) {
    const length = min(left, BLOCK);
    let least = i64.MAX_VALUE;
    for (let at = 0; at < length; at++, values += sizeof<T>()) {
      const delta = i64(<T>(load<T>(values, sizeof<T>()) - load<T>(values)));
      store<i64>(DELTAS + (at << 3), delta);
      least = min(least, delta);
    }
    for (let at = length; at < BLOCK; at++) store<i64>(DELTAS + (at << 3), least);
    const widths = writeSigned(out, least);
    out = widths + BLOCK / MINIBLOCK;
    for (let mini = 0; mini < BLOCK / MINIBLOCK; mini++) {
      const width = packMiniblock(DELTAS + 8 * MINIBLOCK * mini, least, out);
      store<u8>(widths + mini, width);
      out += (MINIBLOCK / 8) * width;
    }
  }
  return out;
}

/** DELTA_BINARY_PACKED, for integers of `size` bytes, 4 or 8. Returns the length. */
export function packDeltas(values: usize, size: i32, count: i32, out: usize): i32 {
  return i32((size === 4 ? pack<i32>(values, count, out) : pack<i64>(values, count, out)) - out);
}
