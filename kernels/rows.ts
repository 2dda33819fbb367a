// Lists of row numbers: making them, and reading by them. The kernels may read and write 64 bytes past an end.

function gather<T>(source: usize, rows: usize, count: i32, out: usize): void {
  for (const end = rows + (count << 2); rows + 16 <= end; rows += 16, out += 4 * sizeof<T>()) {
    store<T>(out, load<T>(source + load<usize>(rows) * sizeof<T>()));
    store<T>(out, load<T>(source + load<usize>(rows, 4) * sizeof<T>()), sizeof<T>());
    store<T>(out, load<T>(source + load<usize>(rows, 8) * sizeof<T>()), 2 * sizeof<T>());
    store<T>(out, load<T>(source + load<usize>(rows, 12) * sizeof<T>()), 3 * sizeof<T>());
  }
  for (let row = 0; row < (count & 3); row++)
    store<T>(out + row * sizeof<T>(), load<T>(source + load<usize>(rows + (row << 2)) * sizeof<T>()));
}

/** A value has `size` bytes. */
export function gatherValues(source: usize, size: i32, rows: usize, count: i32, out: usize): void {
  if (size === 1) gather<u8>(source, rows, count, out);
  else if (size === 4) gather<u32>(source, rows, count, out);
  else gather<u64>(source, rows, count, out);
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

/** Writes the rows whose flag is `wanted` and that are not NULL, and returns their count. `nulls` may be 0. */
export function selectFlags(flags: usize, wanted: i8, nulls: usize, count: i32, out: usize): i32 {
  let end = out;
  for (let row = 0; row < count; row += 64) {
    let bits = inline.always(equalBytes(flags + row, wanted));
    if (nulls) bits &= equalBytes(nulls + row, 0);
    if (count - row < 64) bits &= (u64(1) << u64(count - row)) - 1;
    for (; bits; bits &= bits - 1, end += 4) store<i32>(end, row + i32(ctz(bits)));
  }
  return i32(end - out) >> 2;
}

/** Writes the first row that has each id from `next` up to `size`, which first appear in that order. */
export function firstRows(ids: usize, next: i32, size: i32, out: usize): void {
  out -= next << 2;
  for (let row = 0; next < size; row++) {
    store<i32>(out + (next << 2), row);
    next += i32(load<i32>(ids + (row << 2)) === next);
  }
}
