// Look-ups in the open-addressed tables of src/exec/hash, whose slots are described in slots.ts. Each writes the rows'
// ids, with -1 for a new key unless `insert` is set, and returns the table's new size.

import { mix, ODD } from './mix';

/** Writes one column of each key, of `width` words. A NULL leaves them 0, and sets `bit` in the word at `flags`. */
export function placeColumn(
  words: usize,
  width: i32,
  nulls: usize,
  count: i32,
  out: usize,
  stride: i32,
  flags: usize,
  bit: u32,
): void {
  if (width === 1) for (let row = 0; row < count; row++) store<u32>(out + row * stride, load<u32>(words + (row << 2)));
  else for (let row = 0; row < count; row++) store<u64>(out + row * stride, load<u64>(words + (row << 3)));
  for (let row = 0; nulls && row < count; row++) {
    if (!load<u8>(nulls + row)) continue;
    store<u32>(out + row * stride, 0);
    store<u32>(out + row * stride + ((width - 1) << 2), 0);
    store<u32>(flags + row * stride, load<u32>(flags + row * stride) | bit);
  }
}

/** Reads the next 8 bytes of a key, or the 4 that are left. It is unrolled for a `stride` that is a constant. */
function partOf(key: usize, at: i32, stride: i32): u64 {
  return at + 8 <= stride ? load<u64>(key + at) : at < stride ? u64(load<u32>(key + at)) : 0;
}

function hashKeysOf(stride: i32, words: usize, count: i32, seed: u32, out: usize): void {
  for (const end = out + (count << 2); out < end; out += 4, words += stride) {
    let hash = mix(u64(seed) * ODD, load<u64>(words));
    if (stride > 8) hash = mix(hash, inline.always(partOf(words, 8, stride)));
    for (let at = 16; at < stride; at += 8) hash = mix(hash, inline.always(partOf(words, at, stride)));
    store<u32>(out, u32((hash * ODD) >> 32));
  }
}

/** A key is `stride` bytes, at least 8. The usual sizes have loops of their own. */
export function hashKeys(words: usize, stride: i32, count: i32, seed: u32, out: usize): void {
  if (stride === 8) inline.always(hashKeysOf(8, words, count, seed, out));
  else if (stride === 12) inline.always(hashKeysOf(12, words, count, seed, out));
  else if (stride === 16) inline.always(hashKeysOf(16, words, count, seed, out));
  else hashKeysOf(stride, words, count, seed, out);
}

/** 0 for equal keys. */
function difference(a: usize, b: usize, stride: i32): u64 {
  let bits = load<u64>(a) ^ load<u64>(b);
  bits |= inline.always(partOf(a, 8, stride)) ^ inline.always(partOf(b, 8, stride));
  for (let at = 16; at < stride; at += 8) bits |= partOf(a, at, stride) ^ partOf(b, at, stride);
  return bits;
}

/** May read and write 16 bytes past the end. */
function copyBytes(to: usize, from: usize, length: usize): void {
  v128.store(to, v128.load(from));
  for (let at: usize = 16; at < length; at += 16) v128.store(to + at, v128.load(from + at));
}

function probeKeysOf(
  stride: i32,
  hashes: usize,
  count: i32,
  ids: usize,
  slots: usize,
  mask: u32,
  heldHashes: usize,
  size: i32,
  insert: bool,
  words: usize,
  keys: usize,
): i32 {
  for (const end = hashes + (count << 2); hashes < end; hashes += 4, ids += 4, words += stride) {
    const hash = load<u32>(hashes);
    let at = hash & mask;
    let id = -1;
    for (let slot: u32; (slot = load<u32>(slots + (at << 2))); at = (at + 1) & mask, id = -1) {
      id = i32(slot & mask) - 1;
      if ((slot ^ hash) <= mask && !inline.always(difference(words, keys + id * stride, stride))) break;
    }
    if (id < 0 && insert) {
      id = size++;
      inline.always(copyBytes(keys + id * stride, words, stride));
      store<u32>(heldHashes + (id << 2), hash);
      store<u32>(slots + (at << 2), (hash & ~mask) | size);
    }
    store<i32>(ids, id);
  }
  return size;
}

export function probeKeys(
  hashes: usize,
  count: i32,
  ids: usize,
  slots: usize,
  mask: u32,
  held: usize,
  size: i32,
  insert: bool,
  words: usize,
  keys: usize,
  stride: i32,
): i32 {
  if (stride === 8)
    return inline.always(probeKeysOf(8, hashes, count, ids, slots, mask, held, size, insert, words, keys));
  if (stride === 12)
    return inline.always(probeKeysOf(12, hashes, count, ids, slots, mask, held, size, insert, words, keys));
  if (stride === 16)
    return inline.always(probeKeysOf(16, hashes, count, ids, slots, mask, held, size, insert, words, keys));
  return probeKeysOf(stride, hashes, count, ids, slots, mask, held, size, insert, words, keys);
}

/** May read 16 bytes past the end. */
function sameBytes(a: usize, b: usize, length: usize): bool {
  let at: usize = 0;
  for (; at + 16 <= length; at += 16) if (v128.any_true(v128.xor(v128.load(a + at), v128.load(b + at)))) return false;
  return ctz(i8x16.bitmask(i8x16.ne(v128.load(a + at), v128.load(b + at)))) >= i32(length - at);
}

/** The texts are as in strings.ts, and so are the table's own: `heldOffsets` and `held`. `ids` may be `hashes`. */
export function probeTexts(
  hashes: usize,
  count: i32,
  ids: usize,
  slots: usize,
  mask: u32,
  heldHashes: usize,
  size: i32,
  insert: bool,
  offsets: usize,
  data: usize,
  heldOffsets: usize,
  held: usize,
): i32 {
  for (let row = 0; row < count; row++) {
    const hash = load<u32>(hashes + (row << 2));
    const text = data + load<usize>(offsets + (row << 2));
    const length = data + load<usize>(offsets + (row << 2), 4) - text;
    let at = hash & mask;
    let id = -1;
    for (let slot: u32; (slot = load<u32>(slots + (at << 2))); at = (at + 1) & mask, id = -1) {
      if ((slot ^ hash) > mask) continue;
      id = i32(slot & mask) - 1;
      const start = load<usize>(heldOffsets + (id << 2));
      if (load<usize>(heldOffsets + (id << 2), 4) - start !== length) continue;
      if (inline.always(sameBytes(text, held + start, length))) break;
    }
    if (id < 0 && insert) {
      id = size++;
      const end = load<usize>(heldOffsets + (id << 2));
      inline.always(copyBytes(held + end, text, length));
      store<usize>(heldOffsets + (id << 2), end + length, 4);
      store<u32>(heldHashes + (id << 2), hash);
      store<u32>(slots + (at << 2), (hash & ~mask) | size);
    }
    store<i32>(ids + (row << 2), id);
  }
  return size;
}
