/** The kernels that put many index keys nearly in order. */
import { bytesVector, type BytesVector } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

export interface MovedKeys {
  /** Without flags for NULL. */
  readonly keys: BytesVector;
  /** The row that each came from. */
  readonly origins: Int32Array;
  /** They are in order but where these are equal, and such keys agree in their first `depth` bytes. */
  readonly words: Int32Array;
  readonly depth: number;
}

const GROUPS = 256;
/** V8 optimises a kernel between calls, and never during one. */
const ROWS_A_CALL = 8192;
const SLACK = 16;
/** Addresses stay positive. */
const MOST_BYTES = 2 ** 31 - 2 ** 20;

function inCalls(count: number, call: (first: number, end: number) => void): void {
  for (let first = 0; first < count; first += ROWS_A_CALL) call(first, Math.min(first + ROWS_A_CALL, count));
}

function countsToStarts(counts: Int32Array): void {
  let start = 0;
  counts.forEach((count, group) => (counts[group] = (start += count) - count));
}

/**
 * Copies the keys of `rows`, which is not empty, in a stable order of the first 32 bits from where they differ. The
 * result lies in a memory of its own, which goes with it. Undefined when that would be too large.
 */
export function moveNearlyInOrder(keys: BytesVector, rows: Int32Array): MovedKeys | undefined {
  const count = rows.length;
  const keyBytes = keys.offsets[keys.length];
  const copy = [12, keyBytes, keys.offsets.byteLength, 4 * count];
  const sizes = [4 * GROUPS, 4 * GROUPS, 4 * count, 16 * count, ...copy, ...copy].map(
    (size) => 8 * Math.ceil(size / 8) + SLACK,
  );
  const total = sizes.reduce((sum, size) => sum + size);
  if (total > MOST_BYTES) return undefined;
  const { wasm, buffer, ints, base, copyIn } = instantiateKernels(total);
  let top = base;
  const [places, cursors, words, scratch, own, data, offsets, origins, grouped, ...second] = sizes.map(
    (size) => (top += size) - size,
  );
  ints.set(
    [copyIn(keys.data.subarray(0, keyBytes), data), copyIn(keys.offsets, offsets), copyIn(rows, origins)],
    own / 4,
  );
  ints.set(second, grouped / 4);

  let shared = 8 * (keys.offsets[rows[0] + 1] - keys.offsets[rows[0]]);
  inCalls(count, (first, end) => (shared = wasm.sharedKeyBits(own, first, end, shared)));
  inCalls(count, (first, end) => wasm.groupKeys(own, first, end, shared, places, cursors, 0));
  const ends = new Int32Array(buffer, places, GROUPS);
  for (const counts of [ends, new Int32Array(buffer, cursors, GROUPS)]) countsToStarts(counts);
  inCalls(count, (first, end) => wasm.groupKeys(own, first, end, shared, places, cursors, grouped));
  ints[offsets / 4] = 0;
  ends.forEach((end, group) => wasm.sortGroup(grouped, ends[group - 1] ?? 0, end, shared, own, words, scratch));
  return {
    keys: bytesVector(new Int32Array(buffer, offsets, count + 1), new Uint8Array(buffer, data, keyBytes)),
    origins: new Int32Array(buffer, origins, count),
    words: new Int32Array(buffer, words, count),
    depth: (shared + 32) >> 3,
  };
}
