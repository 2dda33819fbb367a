/** Moving rows between vectors. None of this looks at SQL types. */
import { copyBytes, copyRange, viewOf } from './byte-ranges.ts';
import { joinDecimals, onOneScale, pickDecimals, type DecimalVector } from './decimal-vector.ts';
import { newArray } from './small-arrays.ts';
import { T } from './sql-type.ts';
import type { Value } from './value.ts';
import {
  allocateBytes,
  asBuffer,
  boxedVector,
  bytesVector,
  dictionaryVector,
  fixedVector,
  narrowVector,
  valuesOf,
  type Batch,
  type BoxedVector,
  type BytesVector,
  type DictionaryVector,
  type FixedArray,
  type FixedVector,
  type NarrowForm,
  type TextVector,
  type Vector,
  type ArrayClass,
} from './vector.ts';

/** A view of rows `[start, end)`. */
export function sliceVector(vector: Vector, start: number, end: number): Vector {
  if (start === 0 && end === vector.length) return vector;
  const nulls = vector.nulls && vector.nulls.subarray(start, end);
  switch (vector.kind) {
    case 'fixed': {
      const [slice, { narrow }] = [fixedVector(vector.values.subarray(start, end), nulls), vector];
      return narrow ? narrowVector(slice, narrow.base, narrow.steps.subarray(start, end)) : slice;
    }
    case 'bytes':
      return bytesVector(vector.offsets.subarray(start, end + 1), vector.data, nulls);
    case 'dictionary':
      return dictionaryVector(vector.codes.subarray(start, end), vector.dictionary, nulls);
    case 'decimal':
      return pickDecimals(vector, nulls, (array) => array.subarray(start, end) as typeof array);
    case 'boxed':
      return boxedVector(vector.values.slice(start, end), nulls);
  }
}

function likeArray<Values extends FixedArray>(values: Values, length: number): Values {
  return newArray((values instanceof Uint8Array ? Uint8Array : values.constructor) as ArrayClass<Values>, length);
}

// One loop for each element type keeps every loop monomorphic.
function takeFlagsInto(out: Uint8Array, at: number, source: Uint8Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[at + i] = source[rows[i]];
}

function takeIntsInto(out: Int32Array, at: number, source: Int32Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[at + i] = source[rows[i]];
}

function takeFloatsInto(out: Float64Array, at: number, source: Float64Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[at + i] = source[rows[i]];
}

function takeLongsInto(out: BigInt64Array, at: number, source: BigInt64Array, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[at + i] = source[rows[i]];
}

function takeInto(out: FixedArray, at: number, source: FixedArray, rows: Int32Array): void {
  if (source instanceof Float64Array) takeFloatsInto(out as Float64Array, at, source, rows);
  else if (source instanceof Int32Array) takeIntsInto(out as Int32Array, at, source, rows);
  else if (source instanceof BigInt64Array) takeLongsInto(out as BigInt64Array, at, source, rows);
  else takeFlagsInto(out as Uint8Array, at, source, rows);
}

/** The result may be a view of a larger buffer. */
export function takeArray<Values extends FixedArray>(source: Values, rows: Int32Array): Values {
  const out = likeArray(source, rows.length);
  takeInto(out, 0, source, rows);
  return out;
}

function takeNarrowFloatsInto(out: Float64Array, at: number, { base, steps }: NarrowForm, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[at + i] = base + steps[rows[i]];
}

function takeNarrowIntsInto(out: Int32Array, at: number, { base, steps }: NarrowForm, rows: Int32Array): void {
  for (let i = 0; i < rows.length; i++) out[at + i] = base + steps[rows[i]];
}

function takeFixedInto(out: FixedArray, at: number, { values, narrow }: FixedVector, rows: Int32Array): void {
  if (!narrow) takeInto(out, at, values, rows);
  else if (out instanceof Int32Array) takeNarrowIntsInto(out, at, narrow, rows);
  else takeNarrowFloatsInto(out as Float64Array, at, narrow, rows);
}

function takeFixed(vector: FixedVector, rows: Int32Array): FixedArray {
  const out = likeArray(vector.values, rows.length);
  takeFixedInto(out, 0, vector, rows);
  return out;
}

function takeBytes({ offsets, data }: BytesVector, rows: Int32Array, nulls: Uint8Array | null): BytesVector {
  const outOffsets = newArray(Int32Array, rows.length + 1);
  let size = 0;
  for (let i = 0; i < rows.length; i++) {
    size += offsets[rows[i] + 1] - offsets[rows[i]];
    outOffsets[i + 1] = size;
  }
  const out = allocateBytes(size);
  const [from, to] = [viewOf(data), viewOf(out)];
  // Consecutive rows are copied together.
  for (let first = 0, end = 1; first < rows.length; first = end++) {
    while (end < rows.length && rows[end] === rows[end - 1] + 1) end++;
    copyRange(from, offsets[rows[first]], outOffsets[end] - outOffsets[first], to, outOffsets[first]);
  }
  return bytesVector(outOffsets, out, nulls);
}

/** The given rows, in the given order. */
export function takeVector(vector: Vector, rows: Int32Array): Vector {
  const nulls = vector.nulls && takeArray(vector.nulls, rows);
  switch (vector.kind) {
    case 'fixed':
      return fixedVector(takeFixed(vector, rows), nulls);
    case 'bytes':
      // Rows that must repeat are cheaper to point at than to copy.
      if (rows.length > vector.length) return dictionaryVector(rows, bytesVector(vector.offsets, vector.data), nulls);
      return takeBytes(vector, rows, nulls);
    case 'dictionary':
      return dictionaryVector(takeArray(vector.codes, rows), vector.dictionary, nulls);
    case 'decimal':
      return pickDecimals(vector, nulls, (array) => takeArray(array, rows));
    case 'boxed': {
      const values = new Array(rows.length);
      for (let i = 0; i < rows.length; i++) values[i] = vector.values[rows[i]];
      return boxedVector(values, nulls);
    }
  }
}

/** The entries of a text vector, and which of them each row is, unless they are its rows. */
export function entriesOf(vector: TextVector): [BytesVector, Int32Array | null] {
  return vector.kind === 'bytes' ? [vector, null] : [vector.dictionary, vector.codes];
}

export function plainBytes(vector: TextVector): BytesVector {
  return vector.kind === 'bytes' ? vector : takeBytes(vector.dictionary, vector.codes, vector.nulls);
}

function concatArrays<Values extends FixedArray>(parts: readonly Values[], length: number): Values {
  const out = likeArray(parts[0], length);
  let at = 0;
  for (const part of parts) {
    out.set(part as never, at);
    at += part.length;
  }
  return out;
}

function concatBytes(parts: readonly BytesVector[], length: number, nulls: Uint8Array | null): BytesVector {
  const offsets = newArray(Int32Array, length + 1);
  const data = allocateBytes(parts.reduce((size, part) => size + part.offsets[part.length] - part.offsets[0], 0));
  let row = 0;
  for (const part of parts) {
    const shift = offsets[row] - part.offsets[0];
    copyBytes(part.data.subarray(part.offsets[0], part.offsets[part.length]), asBuffer(data), offsets[row]);
    for (let i = 1; i <= part.length; i++) offsets[++row] = part.offsets[i] + shift;
  }
  return bytesVector(offsets, data, nulls);
}

/** Parts of one column in one form. Numeric parts are all flat on one scale, or else all boxed. */
export function inOneForm(vectors: readonly Vector[]): readonly Vector[] {
  if (!vectors.some(({ kind }) => kind === 'decimal')) return vectors;
  const flat = vectors.every(({ kind }) => kind === 'decimal') && onOneScale(vectors as DecimalVector[]);
  return flat || vectors.map((vector) => boxedVector(valuesOf(vector, T.numeric), vector.nulls));
}

/** `parts` is not empty, and all have one layout. */
export function concatVectors(parts: readonly Vector[]): Vector {
  if (parts.length === 1) return parts[0];
  const vectors = inOneForm(parts);
  const [first] = vectors;
  const length = vectors.reduce((sum, vector) => sum + vector.length, 0);
  let nulls: Uint8Array | null = null;
  let at = 0;
  for (const vector of vectors) {
    if (vector.nulls) (nulls ??= newArray(Uint8Array, length)).set(vector.nulls, at);
    at += vector.length;
  }
  if (first.kind === 'fixed') {
    return fixedVector(
      concatArrays(
        (vectors as FixedVector[]).map((vector) => vector.values),
        length,
      ),
      nulls,
    );
  }
  if (first.kind === 'decimal')
    return joinDecimals(vectors as DecimalVector[], nulls, (arrays) => concatArrays(arrays, length));
  if (first.kind === 'boxed') {
    const values = new Array(length);
    let row = 0;
    for (const vector of vectors as BoxedVector[]) for (const value of vector.values) values[row++] = value;
    return boxedVector(values, nulls);
  }
  const texts = vectors as TextVector[];
  if (
    first.kind === 'dictionary' &&
    texts.every((text) => text.kind === 'dictionary' && text.dictionary === first.dictionary)
  ) {
    const codes = (texts as DictionaryVector[]).map((text) => text.codes);
    return dictionaryVector(concatArrays(codes, length), first.dictionary, nulls);
  }
  if (texts.every((text) => text.kind === 'dictionary')) {
    const entries = texts.reduce((sum, { dictionary }) => sum + dictionary.length, 0);
    if (2 * entries <= length) return concatDictionaries(texts, entries, length, nulls);
  }
  return concatBytes(texts.map(plainBytes), length, nulls);
}

/** Puts the dictionaries end to end, so an entry may repeat. */
function concatDictionaries(
  vectors: readonly DictionaryVector[],
  entries: number,
  length: number,
  nulls: Uint8Array | null,
): Vector {
  const joined = new Int32Array(length);
  let [at, base] = [0, 0];
  for (const { codes, dictionary } of vectors) {
    for (let row = 0; row < codes.length; row++) joined[at++] = base + codes[row];
    base += dictionary.length;
  }
  return dictionaryVector(
    joined,
    concatBytes(
      vectors.map(({ dictionary }) => dictionary),
      entries,
      null,
    ),
    nulls,
  );
}

export function sliceBatch(batch: Batch, start: number, end: number): Batch {
  return { length: end - start, columns: batch.columns.map((column) => sliceVector(column, start, end)) };
}

export function takeBatch(batch: Batch, rows: Int32Array): Batch {
  return { length: rows.length, columns: batch.columns.map((column) => takeVector(column, rows)) };
}

/** `batches` is not empty. */
export function concatBatches(batches: readonly Batch[]): Batch {
  if (batches.length === 1) return batches[0];
  return {
    length: batches.reduce((sum, batch) => sum + batch.length, 0),
    columns: batches[0].columns.map((_, column) => concatVectors(batches.map((batch) => batch.columns[column]))),
  };
}

const BOXED_VALUE_BYTES = 64;

const ITEM_BYTES = 16;

/** Roughly the size of a text, an array or a record. Any other value counts as nothing. */
export function valueBytes(value: Value): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 0;
  if (value instanceof Uint8Array) return value.length;
  const items: readonly Value[] = Array.isArray(value) ? value : 'items' in value ? value.items : [];
  let bytes = ITEM_BYTES * items.length;
  for (const item of items) if (typeof item !== 'number') bytes += valueBytes(item);
  return bytes;
}

/** Roughly the memory that the vector's rows take. */
export function vectorBytes(vector: Vector): number {
  const flags = vector.nulls?.length ?? 0;
  switch (vector.kind) {
    case 'fixed':
      return flags + vector.values.byteLength + (vector.narrow?.steps.length ?? 0);
    case 'bytes':
      return flags + vector.offsets.byteLength + vector.offsets[vector.length] - vector.offsets[0];
    case 'dictionary':
      return flags + vector.codes.byteLength + vectorBytes(vector.dictionary);
    case 'decimal':
      return flags + vector.values.byteLength + (vector.shown?.length ?? 0);
    case 'boxed':
      return flags + vector.length * BOXED_VALUE_BYTES;
  }
}

export function batchBytes(batch: Batch): number {
  return batch.columns.reduce((sum, column) => sum + vectorBytes(column), 0);
}

/** The given rows of each vector, one after another. Quicker than taking and concatenating when the pieces are small. */
export function takeFromEach(vectors: readonly Vector[], rowLists: readonly Int32Array[], length: number): Vector {
  const [first] = vectors;
  if (first.kind !== 'fixed') return concatVectors(vectors.map((vector, index) => takeVector(vector, rowLists[index])));
  const out = likeArray(first.values, length);
  let nulls: Uint8Array | null = null;
  for (let index = 0, at = 0; index < vectors.length; at += rowLists[index++].length) {
    const source = vectors[index] as FixedVector;
    takeFixedInto(out, at, source, rowLists[index]);
    if (source.nulls) takeFlagsInto((nulls ??= newArray(Uint8Array, length)), at, source.nulls, rowLists[index]);
  }
  return fixedVector(out, nulls);
}
