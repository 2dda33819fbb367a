/** Sorts rows into partitions by a hash of their keys, which is the same on every thread and node. */
import { hashTexts } from '../../runtime/string-kernels.ts';
import { hashKeys, keysAtOnce, keyWidth } from '../../runtime/table-kernels.ts';
import { copyRange, viewOf } from '../../types/byte-ranges.ts';
import { equalityKeyOf, ordersAsBytes } from '../../types/compare.ts';
import { joinDecimals, type DecimalVector } from '../../types/decimal-vector.ts';
import { paddingTrimmer } from '../../types/padding.ts';
import { sharedArray, shareVector } from '../../types/shared.ts';
import { layoutOf, T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { batchBytes, entriesOf, inOneForm, sliceVector } from '../../types/vector-ops.ts';
import {
  BATCH_ROWS,
  boxedVector,
  bytesVector,
  checkedTextSize,
  dictionaryVector,
  fixedVector,
  valuesOf,
  vectorOf,
  type Batch,
  type BoxedVector,
  type BytesVector,
  type FixedArray,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';
import { perEntry } from '../expr/dictionary.ts';
import { decimalKeys } from '../hash/decimal-keys.ts';
import { BytesEncoder, keyEncoderOf, type KeyEncoder } from '../hash/key-encoders.ts';

const PARTITION_BITS = 7;
export const PARTITIONS = 2 ** PARTITION_BITS;
/** Text is left dictionary-coded when each entry serves this many rows. */
const ROWS_PER_ENTRY = 16;

/** Rows with an estimate of their size. Once they are split, partition p is rows `[starts[p], starts[p + 1])`. */
export interface Chunk extends Batch {
  readonly bytes: number;
  readonly starts?: Int32Array;
}

/** Each depth of splitting has a hash of its own, so that a partition can be split again. */
export interface Splitter {
  readonly types: readonly SqlType[];
  readonly depth: number;
  keysOf(batch: Batch): readonly Vector[];
}

/** Gives words that are equal where the values are. */
function readerOf(type: SqlType, seed: number): Pick<KeyEncoder, 'width' | 'wordsOf'> {
  const layout = layoutOf(type);
  if (layout !== 'bytes' && layout !== 'boxed') return keyEncoderOf(type);
  const hash = perEntry((texts) => hashTexts(texts, seed));
  if (type.name === 'numeric') return { width: 2, wordsOf: (vector) => decimalKeys(vector, (texts) => hash(texts)!) };
  if (ordersAsBytes(type)) return { width: 1, wordsOf: (vector) => hash(vector as TextVector)! };
  const trim = paddingTrimmer();
  if (type.name === 'bpchar') return { width: 1, wordsOf: (vector) => hash(trim(vector))! };
  const keyOf = equalityKeyOf(type);
  const spell = (value: Value): string => (value === null ? '' : keyOf(value));
  return { width: 1, wordsOf: (vector) => hash(vectorOf(valuesOf(vector, type).map(spell), T.text) as TextVector)! };
}

/** Writes each row's partition from `out[start]` on, and counts a partition's rows in the element after its own. */
function countPartitions(hashes: Int32Array, out: Int32Array, start: number, counts: Int32Array): void {
  for (let row = 0; row < hashes.length; row++)
    counts[(out[start + row] = hashes[row] >>> (32 - PARTITION_BITS)) + 1]++;
}

function assignPlaces(partitions: Int32Array, next: Int32Array): void {
  for (let row = 0; row < partitions.length; row++) partitions[row] = next[partitions[row]]++;
}

// One loop for each element type keeps every loop monomorphic.
function placeFlags(out: Uint8Array, values: Uint8Array, places: Int32Array): void {
  for (let row = 0; row < places.length; row++) out[places[row]] = values[row];
}

function placeInts(out: Int32Array, values: Int32Array, places: Int32Array): void {
  for (let row = 0; row < places.length; row++) out[places[row]] = values[row];
}

function placeLongs(out: BigInt64Array, values: BigInt64Array, places: Int32Array): void {
  for (let row = 0; row < places.length; row++) out[places[row]] = values[row];
}

function longsOf({ buffer, byteOffset, length }: FixedArray): BigInt64Array {
  return new BigInt64Array(buffer, byteOffset, length);
}

function placeArrays<Values extends FixedArray>(
  arrays: readonly (Values | null)[],
  places: readonly Int32Array[],
  length: number,
): Values {
  const sample = arrays.find((array) => array !== null)!;
  const Class = sample instanceof Uint8Array ? Uint8Array : sample.constructor;
  const out = sharedArray<FixedArray>(Class as Uint8ArrayConstructor, length);
  arrays.forEach((values, at) => {
    if (values instanceof Uint8Array) placeFlags(out as Uint8Array, values, places[at]);
    else if (values instanceof Int32Array) placeInts(out as Int32Array, values, places[at]);
    else if (values) placeLongs(longsOf(out), longsOf(values), places[at]);
  });
  return out as Values;
}

function placeLengths(out: Int32Array, text: TextVector, places: Int32Array): void {
  const [{ offsets }, codes] = entriesOf(text);
  for (let row = 0; row < places.length; row++) {
    const entry = codes ? codes[row] : row;
    out[places[row] + 1] = offsets[entry + 1] - offsets[entry];
  }
}

function placeBytes(out: DataView, starts: Int32Array, text: TextVector, places: Int32Array): void {
  const [{ offsets, data }, codes] = entriesOf(text);
  const source = viewOf(data);
  for (let row = 0; row < places.length; row++) {
    const entry = codes ? codes[row] : row;
    copyRange(source, offsets[entry], offsets[entry + 1] - offsets[entry], out, starts[places[row]]);
  }
}

function hasFewEntries(texts: readonly TextVector[], length: number): boolean {
  const sources = new Set(texts.map((text) => entriesOf(text)[0]));
  return ROWS_PER_ENTRY * [...sources].reduce((sum, source) => sum + source.length, 0) <= length;
}

function placeTexts(texts: readonly TextVector[], places: readonly Int32Array[], length: number): TextVector {
  if (hasFewEntries(texts, length)) {
    const encoder = new BytesEncoder();
    const codes = texts.map((text) => encoder.wordsOf(text, true));
    return dictionaryVector(placeArrays(codes, places, length), shareVector(encoder.interner.entries()) as BytesVector);
  }
  const offsets = sharedArray<Int32Array>(Int32Array, length + 1);
  texts.forEach((text, at) => placeLengths(offsets, text, places[at]));
  let size = 0;
  for (let row = 1; row <= length; row++) offsets[row] = size += offsets[row];
  const data = sharedArray<Uint8Array>(Uint8Array, checkedTextSize(size));
  texts.forEach((text, at) => placeBytes(viewOf(data), offsets, text, places[at]));
  return bytesVector(offsets, data);
}

/** One vector in shared memory, with row i of `parts[v]` at `places[v][i]`. */
function placeVectors(parts: readonly Vector[], places: readonly Int32Array[], length: number): Vector {
  const vectors = inOneForm(parts);
  const flags = vectors.map((vector) => vector.nulls);
  const nulls = flags.some(Boolean) ? placeArrays(flags, places, length) : null;
  if (vectors[0].kind === 'fixed') {
    const arrays = (vectors as FixedVector[]).map(({ values }) => values);
    return fixedVector(placeArrays(arrays, places, length), nulls);
  }
  if (vectors[0].kind === 'decimal')
    return joinDecimals(vectors as DecimalVector[], nulls, (arrays) => placeArrays(arrays, places, length));
  if (vectors[0].kind !== 'boxed') return { ...placeTexts(vectors as TextVector[], places, length), nulls };
  const out = new Array<Value>(length).fill(null);
  (vectors as BoxedVector[]).forEach(({ values }, at) =>
    values.forEach((value, row) => (out[places[at][row]] = value)),
  );
  return boxedVector(out, nulls);
}

/** `batches` is not empty. Within a partition, rows keep their order. */
export function split(batches: readonly Batch[], { types, depth, keysOf }: Splitter): Chunk {
  const readers = types.map((type) => readerOf(type, depth));
  const step = Math.min(BATCH_ROWS, keysAtOnce(keyWidth(readers)));
  const starts = new Int32Array(PARTITIONS + 1);
  const places = batches.map((batch) => {
    const [keys, partitions] = [keysOf(batch), new Int32Array(batch.length)];
    for (let start = 0; start < batch.length; start += step) {
      const end = Math.min(start + step, batch.length);
      const columns = readers.map(({ width, wordsOf }, at) => {
        const key = sliceVector(keys[at], start, end);
        return { words: wordsOf(key, false), width, nulls: key.nulls };
      });
      countPartitions(hashKeys(columns, end - start, depth + 1).hashes, partitions, start, starts);
    }
    return partitions;
  });
  for (let partition = 1; partition <= PARTITIONS; partition++) starts[partition] += starts[partition - 1];
  const next = starts.slice();
  for (const partitions of places) assignPlaces(partitions, next);
  const length = starts[PARTITIONS];
  const vectorsAt = (position: number): Vector[] => batches.map((batch) => batch.columns[position]);
  const columns = batches[0].columns.map((_, position) => placeVectors(vectorsAt(position), places, length));
  return { length, columns, starts, bytes: batchBytes({ length, columns }) };
}
