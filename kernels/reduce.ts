// Aggregates over runs of float8. Run i is rows [bounds[2i], bounds[2i + 1]); its result goes to out[i].

const SUM = 0;
const MIN = 1;
const MAX = 2;

// The sum of nothing is -0, which leaves every addend as it is.
function identity(operation: i32): f64 {
  return operation === SUM ? -0.0 : operation === MIN ? Infinity : -Infinity;
}

// As in PostgreSQL, NaN wins a maximum and loses a minimum.
function combine(operation: i32, soFar: v128, next: v128): v128 {
  return operation === SUM
    ? f64x2.add(soFar, next)
    : operation === MIN
      ? f64x2.pmin(soFar, next)
      : f64x2.max(soFar, next);
}

function reduce(operation: i32, values: usize, bounds: usize, runs: i32, out: usize): void {
  const empty = f64x2.splat(inline.always(identity(operation)));
  for (let run = 0; run < runs; run++) {
    let at = values + (load<i32>(bounds + (run << 3)) << 3);
    const end = values + (load<i32>(bounds + (run << 3), 4) << 3);
    let a = empty;
    let b = empty;
    let c = empty;
    let d = empty;
    for (; at + 64 <= end; at += 64) {
      a = inline.always(combine(operation, a, v128.load(at)));
      b = inline.always(combine(operation, b, v128.load(at, 16)));
      c = inline.always(combine(operation, c, v128.load(at, 32)));
      d = inline.always(combine(operation, d, v128.load(at, 48)));
    }
    a = inline.always(combine(operation, a, b));
    c = inline.always(combine(operation, c, d));
    a = inline.always(combine(operation, a, c));
    a = inline.always(combine(operation, a, i64x2.shuffle(a, a, 1, 0)));
    for (; at < end; at += 8) a = inline.always(combine(operation, a, v128.load64_splat(at)));
    store<f64>(out + (run << 3), f64x2.extract_lane(a, 0));
  }
}

export function sumRuns(values: usize, bounds: usize, runs: i32, out: usize): void {
  inline.always(reduce(SUM, values, bounds, runs, out));
}

export function minRuns(values: usize, bounds: usize, runs: i32, out: usize): void {
  inline.always(reduce(MIN, values, bounds, runs, out));
}

export function maxRuns(values: usize, bounds: usize, runs: i32, out: usize): void {
  inline.always(reduce(MAX, values, bounds, runs, out));
}

// Sixteen bytes from `TAIL_MASKS + 16 - n` keep the first n of another sixteen.
const TAIL_MASKS = memory.data<i64>([-1, -1, 0, 0]);

function pairSums(at: usize): v128 {
  return i16x8.extadd_pairwise_i8x16_u(v128.load(at));
}

function sumBytes(at: usize, end: usize): i32 {
  let sums = i32x4.splat(0);
  for (; at + 64 <= end; at += 64) {
    const first = i16x8.add(inline.always(pairSums(at)), inline.always(pairSums(at + 16)));
    const second = i16x8.add(inline.always(pairSums(at + 32)), inline.always(pairSums(at + 48)));
    sums = i32x4.add(sums, i32x4.extadd_pairwise_i16x8_u(i16x8.add(first, second)));
  }
  let rest = i16x8.splat(0);
  for (; at + 16 <= end; at += 16) rest = i16x8.add(rest, inline.always(pairSums(at)));
  const tail = v128.and(v128.load(at), v128.load(TAIL_MASKS + 16 - (end - at)));
  sums = i32x4.add(sums, i32x4.extadd_pairwise_i16x8_u(i16x8.add(rest, i16x8.extadd_pairwise_i8x16_u(tail))));
  sums = i32x4.add(sums, i32x4.shuffle(sums, sums, 2, 3, 0, 1));
  return i32x4.extract_lane(sums, 0) + i32x4.extract_lane(sums, 1);
}

/** Writes the number of each run's rows that are not NULL. `nulls` is 0 when none is. */
export function countRuns(nulls: usize, bounds: usize, runs: i32, counts: usize): void {
  for (let run = 0; run < runs; run++) {
    const start = load<i32>(bounds + (run << 3));
    const end = load<i32>(bounds + (run << 3), 4);
    store<f64>(counts + (run << 3), end - start - (nulls ? sumBytes(nulls + start, nulls + end) : 0));
  }
}

/** For values that are a byte plus their run's base, which `out` holds at first. `counts` is what `countRuns` wrote. */
export function sumNarrowRuns(steps: usize, counts: usize, bounds: usize, runs: i32, out: usize): void {
  for (let run = 0; run < runs; run++) {
    const start = steps + load<i32>(bounds + (run << 3));
    const sum = inline.always(sumBytes(start, steps + load<i32>(bounds + (run << 3), 4)));
    store<f64>(out + (run << 3), load<f64>(out + (run << 3)) * load<f64>(counts + (run << 3)) + sum);
  }
}

function flipped(at: usize, flip: v128): v128 {
  return v128.xor(v128.load(at), flip);
}

function greatestByte(at: usize, end: usize, flip: v128): i32 {
  let most = i8x16.splat(0);
  for (; at + 64 <= end; at += 64) {
    const first = i8x16.max_u(inline.always(flipped(at, flip)), inline.always(flipped(at + 16, flip)));
    const second = i8x16.max_u(inline.always(flipped(at + 32, flip)), inline.always(flipped(at + 48, flip)));
    most = i8x16.max_u(most, i8x16.max_u(first, second));
  }
  for (; at + 16 <= end; at += 16) most = i8x16.max_u(most, inline.always(flipped(at, flip)));
  most = i8x16.max_u(most, v128.and(inline.always(flipped(at, flip)), v128.load(TAIL_MASKS + 16 - (end - at))));
  most = i8x16.max_u(most, i64x2.shuffle(most, most, 1, 0));
  most = i8x16.max_u(most, i64x2.shr_u(most, 32));
  most = i8x16.max_u(most, i64x2.shr_u(most, 16));
  return i8x16.extract_lane_u(i8x16.max_u(most, i64x2.shr_u(most, 8)), 0);
}

/** Like `sumNarrowRuns`. `flip` is 0 for maxima, and 255 for minima: flipping every bit reverses the order of bytes. */
export function extremeNarrowRuns(steps: usize, flip: i32, bounds: usize, runs: i32, out: usize): void {
  for (let run = 0; run < runs; run++) {
    const start = steps + load<i32>(bounds + (run << 3));
    const most = inline.always(greatestByte(start, steps + load<i32>(bounds + (run << 3), 4), i8x16.splat(i8(flip))));
    store<f64>(out + (run << 3), load<f64>(out + (run << 3)) + (most ^ flip));
  }
}

/** Gives the NULLs among rows `[from, to)` the greatest step, so that they lose a minimum. */
export function raiseNullSteps(steps: usize, nulls: usize, from: i32, to: i32): void {
  for (let row = from; row < to; row += 16)
    v128.store(steps + row, v128.or(v128.load(steps + row), i8x16.neg(v128.load(nulls + row))));
}

const ALL_NULL: u64 = (u64(0x01010101) << 32) | 0x01010101;

/** Writes `filler` over the NULL rows of each run. */
export function fillNulls(values: usize, nulls: usize, bounds: usize, runs: i32, filler: f64): void {
  for (let run = 0; run < runs; run++) {
    let row = load<i32>(bounds + (run << 3));
    const end = load<i32>(bounds + (run << 3), 4);
    while (row < end) {
      const eight = load<u64>(nulls + row);
      if (row + 8 <= end && (!eight || eight === ALL_NULL)) {
        for (let pair = 0; eight && pair < 4; pair++)
          v128.store(values + (row << 3) + (pair << 4), f64x2.splat(filler));
        row += 8;
        continue;
      }
      if (load<u8>(nulls + row)) store<f64>(values + (row << 3), filler);
      row++;
    }
  }
}

/** The second of two passes. Taking out what the deviations add up to makes good the rounding of the mean. */
function squaredDeviations(at: usize, end: usize, mean: f64, count: f64): f64 {
  let sums = f64x2.splat(0);
  let squares = sums;
  for (; at < end; at += 16) {
    let gaps = f64x2.sub(v128.load(at), f64x2.splat(mean));
    if (at + 8 === end) gaps = f64x2.replace_lane(gaps, 1, 0);
    sums = f64x2.add(sums, gaps);
    squares = f64x2.add(squares, f64x2.mul(gaps, gaps));
  }
  const sum = f64x2.extract_lane(sums, 0) + f64x2.extract_lane(sums, 1);
  return max<f64>(f64x2.extract_lane(squares, 0) + f64x2.extract_lane(squares, 1) - (sum * sum) / count, 0);
}

/** Sums of squared deviations, given the runs' sums and counts. `nulls` is 0 when no row is NULL. */
export function deviationRuns(
  values: usize,
  nulls: usize,
  sums: usize,
  counts: usize,
  bounds: usize,
  runs: i32,
  out: usize,
): void {
  for (let at: usize = 0; at < usize(runs << 3); at += 8) {
    const count = load<f64>(counts + at);
    const mean = load<f64>(sums + at) / count;
    if (nulls) fillNulls(values, nulls, bounds + at, 1, mean);
    const start = values + (load<i32>(bounds + at) << 3);
    store<f64>(out + at, squaredDeviations(start, values + (load<i32>(bounds + at, 4) << 3), mean, count));
  }
}

function pairSquares(bytes: v128): v128 {
  const low = i16x8.extend_low_i8x16_u(bytes);
  const high = i16x8.extend_high_i8x16_u(bytes);
  return i32x4.add(i32x4.dot_i16x8_s(low, low), i32x4.dot_i16x8_s(high, high));
}

/** The squares of 65,536 bytes add up to less than 2^32. */
function sumSquaredBytes(at: usize, end: usize): u32 {
  let sums = i32x4.splat(0);
  for (; at + 16 <= end; at += 16) sums = i32x4.add(sums, inline.always(pairSquares(v128.load(at))));
  sums = i32x4.add(sums, pairSquares(v128.and(v128.load(at), v128.load(TAIL_MASKS + 16 - (end - at)))));
  sums = i32x4.add(sums, i32x4.shuffle(sums, sums, 2, 3, 0, 1));
  return i32x4.extract_lane(sums, 0) + i32x4.extract_lane(sums, 1);
}

/** The same for values that are `base` plus a byte. Only the last division rounds, so nothing cancels. */
export function deviationNarrowRuns(
  steps: usize,
  base: f64,
  sums: usize,
  counts: usize,
  bounds: usize,
  runs: i32,
  out: usize,
): void {
  for (let at: usize = 0; at < usize(runs << 3); at += 8) {
    const count = load<f64>(counts + at);
    const sum = load<f64>(sums + at) - base * count;
    const squares = f64(sumSquaredBytes(steps + load<i32>(bounds + at), steps + load<i32>(bounds + at, 4)));
    store<f64>(out + at, (count * squares - sum * sum) / count);
  }
}

/** Whether each run that has a value has a finite result. */
export function allFinite(results: usize, counts: usize, runs: i32): bool {
  for (let run = 0; run < runs; run++) {
    if (!isFinite<f64>(load<f64>(results + (run << 3))) && load<f64>(counts + (run << 3)) > 0) return false;
  }
  return true;
}

/** Writes two floats: the sum of the values, and 0. */
export function sumI32(values: usize, count: i32, out: usize): void {
  let sums = i64x2.splat(0);
  let row = 0;
  for (; row + 4 <= count; row += 4) {
    const four = v128.load(values + (row << 2));
    sums = i64x2.add(sums, i64x2.add(i64x2.extend_low_i32x4_s(four), i64x2.extend_high_i32x4_s(four)));
  }
  let sum = i64x2.extract_lane(sums, 0) + i64x2.extract_lane(sums, 1);
  for (; row < count; row++) sum += load<i32>(values + (row << 2));
  store<f64>(out, f64(sum));
  store<f64>(out, 0, 8);
}

/** Writes two floats: the sum of the values' low words, unsigned, and that of their high words. */
export function sumI64(values: usize, count: i32, out: usize): void {
  let totals = i64x2.splat(0);
  let highs = totals;
  // A 0 after the last value makes up whole pairs.
  store<i64>(values + (count << 3), 0);
  for (const end = values + (count << 3); values < end; values += 16) {
    totals = i64x2.add(totals, v128.load(values));
    highs = i64x2.add(highs, i64x2.shr_s(v128.load(values), 32));
  }
  const high = i64x2.extract_lane(highs, 0) + i64x2.extract_lane(highs, 1);
  const low = i64x2.extract_lane(totals, 0) + i64x2.extract_lane(totals, 1) - (high << 32);
  store<f64>(out, f64(low));
  store<f64>(out, f64(high), 8);
}
