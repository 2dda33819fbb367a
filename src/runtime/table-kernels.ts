/** The kernels that hash keys, and that probe hash tables whose arrays are all lent by `task-memory.ts`. */
import type { BytesVector } from '../types/vector.ts';
import { fitsWhole, hashTexts } from './string-kernels.ts';
import { isLent, SCRATCH, SCRATCH_BYTES, taskKernels } from './task-memory.ts';

const { wasm } = taskKernels;

const { copyIn, ints } = taskKernels;
const [COLUMN, NULLS, KEYS, HASHES] = SCRATCH;
const IDS = COLUMN;

/** A column of a key: `width` words for each row, which are equal exactly when the values are. */
export interface KeyColumn {
  readonly words: Int32Array;
  readonly width: number;
  readonly nulls: Uint8Array | null;
}

/** A key is its columns' words, then a bit for each column that is NULL. */
export function keyWidth(columns: readonly Pick<KeyColumn, 'width'>[]): number {
  return columns.reduce((sum, { width }) => sum + width, Math.ceil(columns.length / 32));
}

/** How many keys of this width `hashKeys` takes. */
export function keysAtOnce(width: number): number {
  return Math.floor(SCRATCH_BYTES / (4 * width));
}

/** The keys end to end, and their hashes. Both are views that last until a kernel other than `probeKeys` is called. */
export function hashKeys(
  columns: readonly KeyColumn[],
  count: number,
  seed: number,
): { readonly words: Int32Array; readonly hashes: Int32Array } {
  const stride = 4 * keyWidth(columns);
  const flags = KEYS + stride - 4 * Math.ceil(columns.length / 32);
  const words = ints.subarray(KEYS / 4, (KEYS + count * stride) / 4).fill(0);
  let out = KEYS;
  columns.forEach(({ words, width, nulls }, at) => {
    const flagged = nulls ? copyIn(nulls, NULLS) : 0;
    wasm.placeColumn(copyIn(words, COLUMN), width, flagged, count, out, stride, flags + 4 * (at >> 5), 1 << at);
    out += 4 * width;
  });
  wasm.hashKeys(KEYS, stride, count, seed, HASHES);
  return { words, hashes: ints.subarray(HASHES / 4, HASHES / 4 + count) };
}

/** Has room for every row of the batch to be new. A probe updates `size`. */
interface Slots {
  size: number;
  readonly mask: number;
  readonly words: Int32Array;
  readonly hashes: Int32Array;
}

function placeOf({ words, mask, hashes, size }: Slots): [number, number, number, number] {
  return [words.byteOffset, mask, hashes.byteOffset, size];
}

/** The id of each key that was last hashed. Undefined when the table is not in the kernels' memory. */
export function probeKeys(
  slots: Slots,
  keys: Int32Array,
  width: number,
  count: number,
  insert: boolean,
): Int32Array | undefined {
  if (![slots.words, slots.hashes, keys].every(isLent)) return undefined;
  slots.size = wasm.probeKeys(HASHES, count, IDS, ...placeOf(slots), +insert, KEYS, keys.byteOffset, 4 * width);
  return taskKernels.copyOut(Int32Array, IDS, count);
}

/** Each text's id. Undefined when the table is not in the kernels' memory, or a text is too long. */
export function probeTexts(
  slots: Slots,
  offsets: Int32Array,
  data: Uint8Array,
  texts: BytesVector,
  seed: number,
  insert: boolean,
): Int32Array | undefined {
  if (![slots.words, slots.hashes, offsets, data].every(isLent) || !fitsWhole(texts)) return undefined;
  return hashTexts(texts, seed, (hashes, count, ...source) => {
    const held = [offsets.byteOffset, data.byteOffset] as const;
    slots.size = wasm.probeTexts(hashes, count, hashes, ...placeOf(slots), +insert, ...source, ...held);
  });
}
