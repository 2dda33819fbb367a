/** As much of Thrift's compact protocol as Parquet's footers and page headers need. */
import { ByteWriter } from '../../types/byte-writer.ts';
import { ByteReader } from '../byte-reader.ts';

const [TRUE, FALSE, I8, I16, I32, I64, BINARY, LIST, STRUCT] = [1, 2, 3, 4, 5, 6, 8, 9, 12];
const LONG_LIST = 15;
/** A field's id is given as a step from the one before, up to this. */
const LONGEST_STEP = 15;

/** Plain data, since a chunk's statistics go from one thread to another. */
export interface SizedInteger {
  readonly wireType: number;
  readonly value: number;
}

export const i8 = (value: number): SizedInteger => ({ wireType: I8, value });
export const i16 = (value: number): SizedInteger => ({ wireType: I16, value });
export const i64 = (value: number): SizedInteger => ({ wireType: I64, value });

/** A plain number is written as an i32, and every integer is read as one. */
type ThriftValue = boolean | number | SizedInteger | string | Uint8Array | readonly ThriftValue[] | ThriftStruct;

/** It is keyed by field id. */
export interface ThriftStruct {
  readonly [id: number]: ThriftValue | undefined;
}

function wireTypeOf(value: ThriftValue): number {
  if (typeof value === 'boolean') return value ? TRUE : FALSE;
  if (typeof value === 'number') return I32;
  if (typeof value === 'string' || value instanceof Uint8Array) return BINARY;
  if ('wireType' in value) return value.wireType;
  return Array.isArray(value) ? LIST : STRUCT;
}

/** Integers are not negative, and lists hold no booleans. */
function writeValue(out: ByteWriter, value: ThriftValue): void {
  if (typeof value === 'boolean') return;
  if (typeof value === 'number') {
    out.varint(2 * value);
  } else if (typeof value === 'object' && 'wireType' in value) {
    if (value.wireType === I8) out.byte(value.value);
    else out.varint(2 * value.value);
  } else if (typeof value === 'string') {
    out.varint(Buffer.byteLength(value));
    out.text(value);
  } else if (value instanceof Uint8Array) {
    out.varint(value.length);
    out.copy(value);
  } else if (Array.isArray(value)) {
    out.byte((Math.min(value.length, LONG_LIST) << 4) | (value.length > 0 ? wireTypeOf(value[0]) : STRUCT));
    if (value.length >= LONG_LIST) out.varint(value.length);
    for (const item of value) writeValue(out, item);
  } else {
    let previous = 0;
    for (const [id, field] of Object.entries(value)) {
      if (field === undefined) continue;
      const step = Number(id) - previous;
      out.byte((step > LONGEST_STEP ? 0 : step << 4) | wireTypeOf(field));
      if (step > LONGEST_STEP) out.varint(2 * Number(id));
      writeValue(out, field);
      previous = Number(id);
    }
    out.byte(0);
  }
}

export function encodeThrift(struct: ThriftStruct): Uint8Array {
  const out = new ByteWriter();
  writeValue(out, struct);
  return out.finish();
}

function readInteger(input: ByteReader): number {
  const zigzag = input.varint();
  return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
}

function readValue(input: ByteReader, wireType: number): ThriftValue {
  switch (wireType) {
    case TRUE:
    case FALSE:
      return wireType === TRUE;
    case I8:
      return input.byte();
    case I16:
    case I32:
    case I64:
      return readInteger(input);
    case BINARY:
      return Buffer.from(input.take(input.varint())).toString();
    case LIST: {
      const header = input.byte();
      const length = header >> 4 === LONG_LIST ? input.varint() : header >> 4;
      return Array.from({ length }, () => readValue(input, header & 15));
    }
    case STRUCT: {
      const struct: Record<number, ThriftValue> = {};
      for (let id = 0, header = input.byte(); header !== 0; header = input.byte()) {
        id = header >> 4 === 0 ? readInteger(input) : id + (header >> 4);
        struct[id] = readValue(input, header & 15);
      }
      return struct;
    }
    default:
      throw new Error(`unexpected Thrift type ${wireType} in a Parquet footer`);
  }
}

export function readThrift(input: ByteReader): ThriftStruct {
  return readValue(input, STRUCT) as ThriftStruct;
}

export function decodeThrift(bytes: Uint8Array): ThriftStruct {
  return readThrift(new ByteReader(bytes));
}
