import { gather, gatherVector } from '../../runtime/row-kernels.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import {
  dictionaryVector,
  type BytesVector,
  type FixedArray,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';

/** A dictionary is worked through whole when it has at most this many entries for each row of a batch. */
const ENTRIES_PER_ROW = 8;

/**
 * Applies a row-wise `compute` that cannot fail to a whole dictionary, once for all the batches that share it.
 * `compute` may decline.
 */
export function perEntry<Values extends FixedArray>(
  compute: (texts: BytesVector) => Values | undefined,
): (vector: TextVector) => Values | undefined {
  let last: { dictionary: BytesVector; results: Values | undefined } | undefined;
  return (vector) => {
    if (vector.kind === 'bytes') return compute(vector);
    const { dictionary, codes } = vector;
    if (dictionary !== last?.dictionary) {
      if (dictionary.length > ENTRIES_PER_ROW * codes.length) return compute(plainBytes(vector));
      last = { dictionary, results: compute(dictionary) };
    }
    return last.results && gather(last.results, codes);
  };
}

/** Applies a pure, row-wise `compute` to each distinct entry that a dictionary vector uses, and not to each row. */
export function overEntries(vector: Vector, compute: (vector: Vector) => Vector): Vector {
  if (vector.kind !== 'dictionary' || vector.length < 16 || vector.dictionary.length > ENTRIES_PER_ROW * vector.length)
    return compute(vector);
  const { codes, nulls, dictionary } = vector;
  const nullCode = dictionary.length;
  const slots = new Int32Array(dictionary.length + 1);
  const used = new Int32Array(Math.min(slots.length, codes.length));
  const positions = new Int32Array(codes.length);
  let count = 0;
  for (let row = 0; row < codes.length; row++) {
    const code = nulls && nulls[row] ? nullCode : codes[row];
    if (slots[code] === 0) {
      used[count] = codes[row];
      slots[code] = ++count;
    }
    positions[row] = slots[code] - 1;
  }
  const entryNulls = slots[nullCode] ? new Uint8Array(count).fill(1, slots[nullCode] - 1, slots[nullCode]) : null;
  return gatherVector(compute(dictionaryVector(used.subarray(0, count), dictionary, entryNulls)), positions);
}
