/** The stretches of an index's keys that a look-up reads. */
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { bytesVector, vectorOf, type BytesVector } from '../../types/vector.ts';
import { hashesOf } from './hashed-keys.ts';
import { encodeKeys, PRESENT } from './keys.ts';

/** Range i is from the keys that start with `lows[i]` to those that start with `highs[i]`. */
export interface KeyRanges {
  readonly lows: BytesVector;
  readonly highs: BytesVector;
  /** When each range is one whole key. */
  readonly hashes?: Int32Array;
}

/** What is wanted of an index's leading columns. No value is NULL. */
export interface KeyLimits {
  /** Tuples of values for the first so many columns: one empty tuple for none. */
  readonly prefixes: readonly (readonly Value[])[];
  /** For the column after those, which must be one whose keys sort as its values do. Both ends are included. */
  readonly low?: Value;
  readonly high?: Value;
}

export function keysSortAsValues({ name }: SqlType): boolean {
  return !['jsonb', 'array', 'record'].includes(name);
}

function keysFor(tuples: readonly (readonly Value[])[], types: readonly SqlType[]): BytesVector {
  const columnOf = (at: number): Value[] => tuples.map((tuple) => tuple[at]);
  const vectors = tuples[0].map((_, at) => vectorOf(columnOf(at), types[at]));
  return vectors.length > 0 ? encodeKeys(vectors, types) : bytesVector(new Int32Array(2), new Uint8Array());
}

/** The starts of the keys whose next column is not NULL. */
function withAnyValue({ length, offsets, data }: BytesVector): BytesVector {
  const longer = new Uint8Array(offsets[length] + length).fill(PRESENT);
  for (let row = 0; row < length; row++) longer.set(data.subarray(offsets[row], offsets[row + 1]), offsets[row] + row);
  return bytesVector(
    offsets.map((offset, row) => offset + row),
    longer,
  );
}

/** `types` are those of all the index's columns. There is at least one prefix. */
export function keyRanges({ prefixes, low, high }: KeyLimits, types: readonly SqlType[]): KeyRanges {
  if (low === undefined && high === undefined) {
    const keys = keysFor(prefixes, types);
    return { lows: keys, highs: keys, hashes: prefixes[0].length === types.length ? hashesOf(keys) : undefined };
  }
  const ending = (value: Value | undefined): BytesVector =>
    value === undefined
      ? withAnyValue(keysFor(prefixes, types))
      : keysFor(
          prefixes.map((prefix) => [...prefix, value]),
          types,
        );
  return { lows: ending(low), highs: ending(high), hashes: undefined };
}

/** Compares two stretches of bytes as far as the shorter goes. No whole key starts with another. */
export function compareStarts(
  left: Uint8Array,
  leftStart: number,
  leftEnd: number,
  right: Uint8Array,
  rightStart: number,
  rightEnd: number,
): number {
  const length = Math.min(leftEnd - leftStart, rightEnd - rightStart);
  for (let at = 0; at < length; at++) {
    const difference = left[leftStart + at] - right[rightStart + at];
    if (difference !== 0) return difference;
  }
  return 0;
}

/** Which end of a range is searched for: the first key that is not below it, or the first that is above it. */
export type RangeEnd = typeof LOW | typeof HIGH;
export const LOW = 0;
export const HIGH = 1;

/** Where an end of a range falls among sorted keys. The keys around `guess` are tried first. */
export function placeOf(
  sorted: BytesVector,
  { offsets, data }: BytesVector,
  row: number,
  end: RangeEnd,
  guess = -1,
): number {
  let low = 0;
  let high = sorted.length;
  for (let step = 0; low < high; step++) {
    const near = guess - step;
    const middle = step < 2 && near >= low && near < high ? near : (low + high) >>> 1;
    const from = sorted.offsets[middle];
    if (compareStarts(sorted.data, from, sorted.offsets[middle + 1], data, offsets[row], offsets[row + 1]) < end)
      low = middle + 1;
    else high = middle;
  }
  return low;
}
