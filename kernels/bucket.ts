// Within these bounds nothing overflows, and every bucket's start is a valid timestamp.
const REACH: i64 = 1 << 56;

/**
 * Floors each time, in place, to `origin + k × width`. Returns false if a time is too far out (or infinite),
 * which leaves the batch to the scalar body. Neighbours mostly share a bucket, so most rows need no division.
 */
export function bucket(times: usize, count: i32, width: i64, origin: i64): bool {
  if (width >= REACH || origin >= REACH || origin <= -REACH) return false;
  let start = origin;
  for (let at = times, end = times + (count << 3); at < end; at += 8) {
    const time = load<i64>(at);
    if (u64(time - start) >= u64(width)) {
      if (time >= REACH || time <= -REACH) return false;
      const remainder = (time - origin) % width;
      start = time - (remainder < 0 ? remainder + width : remainder);
    }
    store<i64>(at, start);
  }
  return true;
}
