/** The kernels that find the groups of keys in small ranges, and add rows to the states of a few groups. */
import type { FixedArray } from '../types/vector.ts';
import { isLent, SCRATCH, SCRATCH_BYTES, taskKernels } from './task-memory.ts';

export type GroupKernel = 'count' | 'sumF64' | `${'sum' | 'min' | 'max'}${'I32' | 'I64'}`;

const { wasm } = taskKernels;

const { copyIn, copyOut, ints, buffer } = taskKernels;
const [VALUES, NULLS, CELLS, OUT, STATE] = SCRATCH;
const FEWEST_ROWS = 256;

export const MOST_CELLS = SCRATCH_BYTES / 4;
/** What `recall` takes for a cell whose id has not been looked up. */
export const UNKNOWN = -2;

/** Values from `low` to below `low + size`. */
export interface Span {
  readonly low: number;
  readonly size: number;
}

function spanAt(address: number, count: number): Span {
  wasm.spanOf(address, count, STATE);
  return { low: ints[STATE / 4], size: ints[STATE / 4 + 1] - ints[STATE / 4] + 1 };
}

/** Puts the values at `VALUES` as 32 bits each, if they are integers that fit. */
function loadIntegers(values: FixedArray): boolean {
  if (values instanceof BigInt64Array) {
    if (values[0] !== BigInt.asIntN(32, values[0])) return false;
    return wasm.narrowLongs(copyIn(values, OUT), values.length, VALUES) !== 0;
  }
  if (values instanceof Float64Array)
    return values[0] === (values[0] | 0) && wasm.narrowFloats(copyIn(values, OUT), values.length, VALUES) !== 0;
  if (values instanceof Uint8Array) wasm.widenFlags(copyIn(values, OUT), values.length, VALUES);
  else copyIn(values, VALUES);
  return true;
}

/** Of a batch that is not empty. Undefined unless the values are integers that fit in 32 bits. */
export function spanOf(values: FixedArray): Span | undefined {
  return loadIntegers(values) ? spanAt(VALUES, values.length) : undefined;
}

export interface Digits {
  readonly values: FixedArray;
  readonly nulls: Uint8Array | null;
  /** Covers the values. NULL takes the place after them. */
  readonly span: Span;
}

/**
 * Each row's id, from the cell of `known` that its digits name. `lookUp` gives the ids of the first rows of cells that
 * are still unknown, and may call kernels itself.
 */
export function recall(
  columns: readonly Digits[],
  known: Int32Array,
  lookUp: (rows: Int32Array) => Int32Array,
): Int32Array {
  const count = columns[0].values.length;
  ints.fill(0, CELLS / 4, CELLS / 4 + count);
  let weight = 1;
  for (const { values, nulls, span } of columns) {
    loadIntegers(values);
    wasm.addDigits(CELLS, VALUES, nulls ? copyIn(nulls, NULLS) : 0, count, span.low, span.size, weight);
    weight *= span.size + 1;
  }
  const placeKnown = (): number => (isLent(known) ? known.byteOffset : copyIn(known.subarray(0, weight), VALUES));
  const address = placeKnown();
  wasm.gatherValues(address, 4, CELLS, count, OUT);
  if (spanAt(OUT, count).low === UNKNOWN) {
    const rows = copyOut(Int32Array, OUT, wasm.unknownCells(CELLS, count, address, UNKNOWN, OUT));
    const cells = copyOut(Int32Array, CELLS, count);
    remember(known, cells, rows, lookUp(rows));
    wasm.gatherValues(placeKnown(), 4, copyIn(cells, CELLS), count, OUT);
  }
  return copyOut(Int32Array, OUT, count);
}

function remember(known: Int32Array, cells: Int32Array, rows: Int32Array, ids: Int32Array): void {
  for (let at = 0; at < rows.length; at++) known[cells[rows[at]]] = ids[at];
}

/**
 * Adds row i to group `groups[i]` in the arrays of a state, which have 8 bytes for each group. Declines, and changes
 * nothing, when the kernel does or when the groups are too far apart to be worth copying.
 */
export function addToGroups(
  kernel: GroupKernel,
  groups: Int32Array,
  values: FixedArray | null,
  nulls: Uint8Array | null,
  state: readonly FixedArray[],
): boolean {
  const count = groups.length;
  if (count < FEWEST_ROWS || 16 * count > SCRATCH_BYTES) return false;
  const { low, size } = spanAt(copyIn(groups, CELLS), count);
  if (size > count) return false;
  const parts = state.map((array) => new Uint8Array(array.buffer, array.byteOffset + 8 * low, 8 * size));
  const addresses = parts.map((part, at) => copyIn(part, STATE + 8 * size * at));
  const [counts, results] = addresses.map((address) => address - 8 * low);
  const [input, flags] = [values ? copyIn(values, VALUES) : 0, nulls ? copyIn(nulls, NULLS) : 0];
  if (!wasm[`${kernel}Groups`](CELLS, count, input, flags, counts, results)) return false;
  parts.forEach((part, at) => part.set(new Uint8Array(buffer, addresses[at], part.length)));
  return true;
}
