/** The kernels that code floats of which few differ. No call keeps anything in their memory. */
import { shareArray, sharedCopy } from '../types/shared.ts';
import { sliceVector } from '../types/vector-ops.ts';
import { fixedVector, narrowVector, type FixedVector } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

export type Floats = FixedVector<Float64Array>;

export interface CodedFloats {
  /** The values that occur, distinct in their bits, so that -0 is not 0. */
  readonly dictionary: Float64Array;
  /** One for each row that is not NULL. */
  readonly codes: Uint8Array;
  readonly nulls: Uint8Array | null;
  readonly rows: number;
}

/** Floats on their way through a merge: each row's value is its number in `entries`. Only a merge knows of these. */
export interface FloatCodes extends FixedVector<Uint8Array> {
  readonly entries: Float64Array;
}

export interface SummedFloats extends CodedFloats {
  readonly sum: number;
}

/** The most rows that a block may have. */
const MOST_CHUNK_ROWS = 2 ** 16;
const MOST_COLUMN_ROWS = 2 ** 23;
/** Holds a block of 64-bit values, however badly they pack. */
const AREA_BYTES = 9 * MOST_CHUNK_ROWS;
const AREAS = 9;
const SLOTS_BYTES = 2 * 4096;
const RENUMBERED_BYTES = 2 * 257;

const { wasm, buffer, ints, base, copyIn, copyOut } = instantiateKernels(AREAS * AREA_BYTES + 2 * MOST_COLUMN_ROWS);
const [VALUES, NULLS, ROWS, OUT, TABLE, DICTIONARY, USED, TAKEN, STEPS, CODES] = Array.from(
  { length: AREAS + 1 },
  (_, area) => base + area * AREA_BYTES,
);
const bytes = new Uint8Array(buffer);
const floats = new Float64Array(buffer);

/** Codes rows from `start` on, as many as a block has. Returns the dictionary's new size, or -1. */
function codeRows(part: Floats | FloatCodes, start: number, size: number, out: number): number {
  const { values, nulls, length } = sliceVector(
    part,
    start,
    Math.min(start + MOST_CHUNK_ROWS, part.length),
  ) as FixedVector;
  const flags = nulls ? copyIn(nulls, NULLS) : 0;
  if (!('entries' in part)) return wasm.codeFloats(copyIn(values, VALUES), flags, length, TABLE, DICTIONARY, size, out);
  const grown = wasm.codeFloats(copyIn(part.entries, VALUES), 0, part.entries.length, TABLE, DICTIONARY, size, USED);
  wasm.translateCodes(copyIn(values, VALUES), flags, length, USED, out);
  return grown;
}

/** Says whether the values were few enough. */
function codeColumn(parts: readonly (Floats | FloatCodes)[]): boolean {
  bytes.fill(0xff, TABLE, TABLE + SLOTS_BYTES);
  let [size, out] = [0, CODES];
  for (const part of parts) {
    for (let start = 0; start < part.length; start += MOST_CHUNK_ROWS)
      if ((size = codeRows(part, start, size, out + 2 * start)) < 0) return false;
    out += 2 * part.length;
  }
  return true;
}

function takeCodes(rows: number, length: number): SummedFloats {
  bytes.fill(0xff, TABLE, TABLE + RENUMBERED_BYTES).fill(0, NULLS, NULLS + length);
  wasm.takeCodes(CODES, DICTIONARY, rows, length, TABLE, OUT, NULLS, USED, TAKEN);
  const count = ints[TAKEN / 4];
  return {
    dictionary: copyOut(Float64Array, USED, ints[TAKEN / 4 + 1]),
    codes: copyOut(Uint8Array, OUT, count),
    nulls: count < length ? copyOut(Uint8Array, NULLS, length) : null,
    rows: length,
    sum: floats[TAKEN / 8 + 1],
  };
}

/**
 * Codes a column in the order that it lies in memory, so that sorting moves only codes, and returns the given rows of
 * `parts` end to end, or all as one block. Undefined for too many rows or distinct values.
 */
export function codeFloats(
  parts: readonly (Floats | FloatCodes)[],
  blocks?: readonly Int32Array[],
): SummedFloats[] | undefined {
  const rows = parts.reduce((sum, { length }) => sum + length, 0);
  if (rows > MOST_COLUMN_ROWS || !codeColumn(parts)) return undefined;
  return blocks ? blocks.map((block) => takeCodes(copyIn(block, ROWS), block.length)) : [takeCodes(0, rows)];
}

/** The floats in shared memory. With a `narrowBase` they have a narrow form too. */
export function expandCodes({ dictionary, codes, nulls, rows }: CodedFloats, narrowBase?: number): Floats {
  if (narrowBase !== undefined)
    for (let code = 0; code < dictionary.length; code++) bytes[TABLE + code] = dictionary[code] - narrowBase;
  wasm.expandCodes(
    copyIn(codes, OUT),
    nulls ? copyIn(nulls, NULLS) : 0,
    rows,
    copyIn(dictionary, DICTIONARY),
    TABLE,
    VALUES,
    STEPS,
  );
  const vector = fixedVector(sharedCopy(floats.subarray(VALUES / 8, VALUES / 8 + rows)), nulls && shareArray(nulls));
  return narrowBase === undefined
    ? vector
    : narrowVector(vector, narrowBase, sharedCopy(bytes.subarray(STEPS, STEPS + rows)));
}
