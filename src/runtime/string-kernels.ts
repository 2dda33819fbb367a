/** The kernels that read UTF-8 text. A vector is copied into their memory a stretch of rows at a time. */
import type { BytesVector } from '../types/vector.ts';
import { operandArea, taskKernels } from './task-memory.ts';

/** Small enough to stay in the processor's cache between the copy and the kernel. */
const STRETCH_BYTES = 2 ** 18;
const STRETCH_ROWS = 8192;
/** A search may compare a whole part at every position, so patterns are kept short. */
const PATTERN_BYTES = 256;

const { wasm } = taskKernels;
const [OFFSETS, OUT] = [operandArea(4 * STRETCH_ROWS), operandArea(4 * STRETCH_ROWS)];
const [PARTS, PATTERN, DATA] = [4 * PATTERN_BYTES, PATTERN_BYTES, STRETCH_BYTES].map(operandArea);
const bytes = Buffer.from(taskKernels.buffer);
const { ints, copyIn } = taskKernels;

/** Where the longest stretch from `from` that fits ends. It has at least one row. */
function endOfStretch(offsets: Int32Array, from: number): number {
  let to = Math.min(from + STRETCH_ROWS, offsets.length - 1);
  while (to > from + 1 && offsets[to] - offsets[from] > STRETCH_BYTES) to = (from + to) >>> 1;
  return to;
}

/** A result for each row. Of a text longer than a stretch, the kernel sees only the start. */
function overStretches(
  { offsets, data, length }: BytesVector,
  run: (data: number, count: number, start: number, end: number) => void,
): Int32Array {
  const results = new Int32Array(length);
  for (let from = 0, to: number; from < length; from = to) {
    to = endOfStretch(offsets, from);
    const first = offsets[from];
    const last = Math.min(offsets[to], first + STRETCH_BYTES);
    copyIn(data.subarray(first, last), DATA);
    copyIn(offsets.subarray(from, to), OFFSETS);
    ints[OFFSETS / 4 + to - from] = last;
    run(DATA - first, to - from, DATA, DATA + last - first);
    results.set(ints.subarray(OUT / 4, OUT / 4 + to - from), from);
  }
  return results;
}

export function fitsWhole({ offsets, length }: BytesVector): boolean {
  if (offsets[length] - offsets[0] <= STRETCH_BYTES) return true;
  for (let row = 0; row < length; row++) if (offsets[row + 1] - offsets[row] > STRETCH_BYTES) return false;
  return true;
}

/** `then` is given the addresses of each stretch while it is at hand, and may replace the hashes. */
export function hashTexts(
  texts: BytesVector,
  seed: number,
  then?: (hashes: number, count: number, offsets: number, data: number) => void,
): Int32Array {
  return overStretches(texts, (data, count) => {
    wasm.hashTexts(OFFSETS, data, count, OUT, seed);
    then?.(OUT, count, OFFSETS, data);
  });
}

/** This returns undefined when a text is too long for the kernel. */
export function countCharacters(texts: BytesVector): Int32Array | undefined {
  if (!fitsWhole(texts)) return undefined;
  return overStretches(texts, (data, count) => wasm.countCharacters(OFFSETS, data, count, OUT));
}

/**
 * 1 for each text that is the parts, of which there are at least two, with anything between them. When `caseless`,
 * the parts are in lower case. Undefined when a text or the pattern is too long for the kernel.
 */
export function matchParts(texts: BytesVector, parts: readonly string[], caseless: boolean): Int32Array | undefined {
  const needed = parts.filter((part, at) => part !== '' || at === 0 || at === parts.length - 1);
  if (Buffer.byteLength(needed.join('')) > PATTERN_BYTES || !fitsWhole(texts)) return undefined;
  let address = (ints[PARTS / 4] = PATTERN);
  needed.forEach((part, at) => (ints[PARTS / 4 + at + 1] = address += bytes.write(part, address)));
  return overStretches(texts, (data, count, start, end) => {
    if (caseless) wasm.lowerLetters(start, end);
    wasm.matchParts(OFFSETS, data, count, OUT, PARTS, needed.length);
  });
}
