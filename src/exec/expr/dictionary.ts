/** Computes on the entries of a dictionary in place of the rows that point at them. */
import { gather, gatherVector } from '../../runtime/row-kernels.ts';
import { unlessRefused } from '../../types/errors.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import {
  bytesVector,
  dictionaryVector,
  type BytesVector,
  type FixedArray,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';

/** A dictionary is worked through whole when it has at most this many entries for each row of a batch. */
const ENTRIES_PER_ROW = 8;
/** Smaller batches are not worth remembering a dictionary's results for. */
const FEWEST_ROWS = 256;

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
  return spreader(compute(dictionaryVector(used.subarray(0, count), dictionary, entryNulls)))(positions);
}

export type Spread = (positions: Int32Array) => Vector;

/** Takes rows of `results` as `gatherVector` does, but text is pointed at and not copied, so that the next function sees a dictionary too. */
export function spreader(results: Vector): Spread {
  const values = results.kind === 'boxed' ? results : { ...results, nulls: null };
  return (positions) => {
    const flags = results.nulls && gather(results.nulls, positions);
    const nulls = flags?.includes(1) ? flags : null;
    return values.kind === 'bytes'
      ? dictionaryVector(positions, values, nulls)
      : { ...gatherVector(values, positions), nulls };
  };
}

/**
 * Like `overEntries`, for the batches of a scan. Those of one block share a dictionary, and once they have had as many
 * rows as it has entries, it is computed whole. An entry that fails may be one that no row uses, so the error is left
 * for a row to meet.
 */
export function oncePerEntry(compute: (vector: Vector) => Vector): (vector: Vector) => Vector {
  let last: { dictionary: BytesVector; rows: number; spread?: Spread | false } | undefined;
  return (vector) => {
    if (vector.kind !== 'dictionary' || vector.length < FEWEST_ROWS) return overEntries(vector, compute);
    const { dictionary, codes, nulls } = vector;
    if (dictionary !== last?.dictionary) last = { dictionary, rows: 0 };
    if (last.spread === undefined && (last.rows += codes.length) >= dictionary.length) {
      // It is tried only once, however it ends.
      last.spread = false;
      last.spread = unlessRefused(() => spreader(compute(withNullEntry(dictionary)))) ?? false;
    }
    if (!last.spread) return overEntries(vector, compute);
    return last.spread(nulls ? codesWithNull(codes, nulls, dictionary.length) : codes);
  };
}

function withNullEntry({ offsets, data, length }: BytesVector): BytesVector {
  const longer = new Int32Array(length + 2);
  longer.set(offsets);
  longer[length + 1] = offsets[length];
  return bytesVector(longer, data, new Uint8Array(length + 1).fill(1, length));
}

function codesWithNull(codes: Int32Array, nulls: Uint8Array, nullCode: number): Int32Array {
  const marked = new Int32Array(codes.length);
  for (let row = 0; row < codes.length; row++) marked[row] = nulls[row] ? nullCode : codes[row];
  return marked;
}
