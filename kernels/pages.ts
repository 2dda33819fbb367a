// Encodes the values of Parquet's pages. These kernels may read and write a few bytes past the end of an array.

const BLOCK = 128;
const MINIBLOCK = 32;
/** A repeat that packs into fewer bits than this does not repay the headers of a run of its own. */
const SHORTEST_RUN_BITS = 48;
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

/** Packs codes in groups of 8, the last of which is padded with zeros. */
function packLiterals(codes: usize, count: i32, width: i32, out: usize): usize {
  if (count === 0) return out;
  const groups = (count + 7) >> 3;
  out = writeVarint(out, 2 * groups + 1);
  const end = out + groups * width;
  let held: u64 = 0;
  let bits = 0;
  for (let at = 0; at < count; at++) {
    held |= u64(load<u32>(codes + (at << 2))) << bits;
    if ((bits += width) < 32) continue;
    store<u32>(out, u32(held));
    out += 4;
    held >>= 32;
    bits -= 32;
  }
  for (; out < end; held >>= 8) store<u8>(out++, u8(held));
  return end;
}

/** Parquet's hybrid of repeated and bit-packed runs, for codes of `width` bits. Returns the length. */
export function packRuns(codes: usize, count: i32, width: i32, out: usize): i32 {
  const start = out;
  let packedFrom = 0;
  for (let at = 0; at < count;) {
    const code = load<u32>(codes + (at << 2));
    let end = at + 1;
    while (end < count && load<u32>(codes + (end << 2)) === code) end++;
    if (end - at < 8 || (end - at) * width < SHORTEST_RUN_BITS) {
      at += 8;
      continue;
    }
    out = packLiterals(codes + (packedFrom << 2), at - packedFrom, width, out);
    out = writeVarint(out, 2 * (end - at));
    store<u32>(out, code);
    out += (width + 7) >> 3;
    packedFrom = at = end;
  }
  return i32(packLiterals(codes + (packedFrom << 2), count - packedFrom, width, out) - start);
}

/** PLAIN for texts that are not NULL: each has its length in front. Returns the length of them all. */
export function packTexts(offsets: usize, data: usize, nulls: usize, rows: i32, out: usize): i32 {
  const start = out;
  for (let row = 0; row < rows; row++) {
    if (nulls && load<u8>(nulls + row)) continue;
    const from = data + load<u32>(offsets + (row << 2));
    const length = load<u32>(offsets + (row << 2), 4) - load<u32>(offsets + (row << 2));
    store<u32>(out, length);
    for (let at: u32 = 0; at < length; at += 16) v128.store(out + at, v128.load(from + at), 4);
    out += 4 + length;
  }
  return i32(out - start);
}

/**
 * Numbers the distinct values of 8 bytes in the order met, and lists them in `entries`. `slots` has `2^slotBits` zeroed
 * words. Returns how many there are, or -1 if there are more than `most`.
 */
export function codeWords(
  values: usize,
  count: i32,
  slots: usize,
  slotBits: i32,
  most: i32,
  entries: usize,
  codes: usize,
): i32 {
  let size = 0;
  for (let at = 0; at < count; at++) {
    const bits = load<u64>(values + (at << 3));
    let slot = u32(((bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15) >> (64 - slotBits));
    let code = load<i32>(slots + (slot << 2)) - 1;
    while (code >= 0 && load<u64>(entries + (code << 3)) !== bits) {
      slot = (slot + 1) & ((1 << slotBits) - 1);
      code = load<i32>(slots + (slot << 2)) - 1;
    }
    if (code < 0) {
      if (size === most) return -1;
      store<u64>(entries + (size << 3), bits);
      code = size++;
      store<i32>(slots + (slot << 2), size);
    }
    store<i32>(codes + (at << 2), code);
  }
  return size;
}
