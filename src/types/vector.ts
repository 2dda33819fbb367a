/**
 * Columns of values. Buffers follow Arrow, except that booleans and null flags take a byte a row, so that
 * any range of rows is a view and not a copy.
 *
 * Vectors are immutable plain data. The slot of a NULL holds an arbitrary value of the layout.
 */
import { decimalAt, flattenDecimals, pickDecimals, type DecimalVector } from './decimal-vector.ts';
import { SqlError } from './errors.ts';
import { layoutOf, type SqlType } from './sql-type.ts';
import type { Decimal, Value } from './value.ts';
import { newArray } from './small-arrays.ts';

export type FixedArray = Uint8Array | Int32Array | BigInt64Array | Float64Array;

export interface ArrayClass<Values> {
  readonly BYTES_PER_ELEMENT: number;
  new (length: number): Values;
  new (buffer: ArrayBufferLike, offset?: number, length?: number): Values;
}

interface VectorBase {
  readonly length: number;
  /** 1 where the row is NULL; `null` promises that none is. */
  readonly nulls: Uint8Array | null;
}

export interface FixedVector<Values extends FixedArray = FixedArray> extends VectorBase {
  readonly kind: 'fixed';
  readonly values: Values;
  /** The same values in a byte each, to read instead. Only cached floats and 32-bit integers may have this. */
  readonly narrow?: NarrowForm;
}

/** Row i is the whole number `base + steps[i]`, and never -0. A NULL's step is 0. */
export interface NarrowForm {
  readonly base: number;
  readonly steps: Uint8Array;
}

/** Row i is `data[offsets[i], offsets[i + 1])`. The first offset need not be 0. */
export interface BytesVector extends VectorBase {
  readonly kind: 'bytes';
  readonly offsets: Int32Array;
  readonly data: Uint8Array;
}

/** Only for the bytes layout. Entries may repeat or go unused but are never NULL; every code is in range. */
export interface DictionaryVector extends VectorBase {
  readonly kind: 'dictionary';
  readonly codes: Int32Array;
  readonly dictionary: BytesVector;
}

/** A NULL row is flagged in `nulls` and also holds `null`. A numeric column is boxed only where it cannot be flat. */
export interface BoxedVector extends VectorBase {
  readonly kind: 'boxed';
  readonly values: readonly Value[];
}

export type TextVector = BytesVector | DictionaryVector;
export type Vector = FixedVector | TextVector | DecimalVector | BoxedVector;

export interface Batch {
  readonly length: number;
  readonly columns: readonly Vector[];
}

export const BATCH_ROWS = 8192;
export const NO_ROWS: Batch = { length: 0, columns: [] };

export const FIXED_ARRAYS = { bool: Uint8Array, i32: Int32Array, i64: BigInt64Array, f64: Float64Array } as const;

export function fixedVector<Values extends FixedArray>(
  values: Values,
  nulls: Uint8Array | null = null,
): FixedVector<Values> {
  return { kind: 'fixed', length: values.length, nulls, values };
}

export function narrowVector<Values extends FixedArray>(
  { length, nulls, values }: FixedVector<Values>,
  base: number,
  steps: Uint8Array,
): FixedVector<Values> {
  return { kind: 'fixed', length, nulls, values, narrow: { base, steps } };
}

export function bytesVector(offsets: Int32Array, data: Uint8Array, nulls: Uint8Array | null = null): BytesVector {
  return { kind: 'bytes', length: offsets.length - 1, nulls, offsets, data };
}

export function dictionaryVector(
  codes: Int32Array,
  dictionary: BytesVector,
  nulls: Uint8Array | null = null,
): DictionaryVector {
  return { kind: 'dictionary', length: codes.length, nulls, codes, dictionary };
}

export function boxedVector(values: readonly Value[], nulls: Uint8Array | null = nullFlags(values)): BoxedVector {
  return { kind: 'boxed', length: values.length, nulls, values };
}

function nullFlags(values: readonly Value[]): Uint8Array | null {
  let nulls: Uint8Array | null = null;
  for (let row = 0; row < values.length; row++) {
    if (values[row] === null) (nulls ??= newArray(Uint8Array, values.length))[row] = 1;
  }
  return nulls;
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The low and high halves of each 64-bit value, for loops that avoid BigInt. */
export function wordsOf(values: BigInt64Array | Float64Array): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, values.length * 2);
}

/** Stores `whole × scale + rest`, which need not fit a double, in row `row` of `wordsOf` 64-bit integers. */
export function storeLong(words: Int32Array, row: number, whole: number, scale: number, rest: number): void {
  const low = (Math.imul(whole, scale) + rest) | 0;
  words[2 * row] = low;
  words[2 * row + 1] = Math.round((whole * scale + rest - (low >>> 0)) / 2 ** 32);
}

/** Returns a function from row number to scalar value. */
export function readerOf(vector: Vector, type: SqlType): (row: number) => Value {
  const read = presentReader(vector, type);
  const { nulls } = vector;
  return nulls ? (row) => (nulls[row] ? null : read(row)) : read;
}

function presentReader(vector: Vector, type: SqlType): (row: number) => Value {
  switch (vector.kind) {
    case 'fixed':
    case 'boxed': {
      const { values } = vector;
      return type.name === 'bool' ? (row) => values[row] !== 0 : (row) => values[row];
    }
    case 'decimal':
      return (row) => decimalAt(vector, row);
    case 'bytes': {
      const { offsets } = vector;
      const data = asBuffer(vector.data);
      return type.name === 'bytea'
        ? (row) => new Uint8Array(data.subarray(offsets[row], offsets[row + 1]))
        : (row) => data.toString('utf8', offsets[row], offsets[row + 1]);
    }
    case 'dictionary': {
      const { codes, dictionary } = vector;
      const read = presentReader(dictionary, type);
      if (dictionary.length > codes.length) return (row) => read(codes[row]);
      const decoded = new Array<Value | undefined>(dictionary.length);
      return (row) => (decoded[codes[row]] ??= read(codes[row]));
    }
  }
}

export function valuesOf(vector: Vector, type: SqlType): Value[] {
  const read = readerOf(vector, type);
  const values = new Array<Value>(vector.length);
  for (let row = 0; row < values.length; row++) values[row] = read(row);
  return values;
}

export function vectorOf(values: readonly Value[], type: SqlType): Vector {
  const layout = layoutOf(type);
  if (type.name === 'numeric') return flattenDecimals(values as (Decimal | null)[]) ?? boxedVector(values);
  if (layout === 'boxed') return boxedVector(values);
  if (layout === 'bytes') return packBytes(values as readonly (string | Uint8Array | null)[]);
  const packed = newArray<FixedArray>(FIXED_ARRAYS[layout], values.length);
  for (let row = 0; row < values.length; row++) {
    if (values[row] !== null) packed[row] = values[row] as never;
  }
  return fixedVector(packed, nullFlags(values));
}

/** Many short strings are encoded as one, since each call into the runtime costs more than its text does. */
function packStrings(values: readonly (string | Uint8Array | null)[]): BytesVector | undefined {
  const offsets = new Int32Array(values.length + 1);
  for (let row = 0; row < values.length; row++) {
    const value = values[row] ?? '';
    if (typeof value !== 'string' || (offsets[row + 1] = offsets[row] + value.length) > 2 ** 24) return undefined;
  }
  const all = values.join('');
  const data = new Uint8Array(Buffer.byteLength(all));
  asBuffer(data).write(all);
  for (let row = 1, at = 0, units = 0; data.length > all.length && row <= values.length; offsets[row++] = at) {
    for (const end = offsets[row]; units < end;) {
      const lead = data[at];
      at += lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
      units += lead < 0xf0 ? 1 : 2;
    }
  }
  return bytesVector(offsets, data, nullFlags(values));
}

function packBytes(values: readonly (string | Uint8Array | null)[]): BytesVector {
  const packed = values.length >= 16 && packStrings(values);
  if (packed) return packed;
  const offsets = newArray(Int32Array, values.length + 1);
  let size = 0;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (value !== null) size += Buffer.byteLength(value);
    offsets[row + 1] = size;
  }
  const data = allocateBytes(size);
  const writer = asBuffer(data);
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (typeof value === 'string') writer.write(value, offsets[row]);
    else if (value !== null) data.set(value, offsets[row]);
  }
  return bytesVector(offsets, data, nullFlags(values));
}

/** Offsets are 32 bits wide, which bounds the text in one vector. */
export function checkedTextSize(size: number): number {
  if (size > 0x7fffffff) throw new SqlError('54000', 'the text in one column of an intermediate result exceeds 2 GB');
  return size;
}

/** The array may be a view of a larger buffer. */
export function allocateBytes(size: number): Uint8Array {
  return newArray(Uint8Array, checkedTextSize(size));
}

export function constantVector(value: Value, type: SqlType, length: number): Vector {
  const layout = layoutOf(type);
  const nulls = value === null ? newArray(Uint8Array, length).fill(1) : null;
  const flat = type.name === 'numeric' && flattenDecimals([value as Decimal | null]);
  if (flat) return pickDecimals(flat, nulls, (one) => new Float64Array(length).fill(one[0]) as typeof one);
  if (layout === 'boxed') return boxedVector(new Array<Value>(length).fill(value), nulls);
  if (layout === 'bytes') {
    return dictionaryVector(newArray(Int32Array, length), packBytes([(value ?? '') as string]), nulls);
  }
  const values = newArray<FixedArray>(FIXED_ARRAYS[layout], length);
  if (value !== null) values.fill(value as never);
  return fixedVector(values, nulls);
}

export function batchOf(rows: readonly (readonly Value[])[], types: readonly SqlType[]): Batch {
  const columns = types.map((type, column) =>
    vectorOf(
      rows.map((row) => row[column]),
      type,
    ),
  );
  return { length: rows.length, columns };
}

export function rowsOf(batch: Batch, types: readonly SqlType[]): Value[][] {
  const readers = types.map((type, column) => readerOf(batch.columns[column], type));
  return Array.from({ length: batch.length }, (_, row) => readers.map((read) => read(row)));
}
