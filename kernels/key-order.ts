// Moves index keys nearly into their order: first into groups by 8 bits, and then within each group by 24 more. So only
// one group at a time is read at random. Keys may be read 8 bytes past their end.

const BUCKETS = 256;
/** For each of three digits. */
const COUNTS = memory.data(3 * 4 * BUCKETS, 16);

/** Keys end to end, as in Arrow, and the row that each first had. */
@unmanaged
class Keys {
  data: usize = 0;
  offsets: usize = 0;
  origins: usize = 0;
}

function wordAt(words: usize, at: u32): u32 {
  return load<u32>(words + (at << 2));
}

function add(word: usize, amount: u32): u32 {
  const before = load<u32>(word);
  store<u32>(word, before + amount);
  return before;
}

/** 32 bits of a key from bit `from` on, with zeros after its end. */
function bitsOf(keys: Keys, row: u32, from: i32): u32 {
  const start = wordAt(keys.offsets, row) + (from >> 3);
  const left = i32(wordAt(keys.offsets, row + 1) - start);
  const mask = left < 8 ? ~(u64.MAX_VALUE >> u64(8 * left)) : u64.MAX_VALUE;
  return u32(((bswap(load<u64>(keys.data + start)) & mask) << u64(from & 7)) >> 32);
}

/** Makes key `row` the key `place` of `to`, at its byte `at`. Returns its length. */
function moveKey(from: Keys, row: u32, to: Keys, place: u32, at: u32): u32 {
  const source = from.data + wordAt(from.offsets, row);
  const length = wordAt(from.offsets, row + 1) - wordAt(from.offsets, row);
  const target = to.data + at;
  if (length < 8) {
    for (let done: u32 = 0; done < length; done++) store<u8>(target + done, load<u8>(source + done));
  } else {
    for (let done: u32 = 0; done < length - 8; done += 8) store<u64>(target + done, load<u64>(source + done));
    store<u64>(target + length - 8, load<u64>(source + length - 8));
  }
  store<u32>(to.offsets + (place << 2), at + length, 4);
  return length;
}

/** How many leading bits some of the `origins`' keys share with the first's, up to `shared`. No key starts with another. */
export function sharedKeyBits(keys: Keys, first: u32, end: u32, shared: i32): i32 {
  const model = keys.data + wordAt(keys.offsets, wordAt(keys.origins, 0));
  for (; first < end; first++) {
    const key = keys.data + wordAt(keys.offsets, wordAt(keys.origins, first));
    for (let at = 0; 8 * at < shared; at += 8) {
      const differing = load<u64>(key + at) ^ load<u64>(model + at);
      if (differing) shared = min(shared, 8 * at + i32(clz(bswap(differing))));
    }
  }
  return shared;
}

/**
 * `places` and `cursors` have a number for each group. Without `to`, some of the `origins`' keys and their bytes are
 * counted there. With it, those keys are moved to where the numbers say.
 */
export function groupKeys(
  from: Keys,
  first: u32,
  end: u32,
  shared: i32,
  places: usize,
  cursors: usize,
  to: usize,
): void {
  for (; first < end; first++) {
    const row = wordAt(from.origins, first);
    const group = (inline.always(bitsOf(from, row, shared)) >> 24) << 2;
    const place = add(places + group, 1);
    const at = add(cursors + group, wordAt(from.offsets, row + 1) - wordAt(from.offsets, row));
    if (!to) continue;
    inline.always(moveKey(from, row, changetype<Keys>(to), place, at));
    store<u32>(changetype<Keys>(to).origins + (place << 2), row);
  }
}

function bucketOf(item: u64, digit: i32): usize {
  return COUNTS + ((digit * BUCKETS + i32(u8(item >> (32 + 8 * digit)))) << 2);
}

/** One stable pass. The digit's counts are in bytes. */
function distribute(from: usize, count: u32, digit: i32, to: usize): void {
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    const counter = COUNTS + ((digit * BUCKETS + bucket) << 2);
    const size = load<usize>(counter);
    store<usize>(counter, to);
    to += size;
  }
  for (const end = from + (count << 3); from < end; from += 8) {
    const item = load<u64>(from);
    store<u64>(add(bucketOf(item, digit), 8), item);
  }
}

/** Moves a group's keys in a stable order of their bits, which go to `words`. `scratch` has 16 bytes for each. */
export function sortGroup(from: Keys, first: u32, end: u32, shared: i32, to: Keys, words: usize, scratch: usize): void {
  const count = end - first;
  const sorted = scratch + (count << 3);
  memory.fill(COUNTS, 0, 3 * 4 * BUCKETS);
  for (let row = first; row < end; row++) {
    const item = (u64(inline.always(bitsOf(from, row, shared))) << 32) | u64(row);
    store<u64>(scratch + ((row - first) << 3), item);
    add(bucketOf(item, 0), 8);
    add(bucketOf(item, 1), 8);
    add(bucketOf(item, 2), 8);
  }
  distribute(scratch, count, 0, sorted);
  distribute(sorted, count, 1, scratch);
  distribute(scratch, count, 2, sorted);
  for (let place = first, at = wordAt(from.offsets, first); place < end; place++) {
    const item = load<u64>(sorted + ((place - first) << 3));
    at += inline.always(moveKey(from, u32(item), to, place, at));
    store<u32>(to.origins + (place << 2), wordAt(from.origins, u32(item)));
    store<u32>(words + (place << 2), u32(item >> 32));
  }
}
