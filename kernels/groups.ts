// Adds each row that is not NULL to the state of its group, as the accumulators in src/exec/aggregate do. `nulls` is 0
// when no row is. The last arguments are the arrays of the state. A kernel returns false to decline.

function groupAt(groups: usize, row: i32): usize {
  return load<usize>(groups + (row << 2));
}

function isNull(nulls: usize, row: i32): bool {
  return nulls !== 0 && load<u8>(nulls + row) !== 0;
}

function countOne(counts: usize, group: usize): void {
  store<f64>(counts + (group << 3), load<f64>(counts + (group << 3)) + 1);
}

export function countGroups(groups: usize, count: i32, _values: usize, nulls: usize, counts: usize): bool {
  for (let row = 0; row < count; row++)
    if (!inline.always(isNull(nulls, row))) inline.always(countOne(counts, groupAt(groups, row)));
  return true;
}

/** Declines when a sum leaves 64 bits. */
function sumGroups<T>(groups: usize, count: i32, values: usize, nulls: usize, counts: usize, sums: usize): bool {
  let overflows: i64 = 0;
  for (let row = 0; row < count; row++) {
    if (inline.always(isNull(nulls, row))) continue;
    const group = groupAt(groups, row);
    const value = i64(load<T>(values + row * sizeof<T>()));
    const before = load<i64>(sums + (group << 3));
    const sum = before + value;
    overflows |= (before ^ sum) & (value ^ sum);
    store<i64>(sums + (group << 3), sum);
    inline.always(countOne(counts, group));
  }
  return overflows >= 0;
}

/** `flip` is 0 for the greatest and -1 for the least: turning over every bit reverses the order. */
function extremes<T>(
  flip: i64,
  groups: usize,
  count: i32,
  values: usize,
  nulls: usize,
  counts: usize,
  bests: usize,
): bool {
  for (let row = 0; row < count; row++) {
    if (inline.always(isNull(nulls, row))) continue;
    const at = groupAt(groups, row) << 3;
    const value = i64(load<T>(values + row * sizeof<T>()));
    if ((value ^ flip) <= (load<i64>(bests + at) ^ flip) && load<i64>(counts + at)) continue;
    store<i64>(bests + at, value);
    store<f64>(counts + at, 1);
  }
  return true;
}

export function sumI32Groups(groups: usize, count: i32, values: usize, nulls: usize, counts: usize, sums: usize): bool {
  return sumGroups<i32>(groups, count, values, nulls, counts, sums);
}

export function sumI64Groups(groups: usize, count: i32, values: usize, nulls: usize, counts: usize, sums: usize): bool {
  return sumGroups<i64>(groups, count, values, nulls, counts, sums);
}

export function minI32Groups(
  groups: usize,
  count: i32,
  values: usize,
  nulls: usize,
  counts: usize,
  bests: usize,
): bool {
  return extremes<i32>(-1, groups, count, values, nulls, counts, bests);
}

export function minI64Groups(
  groups: usize,
  count: i32,
  values: usize,
  nulls: usize,
  counts: usize,
  bests: usize,
): bool {
  return extremes<i64>(-1, groups, count, values, nulls, counts, bests);
}

export function maxI32Groups(
  groups: usize,
  count: i32,
  values: usize,
  nulls: usize,
  counts: usize,
  bests: usize,
): bool {
  return extremes<i32>(0, groups, count, values, nulls, counts, bests);
}

export function maxI64Groups(
  groups: usize,
  count: i32,
  values: usize,
  nulls: usize,
  counts: usize,
  bests: usize,
): bool {
  return extremes<i64>(0, groups, count, values, nulls, counts, bests);
}

/** Declines when a sum is not finite. */
export function sumF64Groups(groups: usize, count: i32, values: usize, nulls: usize, counts: usize, sums: usize): bool {
  for (let row = 0; row < count; row++) {
    if (inline.always(isNull(nulls, row))) continue;
    const group = groupAt(groups, row);
    const sum = load<f64>(sums + (group << 3)) + load<f64>(values + (row << 3));
    if (!isFinite<f64>(sum)) return false;
    store<f64>(sums + (group << 3), sum);
    inline.always(countOne(counts, group));
  }
  return true;
}
