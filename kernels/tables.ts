// Look-ups in the open-addressed tables of src/exec/hash, whose slots are pairs of hash and id + 1. Each replaces the
// hashes at `ids` by ids, with -1 for a new key unless `insert` is set, and returns the table's new size.

/** Keeps loads that only warm the cache from being optimised away. */
export let touched = 0;

/** No load here waits for another, so their cache misses overlap. `mask` is for a slot's byte offset. */
function touchSlots(ids: usize, from: i32, to: i32, slots: usize, mask: usize): void {
  let all = 0;
  for (let row = from; row < to; row++) all ^= load<i32>(slots + ((load<usize>(ids + (row << 2)) << 3) & mask));
  touched ^= all;
}

/** Touches the key, or the text's offset, that each row's first slot points at. */
function touchEntries(ids: usize, from: i32, to: i32, slots: usize, mask: usize, entries: usize, stride: usize): void {
  let all = 0;
  for (let row = from; row < to; row++) {
    const next = load<usize>(slots + ((load<usize>(ids + (row << 2)) << 3) & mask), 4);
    all ^= load<i32>(entries + (next - usize(next !== 0)) * stride);
  }
  touched ^= all;
}

const STEP_ROWS = 128;

function mixWord(hash: u32, word: u32): u32 {
  const product = (hash ^ word) * 0x9e3779b1;
  return product ^ (product >> 15);
}

/** As in hash.ts. A key is `stride` bytes, at least 8. */
export function hashKeys(words: usize, stride: usize, count: i32, seed: u32, out: usize): void {
  for (let row = 0; row < count; row++, words += stride) {
    let hash = mixWord(mixWord(seed, load<u32>(words)), load<u32>(words, 4));
    for (let at: usize = 8; at < stride; at += 4) hash = mixWord(hash, load<u32>(words + at));
    hash *= 0x85ebca6b;
    store<u32>(out + (row << 2), hash ^ (hash >> 13));
  }
}

/** May read 16 bytes past the end. */
function sameBytes(a: usize, b: usize, length: usize): bool {
  let at: usize = 0;
  for (; at + 16 <= length; at += 16) if (v128.any_true(v128.xor(v128.load(a + at), v128.load(b + at)))) return false;
  if (at + 8 <= length) {
    if (load<u64>(a + at) !== load<u64>(b + at)) return false;
    at += 8;
  }
  return ((load<u64>(a + at) ^ load<u64>(b + at)) & ((u64(1) << u64((length - at) << 3)) - 1)) === 0;
}

/** May read and write 16 bytes past the end. */
function copyBytes(to: usize, from: usize, length: usize): void {
  for (let at: usize = 0; at < length; at += 16) v128.store(to + at, v128.load(from + at));
}

export function probeKeys(
  ids: usize,
  count: i32,
  slots: usize,
  mask: usize,
  size: i32,
  insert: bool,
  words: usize,
  keys: usize,
  stride: usize,
): i32 {
  for (let row = 0; row < count; row++, words += stride) {
    if (row % STEP_ROWS === 0 && mask > 0x3ffff) {
      touchSlots(ids, row, min(row + STEP_ROWS, count), slots, mask);
      touchEntries(ids, row, min(row + STEP_ROWS, count), slots, mask, keys, stride);
    }
    const hash = load<u32>(ids + (row << 2));
    let slot = (usize(hash) << 3) & mask;
    let id = load<i32>(slots + slot, 4) - 1;
    for (; id >= 0; slot = (slot + 8) & mask, id = load<i32>(slots + slot, 4) - 1) {
      if (load<u32>(slots + slot) === hash && inline.always(sameBytes(words, keys + usize(id) * stride, stride))) break;
    }
    if (id < 0 && insert) {
      id = size++;
      copyBytes(keys + usize(id) * stride, words, stride);
      store<u32>(slots + slot, hash);
      store<i32>(slots + slot, size, 4);
    }
    store<i32>(ids + (row << 2), id);
  }
  return size;
}

/** The texts are as in strings.ts, and so are the table's own: `heldOffsets` and `held`. */
export function probeTexts(
  ids: usize,
  count: i32,
  slots: usize,
  mask: usize,
  size: i32,
  insert: bool,
  offsets: usize,
  data: usize,
  heldOffsets: usize,
  held: usize,
): i32 {
  for (let row = 0; row < count; row++) {
    if (row % STEP_ROWS === 0 && mask > 0x3ffff) {
      touchSlots(ids, row, min(row + STEP_ROWS, count), slots, mask);
      touchEntries(ids, row, min(row + STEP_ROWS, count), slots, mask, heldOffsets, 4);
    }
    const hash = load<u32>(ids + (row << 2));
    const text = data + load<usize>(offsets + (row << 2));
    const length = data + load<usize>(offsets + (row << 2), 4) - text;
    let slot = (usize(hash) << 3) & mask;
    let id = load<i32>(slots + slot, 4) - 1;
    for (; id >= 0; slot = (slot + 8) & mask, id = load<i32>(slots + slot, 4) - 1) {
      if (load<u32>(slots + slot) !== hash) continue;
      const start = load<usize>(heldOffsets + (id << 2));
      if (load<usize>(heldOffsets + (id << 2), 4) - start === length && sameBytes(text, held + start, length)) break;
    }
    if (id < 0 && insert) {
      id = size++;
      const end = load<usize>(heldOffsets + (id << 2));
      copyBytes(held + end, text, length);
      store<usize>(heldOffsets + (id << 2), end + length, 4);
      store<u32>(slots + slot, hash);
      store<i32>(slots + slot, size, 4);
    }
    store<i32>(ids + (row << 2), id);
  }
  return size;
}
