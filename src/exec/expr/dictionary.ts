import { takeVector } from '../../types/vector-ops.ts';
import { dictionaryVector, type Vector } from '../../types/vector.ts';

/** Applies a pure, row-wise `compute` to each distinct entry that a dictionary vector uses, and not to each row. */
export function overEntries(vector: Vector, compute: (vector: Vector) => Vector): Vector {
  if (vector.kind !== 'dictionary' || vector.length < 16 || vector.dictionary.length > 8 * vector.length)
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
  return takeVector(compute(dictionaryVector(used.subarray(0, count), dictionary, entryNulls)), positions);
}
