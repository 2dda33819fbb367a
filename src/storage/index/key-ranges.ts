/** The stretches of an index's keys that a look-up reads. */
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { bytesVector, vectorOf, type BytesVector } from '../../types/vector.ts';
import { ABSENT, encodeKeys, PRESENT } from './keys.ts';

/** Range i is from `lows[i]` up to but without `highs[i]`. */
export interface KeyRanges {
  readonly lows: BytesVector;
  readonly highs: BytesVector;
  /** Each range is the one whole key in `lows`. */
  readonly exact: boolean;
}

/** What is wanted of an index's leading columns. No value is NULL. */
export interface KeyLimits {
  /** Tuples of values for the first so many columns: one empty tuple for none. */
  readonly prefixes: readonly (readonly Value[])[];
  /** For the column after those, which must be one whose keys sort as its values do. Both ends are included. */
  readonly low?: Value;
  readonly high?: Value;
}

/** Above the marker that starts any column. */
const BEYOND = ABSENT + 1;

export function keysSortAsValues({ name }: SqlType): boolean {
  return !['jsonb', 'array', 'record'].includes(name);
}

function keysFor(tuples: readonly (readonly Value[])[], types: readonly SqlType[]): BytesVector {
  const columnOf = (at: number): Value[] => tuples.map((tuple) => tuple[at]);
  const vectors = tuples[0].map((_, at) => vectorOf(columnOf(at), types[at]));
  return vectors.length > 0 ? encodeKeys(vectors, types) : bytesVector(new Int32Array(2), new Uint8Array());
}

function followedBy({ length, offsets, data }: BytesVector, byte: number): BytesVector {
  const longer = new Uint8Array(offsets[length] + length).fill(byte);
  for (let row = 0; row < length; row++) longer.set(data.subarray(offsets[row], offsets[row + 1]), offsets[row] + row);
  return bytesVector(
    offsets.map((offset, row) => offset + row),
    longer,
  );
}

/** `types` are those of all the index's columns. There is at least one prefix. */
export function keyRanges({ prefixes, low, high }: KeyLimits, types: readonly SqlType[]): KeyRanges {
  const starts = keysFor(prefixes, types);
  if (low === undefined && high === undefined)
    return { lows: starts, highs: followedBy(starts, BEYOND), exact: prefixes[0].length === types.length };
  const ending = (value: Value): BytesVector =>
    keysFor(
      prefixes.map((prefix) => [...prefix, value]),
      types,
    );
  return {
    lows: low === undefined ? followedBy(starts, PRESENT) : ending(low),
    highs: high === undefined ? followedBy(starts, ABSENT) : followedBy(ending(high), BEYOND),
    exact: false,
  };
}
