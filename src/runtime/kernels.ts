/**
 * The WebAssembly SIMD kernels in kernels/. Each thread has its own instance; a call copies its operands into that
 * instance's memory and takes at most `KERNEL_ROWS` rows.
 */
import type { FixedArray, FixedVector, NarrowForm } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

export const KERNEL_ROWS = 65_536;

export type IntegerOperation = 'add' | 'subtract' | 'multiply' | 'divide' | 'modulo';
export type Reduction = 'sum' | 'min' | 'max';

type Select<Bound> = (values: number, count: number, low: Bound, high: Bound, outside: number, out: number) => number;

type Deviations = (
  values: number,
  nullsOrBase: number,
  sums: number,
  counts: number,
  bounds: number,
  runs: number,
  out: number,
) => void;

type Exports = Record<`${IntegerOperation}I64`, (left: number, right: number, count: number) => number> &
  Record<`${Reduction}Runs`, (values: number, bounds: number, runs: number, out: number) => void> & {
    readonly selectBytes: Select<number>;
    readonly selectI32: Select<number>;
    readonly selectI64: Select<bigint>;
    readonly selectF64: Select<number>;
    readonly deviationRuns: Deviations;
    readonly deviationNarrowRuns: Deviations;
    bucket(times: number, count: number, width: bigint, origin: bigint): number;
    sumI32(values: number, count: number, out: number): void;
    sumI64(values: number, count: number, out: number): void;
    markChanges(values: number, count: number, shift: number, flags: number): void;
    collectFlagged(flags: number, count: number, most: number, out: number): number;
    fillNulls(values: number, nulls: number, bounds: number, runs: number, filler: number): void;
    countRuns(nulls: number, bounds: number, runs: number, counts: number): void;
    sumNarrowRuns(steps: number, base: number, counts: number, bounds: number, runs: number, out: number): void;
    extremeNarrowRuns(steps: number, base: number, flip: number, bounds: number, runs: number, out: number): void;
    raiseNullSteps(steps: number, nulls: number, from: number, to: number): void;
    allFinite(results: number, counts: number, runs: number): number;
  };

// Six areas of 8 bytes a row, with room for the kernels to read and write a little past the end.
const AREA = KERNEL_ROWS * 8 + 1024;
const { wasm, buffer, ints, base, copyIn, copyOut } = instantiateKernels<Exports>(6 * AREA);
const [LEFT, RIGHT, FLAGS, OUT, COUNTS, SQUARES] = [0, 1, 2, 3, 4, 5].map((area) => base + area * AREA);

const bytes = new Uint8Array(buffer);
const floats = new Float64Array(buffer);

export interface ValueRange<Bound = number | bigint> {
  readonly low: Bound;
  readonly high: Bound;
  /** Selects the values that are not in `[low, high]`, NaN among them. */
  readonly outside: boolean;
}

/** The positions of the values in the range. */
export function selectRange(
  values: Int32Array | BigInt64Array | Float64Array,
  { low, high, outside }: ValueRange,
): Int32Array {
  copyIn(values, LEFT);
  const select =
    values instanceof Float64Array ? wasm.selectF64 : values instanceof Int32Array ? wasm.selectI32 : wasm.selectI64;
  const found = select(LEFT, values.length, low as never, high as never, Number(outside), OUT);
  return copyOut(Int32Array, OUT, found);
}

export function selectNarrow({ base, steps }: NarrowForm, { low, high, outside }: ValueRange<number>): Int32Array {
  const [least, most] = [Math.max(Math.ceil(low) - base, 0), Math.min(Math.floor(high) - base, 255)];
  const [from, to] = least <= most ? [least, most] : [1, 0];
  copyIn(steps, LEFT);
  const found = wasm.selectBytes(LEFT, steps.length, from, to, Number(outside), OUT);
  return ints.slice(OUT / 4, OUT / 4 + found);
}

/** Undefined when the scalar body must decide. */
export function bucketTimes(times: BigInt64Array, width: bigint, origin: bigint): BigInt64Array | undefined {
  copyIn(times, LEFT);
  return wasm.bucket(LEFT, times.length, width, origin) ? copyOut(BigInt64Array, LEFT, times.length) : undefined;
}

/** Undefined when the scalar body must decide. */
export function combineLongs(
  operation: IntegerOperation,
  left: BigInt64Array,
  right: BigInt64Array,
): BigInt64Array | undefined {
  copyIn(left, LEFT);
  copyIn(right, RIGHT);
  return wasm[`${operation}I64`](LEFT, RIGHT, left.length) ? copyOut(BigInt64Array, LEFT, left.length) : undefined;
}

/** The first row of each run in which no array changes, or undefined when there are more than `most` runs. */
export function findRuns(arrays: readonly FixedArray[], count: number, most: number): Int32Array | undefined {
  bytes.fill(0, FLAGS, FLAGS + count);
  bytes[FLAGS] = 1;
  for (const values of arrays) {
    copyIn(values, LEFT);
    wasm.markChanges(LEFT, count, Math.log2(values.BYTES_PER_ELEMENT), FLAGS);
  }
  const found = wasm.collectFlagged(FLAGS, count, most, OUT);
  return found < 0 ? undefined : copyOut(Int32Array, OUT, found);
}

/** The sum of the values is `low + high × 2^32`. */
export function sumWords(values: Int32Array | BigInt64Array): { low: number; high: number } {
  copyIn(values, LEFT);
  (values instanceof Int32Array ? wasm.sumI32 : wasm.sumI64)(LEFT, values.length, OUT);
  return { low: floats[OUT / 8], high: floats[OUT / 8 + 1] };
}

const IDENTITY = { sum: -0, min: Infinity, max: -Infinity };
const REDUCE = { sum: wasm.sumRuns, min: wasm.minRuns, max: wasm.maxRuns };
const reduced = { results: floats.subarray(OUT / 8), counts: floats.subarray(COUNTS / 8) };

/**
 * Reduces rows `[bounds[2i], bounds[2i + 1])` into `results[i]`, with the number that are not NULL in `counts[i]`.
 * Runs ascend and do not overlap. A minimum passes over NaN. The arrays returned are valid until the next kernel call.
 * Undefined when a result is not finite: only scalar code tells overflow from infinite input, and ranks NaN.
 */
export function reduceRuns(
  reduction: Reduction,
  { values, nulls, narrow }: FixedVector<Float64Array>,
  bounds: Int32Array,
): { readonly results: Float64Array; readonly counts: Float64Array } | undefined {
  const runs = bounds.length / 2;
  ints.set(bounds, RIGHT / 4);
  if (nulls) copyCovered(nulls, bytes, FLAGS, bounds);
  wasm.countRuns(nulls ? FLAGS : 0, RIGHT, runs, COUNTS);
  if (narrow) {
    copyCovered(narrow.steps, bytes, LEFT, bounds);
    if (nulls && reduction === 'min') wasm.raiseNullSteps(LEFT, FLAGS, bounds[0], bounds[2 * runs - 1]);
    if (reduction === 'sum') wasm.sumNarrowRuns(LEFT, narrow.base, COUNTS, RIGHT, runs, OUT);
    else wasm.extremeNarrowRuns(LEFT, narrow.base, reduction === 'min' ? 255 : 0, RIGHT, runs, OUT);
    return reduced;
  }
  copyCovered(values, floats, LEFT / 8, bounds);
  if (nulls) wasm.fillNulls(LEFT, FLAGS, RIGHT, runs, IDENTITY[reduction]);
  REDUCE[reduction](LEFT, RIGHT, runs, OUT);
  return wasm.allFinite(OUT, COUNTS, runs) ? reduced : undefined;
}

const moments = { counts: reduced.counts, sums: reduced.results, squares: floats.subarray(SQUARES / 8) };

/** Like `reduceRuns` for sums, with each run's sum of squared deviations from its own mean. */
export function momentsOfRuns(vector: FixedVector<Float64Array>, bounds: Int32Array): typeof moments | undefined {
  if (!reduceRuns('sum', vector, bounds)) return undefined;
  const runs = bounds.length / 2;
  if (vector.narrow) wasm.deviationNarrowRuns(LEFT, vector.narrow.base, OUT, COUNTS, RIGHT, runs, SQUARES);
  else wasm.deviationRuns(LEFT, vector.nulls ? FLAGS : 0, OUT, COUNTS, RIGHT, runs, SQUARES);
  return wasm.allFinite(SQUARES, COUNTS, runs) ? moments : undefined;
}

/** A gap between runs that is cheaper to copy than to step over. */
const SMALL_GAP_BYTES = 2048;

function copyCovered<Values extends Float64Array | Uint8Array>(
  values: Values,
  area: Values,
  at: number,
  bounds: Int32Array,
): void {
  const gap = SMALL_GAP_BYTES / values.BYTES_PER_ELEMENT;
  for (let first = 0, last = 1; first < bounds.length; first = last + 1, last += 2) {
    while (last + 1 < bounds.length && bounds[last + 1] - bounds[last] < gap) last += 2;
    area.set(values.subarray(bounds[first], bounds[last]), at + bounds[first]);
  }
}
