/** The kernels that make lists of row numbers, and read by them. */
import { pickDecimals } from '../types/decimal-vector.ts';
import { takeArray, takeVector } from '../types/vector-ops.ts';
import { dictionaryVector, fixedVector, type ArrayClass, type FixedArray, type Vector } from '../types/vector.ts';
import { SCRATCH, SCRATCH_BYTES, taskKernels } from './task-memory.ts';

const { wasm } = taskKernels;

const { copyIn, copyOut } = taskKernels;
const [SOURCE, ROWS, OUT] = SCRATCH;
const MOST_ROWS = SCRATCH_BYTES / 8;
const FEWEST_ROWS = 256;
/** Copying more of the source than this for each row costs what the kernel saves. */
const SOURCE_BYTES_PER_ROW = 16;

/** Like `takeArray`, and quicker for many rows of a small source. */
export function gather<Values extends FixedArray>(source: Values, rows: Int32Array): Values {
  const { length } = rows;
  if (length < FEWEST_ROWS || length > MOST_ROWS) return takeArray(source, rows);
  if (source.byteLength > Math.min(SCRATCH_BYTES, SOURCE_BYTES_PER_ROW * length)) return takeArray(source, rows);
  wasm.gatherValues(copyIn(source, SOURCE), source.BYTES_PER_ELEMENT, copyIn(rows, ROWS), length, OUT);
  return copyOut(source.constructor as ArrayClass<Values>, OUT, length);
}

/** Like `takeVector`. */
export function gatherVector(vector: Vector, rows: Int32Array): Vector {
  if (vector.kind === 'bytes' || vector.kind === 'boxed' || 'narrow' in vector) return takeVector(vector, rows);
  const nulls = vector.nulls && gather(vector.nulls, rows);
  if (vector.kind === 'decimal') return pickDecimals(vector, nulls, (array) => gather(array, rows));
  return vector.kind === 'fixed'
    ? fixedVector(gather(vector.values, rows), nulls)
    : dictionaryVector(gather(vector.codes, rows), vector.dictionary, nulls);
}

/** This returns undefined for too few rows or too many. */
export function selectFlags(flags: Uint8Array, wanted: number, nulls: Uint8Array | null): Int32Array | undefined {
  if (flags.length < FEWEST_ROWS || flags.length > MOST_ROWS) return undefined;
  const found = wasm.selectFlags(copyIn(flags, SOURCE), wanted, nulls ? copyIn(nulls, ROWS) : 0, flags.length, OUT);
  return copyOut(Int32Array, OUT, found);
}

/** The first row that has each id from `firstId` up to `size`. Undefined for too few rows or too many. */
export function selectFirstRows(ids: Int32Array, firstId: number, size: number): Int32Array | undefined {
  if (ids.length < FEWEST_ROWS || ids.length > MOST_ROWS) return undefined;
  wasm.firstRows(copyIn(ids, SOURCE), firstId, size, OUT);
  return copyOut(Int32Array, OUT, size - firstId);
}
