// Finds where neighbouring rows differ, so that a run of equal keys is hashed once.

/** Sets `flags[row]` for each row whose bytes differ from the row before it. `shift` is log2 of a row's width. */
export function markChanges(values: usize, count: i32, shift: i32, flags: usize): void {
  const width = 1 << shift;
  const end = count << shift;
  let at = width;
  while (at < end) {
    while (at + 32 <= end) {
      const here = values + at;
      const before = here - width;
      const first = v128.xor(v128.load(here), v128.load(before));
      if (v128.any_true(v128.or(first, v128.xor(v128.load(here, 16), v128.load(before, 16))))) break;
      at += 32;
    }
    for (const stop = min(at + 32, end); at < stop; at += width) {
      const difference = (load<u64>(values + at) ^ load<u64>(values + at - width)) << u64(64 - 8 * width);
      if (difference) store<u8>(flags + (at >> shift), 1);
    }
  }
}

/** Writes the number of each flagged row, and returns how many there are, or -1 if more than `most`. */
export function collectFlagged(flags: usize, count: i32, most: i32, out: usize): i32 {
  let found = 0;
  for (let row = 0; row < count; row += 16) {
    let mask = i8x16.bitmask(i8x16.ne(v128.load(flags + row), i8x16.splat(0)));
    for (; mask && row + ctz(mask) < count; mask &= mask - 1) {
      if (found >= most) return -1;
      store<i32>(out + (found++ << 2), row + ctz(mask));
    }
  }
  return found;
}
