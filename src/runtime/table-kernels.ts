/** The kernels that probe hash tables whose arrays are all lent by `task-memory.ts`. */
import type { BytesVector } from '../types/vector.ts';
import { fitsWhole, hashTexts } from './string-kernels.ts';
import { isLent, operandArea, taskKernels } from './task-memory.ts';

type Probe = (ids: number, count: number, slots: number, mask: number, size: number, ...rest: number[]) => number;

const wasm = taskKernels.wasm as {
  hashKeys(words: number, stride: number, count: number, seed: number, out: number): void;
  readonly probeKeys: Probe;
  readonly probeTexts: Probe;
};

const KEY_WORDS = 2 ** 16;

/** Where a batch's keys must be for `probeKeys`. */
export const keyWords = new Int32Array(taskKernels.buffer, operandArea(4 * KEY_WORDS), KEY_WORDS);
const found = new Int32Array(taskKernels.buffer, operandArea(2 * KEY_WORDS), KEY_WORDS / 2);

/** Has room for every row of the batch to be new. A probe updates `size`. */
interface Table {
  size: number;
  readonly slots: Int32Array;
}

/** Each key's id. Undefined when the table is not in the kernels' memory. */
export function probeKeys(
  table: Table & { readonly keys: Int32Array; readonly width: number },
  count: number,
  seed: number,
  insert: boolean,
): Int32Array | undefined {
  const { slots, keys, width, size } = table;
  if (!isLent(slots) || !isLent(keys)) return undefined;
  const [ids, words, mask] = [found.byteOffset, keyWords.byteOffset, slots.byteLength - 8];
  wasm.hashKeys(words, 4 * width, count, seed, ids);
  table.size = wasm.probeKeys(ids, count, slots.byteOffset, mask, size, +insert, words, keys.byteOffset, 4 * width);
  return found.slice(0, count);
}

/** Each text's id. Undefined when the table is not in the kernels' memory, or a text is too long. */
export function probeTexts(
  table: Table & { readonly offsets: Int32Array; readonly data: Uint8Array },
  texts: BytesVector,
  seed: number,
  insert: boolean,
): Int32Array | undefined {
  const { slots, offsets, data } = table;
  if (![slots, offsets, data].every(isLent) || !fitsWhole(texts)) return undefined;
  return hashTexts(texts, seed, (hashes, count, ...source) => {
    const place = [slots.byteOffset, slots.byteLength - 8, table.size] as const;
    table.size = wasm.probeTexts(hashes, count, ...place, +insert, ...source, offsets.byteOffset, data.byteOffset);
  });
}
