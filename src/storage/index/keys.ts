/**
 * Index keys as byte strings. Two keys are equal exactly when their values are in SQL, taking NULL as equal to NULL.
 * They also sort as their values do, ascending with NULLs last, but for jsonb, arrays and records.
 *
 * Each column is a marker byte and then, unless it is NULL:
 *   fixed-width types   big-endian, with bits flipped so that unsigned order is the type's order
 *   the others          a byte string with 0 written as 1 1 and 1 as 1 2, and then 0
 */
import { copyRange, viewOf } from '../../types/byte-ranges.ts';
import { equalityKeyOf, intervalSpan, ordersAsBytes, trimPadding } from '../../types/compare.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Decimal, Interval, Value } from '../../types/value.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import {
  allocateBytes,
  bytesVector,
  valuesOf,
  vectorOf,
  wordsOf,
  type BytesVector,
  type DictionaryVector,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';
import { newArray } from '../../types/small-arrays.ts';

export const PRESENT = 1;
export const ABSENT = 2;
const SIGN = 1 << 31;
const NAN_HIGH_WORD = 0x7ff80000;

const SPECIAL_DECIMALS = { '-Infinity': 'A', Infinity: 'E', NaN: 'F' };
/** More than numeric has digits on either side of the point. */
const EXPONENT_BIAS = 500_000;

/** A class letter, the exponent, then the digits; for negative numbers their nines' complement and a high mark. */
function decimalText({ digits, scale, special }: Decimal): string {
  if (special) return SPECIAL_DECIMALS[special];
  if (digits === 0n) return 'C';
  const magnitude = String(digits < 0n ? -digits : digits);
  let end = magnitude.length;
  while (magnitude[end - 1] === '0') end--;
  const text = `${EXPONENT_BIAS + magnitude.length - scale}${magnitude.slice(0, end)}`;
  return digits > 0n ? `D${text}` : `B${text.replace(/\d/g, (digit) => String(9 - Number(digit)))}~`;
}

function canonicalText(type: SqlType): (value: Value) => string {
  if (type.name === 'numeric') return (value) => decimalText(value as Decimal);
  if (type.name === 'interval') return (value) => decimalText({ digits: intervalSpan(value as Interval), scale: 0 });
  return type.name === 'bpchar' ? (value) => trimPadding(value as string) : equalityKeyOf(type);
}

/** The entries of a dictionary vector among these are keys already, so a row only copies its own. */
type KeyColumn = FixedVector | TextVector;

function canonical(vector: Vector, type: SqlType): KeyColumn {
  if (vector.kind === 'fixed') return vector;
  if (vector.kind === 'dictionary' && vector.dictionary.length < vector.length)
    return { ...vector, dictionary: encodeKeys([vector.dictionary], [type]) };
  if (ordersAsBytes(type)) return plainBytes(vector as TextVector);
  const text = canonicalText(type);
  const texts = valuesOf(vector, type).map((value) => (value === null ? null : text(value)));
  return vectorOf(texts, T.text) as BytesVector;
}

/** The bytes that the column takes in every key, if they are the same. */
function widthOf(column: KeyColumn): number | undefined {
  return column.kind === 'fixed' && column.nulls === null ? 1 + column.values.BYTES_PER_ELEMENT : undefined;
}

function addEntryLengths({ codes, nulls, dictionary: { offsets } }: DictionaryVector, lengths: Int32Array): void {
  for (let row = 0; row < lengths.length; row++)
    lengths[row] += nulls !== null && nulls[row] ? 1 : offsets[codes[row] + 1] - offsets[codes[row]];
}

function addLengths(column: KeyColumn, lengths: Int32Array): void {
  const { nulls } = column;
  if (column.kind === 'fixed') {
    const width = 1 + column.values.BYTES_PER_ELEMENT;
    for (let row = 0; row < lengths.length; row++) lengths[row] += nulls![row] ? 1 : width;
    return;
  }
  if (column.kind === 'dictionary') return addEntryLengths(column, lengths);
  const { offsets, data } = column;
  for (let row = 0; row < lengths.length; row++) {
    let length = 1;
    if (nulls === null || !nulls[row]) {
      length++;
      for (let at = offsets[row]; at < offsets[row + 1]; at++) length += data[at] <= 1 ? 2 : 1;
    }
    lengths[row] += length;
  }
}

/** Writes one value at a position, and returns the position after it. */
type ValueWriter = (row: number, at: number) => number;

function floatWriter(values: Float64Array, view: DataView): ValueWriter {
  const words = wordsOf(values);
  return (row, at) => {
    const value = values[row];
    const ordinary = value !== 0 && value === value;
    const high = ordinary ? words[2 * row + 1] : value === 0 ? 0 : NAN_HIGH_WORD;
    const low = ordinary ? words[2 * row] : 0;
    view.setInt32(at, high < 0 ? ~high : high ^ SIGN);
    view.setInt32(at + 4, high < 0 ? ~low : low);
    return at + 8;
  };
}

function textWriter({ offsets, data }: BytesVector, out: Uint8Array): ValueWriter {
  return (row, at) => {
    for (let from = offsets[row]; from < offsets[row + 1]; from++) {
      const byte = data[from];
      if (byte <= 1) out[at++] = 1;
      out[at++] = byte <= 1 ? byte + 1 : byte;
    }
    return at + 1;
  };
}

function flagWriter(values: Uint8Array, out: Uint8Array): ValueWriter {
  return (row, at) => {
    out[at] = values[row] ? 1 : 0;
    return at + 1;
  };
}

function writeLongs(words: Int32Array, nulls: Uint8Array | null, view: DataView, cursors: Int32Array): void {
  for (let row = 0; row < cursors.length; row++) {
    const at = cursors[row];
    if (nulls !== null && nulls[row]) continue;
    view.setUint8(at, PRESENT);
    view.setInt32(at + 1, words[2 * row + 1] ^ SIGN);
    view.setInt32(at + 5, words[2 * row]);
    cursors[row] = at + 9;
  }
}

function writeInts(values: Int32Array, nulls: Uint8Array | null, view: DataView, cursors: Int32Array): void {
  for (let row = 0; row < cursors.length; row++) {
    const at = cursors[row];
    if (nulls !== null && nulls[row]) continue;
    view.setUint8(at, PRESENT);
    view.setInt32(at + 1, values[row] ^ SIGN);
    cursors[row] = at + 5;
  }
}

function writeEntries({ codes, nulls, dictionary }: DictionaryVector, view: DataView, cursors: Int32Array): void {
  const [{ offsets }, entries] = [dictionary, viewOf(dictionary.data)];
  for (let row = 0; row < cursors.length; row++) {
    if (nulls !== null && nulls[row]) continue;
    const start = offsets[codes[row]];
    const length = offsets[codes[row] + 1] - start;
    copyRange(entries, start, length, view, cursors[row]);
    cursors[row] += length;
  }
}

function writeEach(write: ValueWriter, nulls: Uint8Array | null, data: Uint8Array, cursors: Int32Array): void {
  for (let row = 0; row < cursors.length; row++) {
    if (nulls !== null && nulls[row]) continue;
    data[cursors[row]] = PRESENT;
    cursors[row] = write(row, cursors[row] + 1);
  }
}

/** Passes over NULLs. Integers and times, which most keys are, have loops of their own. */
function writeValues(column: KeyColumn, out: Uint8Array, view: DataView, cursors: Int32Array): void {
  const { nulls } = column;
  if (column.kind === 'dictionary') return writeEntries(column, view, cursors);
  if (column.kind === 'bytes') return writeEach(textWriter(column, out), nulls, out, cursors);
  const { values } = column;
  if (values instanceof BigInt64Array) return writeLongs(wordsOf(values), nulls, view, cursors);
  if (values instanceof Int32Array) return writeInts(values, nulls, view, cursors);
  writeEach(values instanceof Float64Array ? floatWriter(values, view) : flagWriter(values, out), nulls, out, cursors);
}

function writeNulls(nulls: Uint8Array, data: Uint8Array, cursors: Int32Array, anyNull: Uint8Array): void {
  for (let row = 0; row < cursors.length; row++) {
    if (!nulls[row]) continue;
    anyNull[row] = 1;
    data[cursors[row]++] = ABSENT;
  }
}

/** One key for each row of `vectors`, which is not empty. `nulls` flags the keys in which any column is NULL. */
export function encodeKeys(vectors: readonly Vector[], types: readonly SqlType[]): BytesVector {
  const rows = vectors[0].length;
  const columns = vectors.map((vector, at) => canonical(vector, types[at]));
  const offsets = newArray(Int32Array, rows + 1);
  // Each row's length, then its start, then where its next column goes, and at last its end.
  const cursors = offsets.subarray(1);
  let common = 0;
  for (const column of columns) {
    const width = widthOf(column);
    if (width === undefined) addLengths(column, cursors);
    else common += width;
  }
  const data = allocateBytes(toStarts(cursors, common));
  const view = new DataView(data.buffer, data.byteOffset, data.length);
  const anyNull = columns.some(({ nulls }) => nulls?.includes(1)) ? new Uint8Array(rows) : null;
  for (const column of columns) {
    writeValues(column, data, view, cursors);
    if (anyNull && column.nulls) writeNulls(column.nulls, data, cursors, anyNull);
  }
  return bytesVector(offsets, data, anyNull);
}

/** Replaces lengths, to each of which `common` is added, by starts. Returns their sum. */
export function toStarts(lengths: Int32Array, common = 0): number {
  let size = 0;
  for (let row = 0; row < lengths.length; row++) {
    const length = lengths[row];
    lengths[row] = size;
    size += length + common;
  }
  return size;
}

export function compareBytes(left: BytesVector, leftRow: number, right: BytesVector, rightRow: number): number {
  const leftData = left.data;
  const rightData = right.data;
  const leftEnd = left.offsets[leftRow + 1];
  const rightEnd = right.offsets[rightRow + 1];
  let a = left.offsets[leftRow];
  let b = right.offsets[rightRow];
  for (; a < leftEnd && b < rightEnd; a++, b++) {
    if (leftData[a] !== rightData[b]) return leftData[a] - rightData[b];
  }
  return leftEnd - a - (rightEnd - b);
}

/** FNV-1a with a final mix. Partitions depend on it, so it is part of the stored formats. */
export function hashKey({ offsets, data }: BytesVector, row: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = offsets[row], end = offsets[row + 1]; at < end; at++) hash = Math.imul(hash ^ data[at], 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

export function everyRow(length: number): Int32Array {
  const rows = new Int32Array(length);
  for (let row = 0; row < length; row++) rows[row] = row;
  return rows;
}
