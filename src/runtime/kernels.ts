/**
 * The WebAssembly SIMD kernels in kernels/. Each thread has its own instance; a call copies its operands into that
 * instance's memory and takes at most `KERNEL_ROWS` rows.
 */
import type { FixedArray, NarrowForm } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

export const KERNEL_ROWS = 65_536;

export type IntegerOperation = 'add' | 'subtract' | 'multiply' | 'divide' | 'modulo';

// Four areas of 8 bytes a row, with room for the kernels to read and write a little past the end.
const AREA = KERNEL_ROWS * 8 + 1024;
const { wasm, buffer, ints, base, copyIn, copyOut } = instantiateKernels(4 * AREA);
const [LEFT, RIGHT, FLAGS, OUT] = [0, 1, 2, 3].map((area) => base + area * AREA);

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

/** This returns undefined when the scalar body must decide. */
export function bucketTimes(times: BigInt64Array, width: bigint, origin: bigint): BigInt64Array | undefined {
  copyIn(times, LEFT);
  return wasm.bucket(LEFT, times.length, width, origin) ? copyOut(BigInt64Array, LEFT, times.length) : undefined;
}

/** This returns undefined when the scalar body must decide. */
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
