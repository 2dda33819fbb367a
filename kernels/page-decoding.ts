// Decodes the values of Parquet's pages. The bytes have passed a checksum, so nothing is validated. These kernels may
// read and write a few bytes past the end of an array.

/** The place that `readVarint` reads at, and moves on. */
let cursor: usize = 0;

function readVarint(): u64 {
  let value: u64 = 0;
  for (let shift: u64 = 0; ; shift += 7) {
    const byte = u64(load<u8>(cursor++));
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

function readSigned(): i64 {
  const zigzag = readVarint();
  return i64(zigzag >> 1) ^ -i64(zigzag & 1);
}

/** Writes a byte for each bit, lowest first. A `flip` of 1 inverts them. */
export function unpackFlags(bits: usize, count: i32, flip: i32, out: usize): void {
  const ones: u64 = 0x0101010101010101;
  for (let at = 0; at < count; at += 8) {
    const spread = (u64(load<u8>(bits++)) * ones) & 0x8040201008040201;
    store<u64>(out + at, (((spread + 0x7f * ones) >> 7) & ones) ^ (u64(flip) * ones));
  }
}

/** Turns definition levels into a flag for each NULL, and returns the number of rows that have a value. */
export function unpackLevels(levels: usize, rows: i32, nulls: usize): i32 {
  cursor = levels;
  for (let row = 0; row < rows;) {
    const header = i32(readVarint());
    const length = min(header & 1 ? (header >> 1) << 3 : header >> 1, rows - row);
    if (header & 1) unpackFlags(cursor, length, 1, nulls + row);
    else memory.fill(nulls + row, load<u8>(cursor) ^ 1, length);
    cursor += header & 1 ? usize(header >> 1) : 1;
    row += length;
  }
  store<u64>(nulls + rows, 0);
  let count = rows;
  for (let row = 0; row < rows; row += 8) count -= i32(popcnt(load<u64>(nulls + row)));
  return count;
}

/** RLE_DICTIONARY: a byte that gives the width, then a hybrid of repeated and bit-packed runs. */
export function unpackCodes(source: usize, count: i32, out: usize): void {
  const width = u32(load<u8>(source));
  const mask = (u64(1) << width) - 1;
  const last = out + (count << 2);
  cursor = source + 1;
  while (out < last) {
    const header = u32(readVarint());
    const packed = cursor;
    if (header & 1) {
      const end = min(out + ((header >> 1) << 5), last);
      for (let bit: u32 = 0; out < end; out += 4, bit += width)
        store<u32>(out, u32((load<u64>(packed + (bit >> 3)) >> (bit & 7)) & mask));
      cursor += (header >> 1) * width;
    } else {
      const end = min(out + ((header >> 1) << 2), last);
      const codes = i32x4.splat(u32(load<u32>(packed) & mask));
      for (; out < end; out += 16) v128.store(out, codes);
      out = end;
      cursor += (width + 7) >> 3;
    }
  }
}

function addDeltas<T extends number>(source: usize, out: usize): void {
  cursor = source;
  const blockLength = u32(readVarint());
  const miniblocks = u32(readVarint());
  const miniLength = blockLength / miniblocks;
  const last = out + u32(readVarint()) * sizeof<T>();
  let value = readSigned();
  store<T>(out, <T>value);
  out += sizeof<T>();
  while (out < last) {
    const least = readSigned();
    const widths = cursor;
    let packed = widths + miniblocks;
    for (let mini: u32 = 0; mini < miniblocks && out < last; mini++) {
      const width = u32(load<u8>(widths + mini));
      const mask = width === 64 ? u64.MAX_VALUE : (u64(1) << width) - 1;
      const end = min(out + miniLength * sizeof<T>(), last);
      for (let bit: u32 = 0; out < end; out += sizeof<T>(), bit += width) {
        let delta = load<u64>(packed + (bit >> 3)) >> (bit & 7);
        // A wide delta may reach into a ninth byte.
        if (width > 56 && bit & 7) delta |= u64(load<u8>(packed + (bit >> 3), 8)) << (64 - (bit & 7));
        value += least + i64(delta & mask);
        store<T>(out, <T>value);
      }
      packed += (miniLength >> 3) * width;
    }
    cursor = packed;
  }
}

/** DELTA_BINARY_PACKED, for integers of `size` bytes, 4 or 8. The page says how many there are. */
export function unpackDeltas(source: usize, size: i32, out: usize): void {
  if (size === 4) addDeltas<i32>(source, out);
  else addDeltas<i64>(source, out);
}

/** BYTE_STREAM_SPLIT: the first bytes of all the values, then their second bytes, and so on. */
export function joinStreams(source: usize, size: i32, count: i32, out: usize): void {
  for (let part = 0; part < size; part += 4, source += 4 * count) {
    for (let at = 0; at < count; at++) {
      const low = u32(load<u8>(source + at)) | (u32(load<u8>(source + count + at)) << 8);
      const high = u32(load<u8>(source + 2 * count + at)) | (u32(load<u8>(source + 3 * count + at)) << 8);
      store<u32>(out + at * size + part, low | (high << 16));
    }
  }
}

/** Takes the entries of `size` bytes, 4 or 8, that the codes name. */
export function lookUpCodes(codes: usize, count: i32, entries: usize, size: i32, out: usize): void {
  for (let at = 0; at < count; at++) {
    const code = load<u32>(codes + (at << 2));
    if (size === 4) store<u32>(out + (at << 2), load<u32>(entries + (code << 2)));
    else store<u64>(out + (at << 3), load<u64>(entries + (code << 3)));
  }
}

function spread<T extends number>(values: usize, nulls: usize, rows: i32, count: i32): void {
  for (let row = rows - 1; row >= count; row--) {
    const isPresent = i32(load<u8>(nulls + row)) ^ 1;
    count -= isPresent;
    store<T>(values + row * sizeof<T>(), load<T>(values + count * sizeof<T>()) & (<T>-isPresent));
  }
}

/** Moves the first `count` values to the rows that are not NULL, and zeroes the others. `size` is 1, 4, 8 or 16. */
export function spreadValues(values: usize, size: i32, nulls: usize, rows: i32, count: i32): void {
  if (size === 1) spread<i8>(values, nulls, rows, count);
  else if (size === 4) spread<i32>(values, nulls, rows, count);
  else if (size === 8) spread<i64>(values, nulls, rows, count);
  else
    for (let row = rows - 1; row >= count; row--)
      v128.store(values + (row << 4), load<u8>(nulls + row) ? i32x4.splat(0) : v128.load(values + (--count << 4)));
}

/** PLAIN for texts. Takes their lengths out from between them, so that they lie end to end from `out`. */
export function unpackTexts(source: usize, nulls: usize, rows: i32, offsets: usize, out: usize): void {
  let size: u32 = 0;
  store<u32>(offsets, 0);
  for (let row = 0; row < rows; row++) {
    if (!nulls || !load<u8>(nulls + row)) {
      const length = load<u32>(source);
      for (let at: u32 = 0; at < length; at += 16) v128.store(out + size + at, v128.load(source + at, 4));
      source += 4 + length;
      size += length;
    }
    store<u32>(offsets + (row << 2), size, 4);
  }
}
