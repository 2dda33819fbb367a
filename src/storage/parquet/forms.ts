/** How values of each SQL type stand in a Parquet file. The numbers in annotations are from parquet.thrift. */
import { formatDecimals, parseDecimals } from '../../types/decimal-text.ts';
import { exactDecimals, type DecimalVector } from '../../types/decimal-vector.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textFormatter, textParser } from '../../types/forms.ts';
import { floatsToLongs, longsToFloats } from '../../types/longs.ts';
import { arrayOf, layoutOf, T, type SqlType } from '../../types/sql-type.ts';
import type { Decimal, Value } from '../../types/value.ts';
import { plainBytes } from '../../types/vector-ops.ts';
import {
  bytesVector,
  dictionaryVector,
  fixedVector,
  valuesOf,
  vectorOf,
  wordsOf,
  type BytesVector,
  type FixedVector,
  type Vector,
} from '../../types/vector.ts';
import { i8, type ThriftStruct } from './thrift.ts';

/** `fixed16` is held as a bytes vector in which every row, NULL or not, has 16 bytes. */
export type Physical = 'boolean' | 'int32' | 'int64' | 'float' | 'double' | 'binary' | 'fixed16';

type Conversion = (vector: Vector, type: SqlType) => Vector;

interface Form {
  readonly physical: Physical;
  /** Fields of the SchemaElement: 6 is the converted type and 10 the logical type. */
  readonly annotate?: (type: SqlType) => ThriftStruct;
  /** To a vector of the physical type's layout, and back. It is absent where nothing changes. */
  readonly store?: Conversion;
  readonly restore?: Conversion;
}

/** The text form that files hold. The reg* types are kept as numbers, since names change. */
export function storedText(type: SqlType): { format: (value: Value) => string; parse: (text: string) => Value } {
  const plain = (of: SqlType): SqlType => (of.name.startsWith('reg') ? T.oid : { ...of, typmod: -1 });
  const stored = type.name === 'array' ? arrayOf(plain(type.element!)) : plain(type);
  return { format: textFormatter(stored, DEFAULT_FORMAT), parse: textParser(stored, DEFAULT_FORMAT) };
}

function mapValues<From>(vector: Vector, from: SqlType, to: SqlType, convert: (value: From) => Value): Vector {
  return vectorOf(
    valuesOf(vector, from).map((value) => (value === null ? null : convert(value as From))),
    to,
  );
}

/** Other readers take minus infinity to be one more than the least integer, which is never a date or time of ours. */
function moveMinusInfinity(vector: Vector, from: 0 | 1): Vector {
  const { values, nulls } = vector as FixedVector<Int32Array | BigInt64Array>;
  if (values instanceof Int32Array) {
    const old = -0x80000000 + from;
    return values.includes(old)
      ? fixedVector(
          values.map((day) => day ^ Number(day === old)),
          nulls,
        )
      : vector;
  }
  const words = wordsOf(values);
  if (!words.includes(-0x80000000)) return vector;
  let moved: BigInt64Array | undefined;
  for (let at = 0; at < words.length; at += 2) {
    if (words[at + 1] === -0x80000000 && words[at] === from) (moved ??= values.slice())[at / 2] ^= 1n;
  }
  return moved ? fixedVector(moved, nulls) : vector;
}

const INFINITIES = {
  store: (vector: Vector) => moveMinusInfinity(vector, 0),
  restore: (vector: Vector) => moveMinusInfinity(vector, 1),
};
const MICROS = { 2: {} };

const UUID_TEXT = 36;
/** Where the two hex digits of each byte stand in the text. */
const UUID_DIGITS = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
const HEX = Buffer.from('0123456789abcdef');

export function evenOffsets(rows: number, width: number): Int32Array {
  const offsets = new Int32Array(rows + 1);
  for (let row = 1; row <= rows; row++) offsets[row] = row * width;
  return offsets;
}

/** Converts only the entries of a dictionary vector. */
function byEntry(convert: (vector: BytesVector) => BytesVector): Conversion {
  return (vector) =>
    vector.kind === 'dictionary'
      ? dictionaryVector(vector.codes, convert(vector.dictionary), vector.nulls)
      : convert(vector as BytesVector);
}

function packUuids({ offsets, data, nulls, length }: BytesVector): BytesVector {
  const nibble = (at: number): number => (data[at] & 15) + 9 * (data[at] >> 6);
  const packed = new Uint8Array(16 * length);
  for (let at = 0; at < packed.length; at++) {
    const from = offsets[at >> 4] + UUID_DIGITS[at & 15];
    if (!nulls?.[at >> 4]) packed[at] = (nibble(from) << 4) | nibble(from + 1);
  }
  return bytesVector(evenOffsets(length, 16), packed, nulls);
}

function unpackUuids({ data, nulls, length }: BytesVector): BytesVector {
  const text = new Uint8Array(UUID_TEXT * length).fill('-'.charCodeAt(0));
  for (let at = 0; at < 16 * length; at++) {
    const to = UUID_TEXT * (at >> 4) + UUID_DIGITS[at & 15];
    text[to] = HEX[data[at] >> 4];
    text[to + 1] = HEX[data[at] & 15];
  }
  return bytesVector(evenOffsets(length, UUID_TEXT), text, nulls);
}

/** A negative scale shows as one above 1,000. */
export function decimalShape({ typmod }: SqlType): { precision: number; scale: number } {
  return { precision: (typmod - 4) >> 16, scale: (typmod - 4) & 0xffff };
}

function annotateDecimal(type: SqlType): ThriftStruct {
  const { precision, scale } = decimalShape(type);
  return { 6: 5, 7: scale, 8: precision, 10: { 5: { 1: scale, 2: precision } } };
}

/** Says whether every value surely shows the type's own scale. */
function isFlatAtScale(vector: Vector, type: SqlType): vector is DecimalVector {
  return vector.kind === 'decimal' && !vector.shown && vector.scale === decimalShape(type).scale;
}

function packDecimals(vector: Vector, type: SqlType): Vector {
  if (isFlatAtScale(vector, type)) return fixedVector(floatsToLongs(vector.values), vector.nulls);
  return mapValues(vector, type, T.int8, (value: Decimal) => value.digits);
}

function unpackDecimals(vector: Vector, type: SqlType): Vector {
  const { scale } = decimalShape(type);
  const flat = exactDecimals(
    longsToFloats((vector as FixedVector<BigInt64Array>).values),
    scale,
    Infinity,
    vector.nulls,
  );
  return flat ?? mapValues(vector, T.int8, type, (digits: bigint) => ({ digits, scale }));
}

function packWideDecimals(vector: Vector, type: SqlType): Vector {
  const packed = Buffer.alloc(16 * vector.length);
  (valuesOf(vector, type) as (Decimal | null)[]).forEach((value, row) => {
    if (value === null) return;
    packed.writeBigInt64BE(value.digits >> 64n, 16 * row);
    packed.writeBigUInt64BE(BigInt.asUintN(64, value.digits), 16 * row + 8);
  });
  return bytesVector(evenOffsets(vector.length, 16), packed, vector.nulls);
}

function unpackWideDecimals(vector: Vector, type: SqlType): Vector {
  const { scale } = decimalShape(type);
  return mapValues(vector, T.bytea, type, (bytes: Uint8Array) => {
    const view = new DataView(bytes.buffer, bytes.byteOffset);
    return { digits: (view.getBigInt64(0) << 64n) | view.getBigUint64(8), scale };
  });
}

const STRING = { 6: 0, 10: { 1: {} } };

const FORM_LIST = {
  bool: { physical: 'boolean' },
  int2: { physical: 'int32', annotate: () => ({ 6: 16, 10: { 10: { 1: i8(16), 2: true } } }) },
  int4: { physical: 'int32' },
  int8: { physical: 'int64' },
  float4: { physical: 'float' },
  float8: { physical: 'double' },
  oid: {
    physical: 'int32',
    annotate: () => ({ 6: 13, 10: { 10: { 1: i8(32), 2: false } } }),
    store: (vector) => fixedVector(new Int32Array((vector as FixedVector<Float64Array>).values), vector.nulls),
    restore: (vector) =>
      fixedVector(new Float64Array(new Uint32Array((vector as FixedVector<Int32Array>).values)), vector.nulls),
  },
  date: { physical: 'int32', annotate: () => ({ 6: 6, 10: { 6: {} } }), ...INFINITIES },
  time: { physical: 'int64', annotate: () => ({ 10: { 7: { 1: false, 2: MICROS } } }) },
  timestamp: { physical: 'int64', annotate: () => ({ 10: { 8: { 1: false, 2: MICROS } } }), ...INFINITIES },
  timestamptz: { physical: 'int64', annotate: () => ({ 6: 10, 10: { 8: { 1: true, 2: MICROS } } }), ...INFINITIES },
  bytea: { physical: 'binary' },
  text: { physical: 'binary', annotate: () => STRING },
  json: { physical: 'binary', annotate: () => ({ 6: 19, 10: { 12: {} } }) },
  uuid: {
    physical: 'fixed16',
    annotate: () => ({ 10: { 14: {} } }),
    store: byEntry(packUuids),
    restore: byEntry(unpackUuids),
  },
  decimal64: {
    physical: 'int64',
    annotate: annotateDecimal,
    store: packDecimals,
    restore: unpackDecimals,
  },
  decimal128: { physical: 'fixed16', annotate: annotateDecimal, store: packWideDecimals, restore: unpackWideDecimals },
  printed: {
    physical: 'binary',
    annotate: () => STRING,
    store: (vector, type) =>
      vector.kind === 'decimal' ? formatDecimals(vector) : mapValues(vector, type, T.text, storedText(type).format),
    restore: (vector, type) =>
      type.name === 'numeric'
        ? parseDecimals(plainBytes(vector as BytesVector))
        : mapValues(vector, T.text, type, storedText(type).parse),
  },
} satisfies Record<string, Form>;

export type FormName = keyof typeof FORM_LIST;
export const FORMS: Record<FormName, Form> = FORM_LIST;

export interface ColumnForm {
  readonly type: SqlType;
  readonly form: FormName;
}

/** Parquet's decimals have one scale for all values. A NaN is noted beside them: see nan-rows.ts. */
function numericForm(type: SqlType, vector: Vector): FormName {
  const { precision, scale } = decimalShape(type);
  if (type.typmod < 0 || precision > 38 || scale > precision) return 'printed';
  const fits = (value: Decimal | null): boolean =>
    value === null || (value.special ? value.special === 'NaN' : value.scale === scale);
  if (!isFlatAtScale(vector, type) && !(valuesOf(vector, type) as (Decimal | null)[]).every(fits)) return 'printed';
  return precision <= 18 ? 'decimal64' : 'decimal128';
}

/** The form for a column that holds the values of `vector`. */
export function chooseForm(type: SqlType, vector: Vector): FormName {
  if (type.name === 'numeric') return numericForm(type, vector);
  if (type.name === 'jsonb') return 'json';
  if (type.name in FORMS) return type.name as FormName;
  const layout = layoutOf(type);
  return layout === 'boxed' ? 'printed' : layout === 'bytes' ? 'text' : 'oid';
}
