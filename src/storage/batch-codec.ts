/**
 * A batch as bytes, for the log. The caller adds the checksum.
 *
 *   u32 version, u32 rows, u32 columns, u32 buffers
 *   u32 for each column: its shape, plus HAS_NULLS
 *   u32 for each buffer: its length
 *   the buffers in column order, null flags first; the header and each buffer are padded to 8 bytes
 */
import { deserialize, serialize } from 'node:v8';
import { decimalVector } from '../types/decimal-vector.ts';
import { SqlError } from '../types/errors.ts';
import { plainBytes } from '../types/vector-ops.ts';
import {
  boxedVector,
  bytesVector,
  dictionaryVector,
  fixedVector,
  type Batch,
  type BytesVector,
  type FixedArray,
  type Vector,
} from '../types/vector.ts';
import { newArray } from '../types/small-arrays.ts';

/** Version 2 added the shape of flat numerics. */
const VERSION = 2;
const HEADER_WORDS = 4;
/** A fixed vector's shape is the position of its array's class here. */
const FIXED_SHAPES = [Uint8Array, Int32Array, BigInt64Array, Float64Array] as const;
const BYTES = 4;
const DICTIONARY = 5;
const BOXED = 6;
/** Its buffers are the scale and the bound, the values, and the decimals that each row shows, if they differ. */
const DECIMAL = 7;
const HAS_NULLS = 0x100;
/** This has what follows a buffer, by the remainder of its length. */
const PADDINGS = Array.from({ length: 8 }, (_, remainder) => new Uint8Array(8 - remainder));

function padded(length: number): number {
  return Math.ceil(length / 8) * 8;
}

function bytesOf(values: FixedArray): Uint8Array {
  return new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
}

function textBuffers({ offsets, data, length }: BytesVector): FixedArray[] {
  const first = offsets[0];
  return [first === 0 ? offsets : offsets.map((offset) => offset - first), data.subarray(first, offsets[length])];
}

function takeApart(vector: Vector): [shape: number, buffers: FixedArray[]] {
  switch (vector.kind) {
    case 'fixed':
      return [FIXED_SHAPES.findIndex((Class) => vector.values instanceof Class), [vector.values]];
    case 'bytes':
      return [BYTES, textBuffers(vector)];
    case 'dictionary':
      return vector.dictionary.length > vector.length
        ? takeApart(plainBytes(vector))
        : [DICTIONARY, [vector.codes, ...textBuffers(vector.dictionary)]];
    case 'decimal':
      return [DECIMAL, [Float64Array.of(vector.scale, vector.bound), vector.values, vector.shown ?? new Uint8Array()]];
    case 'boxed':
      return [BOXED, [serialize(vector.values)]];
  }
}

/** The encoding in parts, most of them views of the batch's own memory. Their total length is a multiple of 8. */
export function encodeBatch(batch: Batch): Uint8Array[] {
  const shapes: number[] = [];
  const buffers: Uint8Array[] = [];
  for (const column of batch.columns) {
    const [shape, own] = takeApart(column);
    shapes.push(column.nulls ? shape | HAS_NULLS : shape);
    if (column.nulls) buffers.push(column.nulls);
    buffers.push(...own.map(bytesOf));
  }
  const header = newArray(Int32Array, HEADER_WORDS + shapes.length + buffers.length);
  header.set(
    [VERSION, batch.length, shapes.length, buffers.length].concat(
      shapes,
      buffers.map(({ length }) => length),
    ),
  );
  const parts: Uint8Array[] = [];
  for (const part of [bytesOf(header), ...buffers]) {
    parts.push(part);
    if (part.length % 8 > 0) parts.push(PADDINGS[part.length % 8]);
  }
  return parts;
}

function viewAs<Values extends FixedArray>(
  Class: { BYTES_PER_ELEMENT: number; new (buffer: ArrayBufferLike, offset: number, length: number): Values },
  bytes: Uint8Array,
): Values {
  return new Class(bytes.buffer, bytes.byteOffset, bytes.length / Class.BYTES_PER_ELEMENT);
}

function putTogether(shape: number, next: () => Uint8Array): Vector {
  const nulls = shape & HAS_NULLS ? next() : null;
  switch (shape & ~HAS_NULLS) {
    case BYTES:
      return bytesVector(viewAs(Int32Array, next()), next(), nulls);
    case DICTIONARY:
      return dictionaryVector(viewAs(Int32Array, next()), bytesVector(viewAs(Int32Array, next()), next()), nulls);
    case DECIMAL: {
      const [[scale, bound], values, shown] = [viewAs(Float64Array, next()), viewAs(Float64Array, next()), next()];
      return decimalVector(values, scale, bound, nulls, shown.length > 0 ? shown : null);
    }
    case BOXED:
      return boxedVector(deserialize(next()), nulls);
    default:
      return fixedVector(viewAs<FixedArray>(FIXED_SHAPES[shape & ~HAS_NULLS], next()), nulls);
  }
}

/** The vectors are views of `encoded` when it starts on a multiple of 8, so it must not change afterwards. */
export function decodeBatch(encoded: Uint8Array): Batch {
  const bytes = encoded.byteOffset % 8 === 0 ? bytesOf(encoded) : new Uint8Array(encoded);
  const words = viewAs(Int32Array, bytes);
  const [version, length, columns, buffers] = words;
  if (version < 1 || version > VERSION) throw new SqlError('0A000', `batch format version ${version} is not supported`);
  let buffer = HEADER_WORDS + columns;
  let offset = padded(4 * (buffer + buffers));
  const next = (): Uint8Array => {
    const start = offset;
    offset += padded(words[buffer]);
    return bytes.subarray(start, start + words[buffer++]);
  };
  return {
    length,
    columns: Array.from(words.subarray(HEADER_WORDS, HEADER_WORDS + columns), (shape) => putTogether(shape, next)),
  };
}
