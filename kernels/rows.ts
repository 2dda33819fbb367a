// Lists of row numbers: making them, and reading by them.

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

/** Writes the first row that has each id from `next` up to `size`, which first appear in that order. */
export function firstRows(ids: usize, next: i32, size: i32, out: usize): void {
  out -= next << 2;
  for (let row = 0; next < size; row++) {
    store<i32>(out + (next << 2), row);
    next += i32(load<i32>(ids + (row << 2)) === next);
  }
}
