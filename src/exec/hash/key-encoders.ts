/** Turns key columns into 32-bit words that are equal exactly when the values are. */
import { inspect } from 'node:util';
import { equalityKeyOf, ordersAsBytes } from '../../types/compare.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import {
  readerOf,
  wordsOf,
  type BytesVector,
  type DictionaryVector,
  type FixedVector,
  type Vector,
} from '../../types/vector.ts';
import { ByteInterner } from './byte-interner.ts';

export interface KeyEncoder {
  /** Words for each value. */
  readonly width: number;
  readonly bytes: number;
  /** Writes row i at `out[offset + i × stride]`. Without `insert`, a value never seen gets words that no key has. */
  encode(vector: Vector, out: Int32Array, offset: number, stride: number, insert: boolean): void;
}

const narrowEncoder: KeyEncoder = {
  width: 1,
  bytes: 0,
  encode(vector, out, offset, stride) {
    const { values } = vector as FixedVector<Int32Array | Uint8Array>;
    for (let row = 0; row < values.length; row++) out[offset + row * stride] = values[row];
  },
};

const wideEncoder: KeyEncoder = {
  width: 2,
  bytes: 0,
  encode(vector, out, offset, stride) {
    const words = wordsOf((vector as FixedVector<BigInt64Array>).values);
    for (let from = 0, at = offset; from < words.length; from += 2, at += stride) {
      out[at] = words[from];
      out[at + 1] = words[from + 1];
    }
  },
};

const NAN_HIGH_WORD = 0x7ff80000;

/** The two zeros are one key, and so are all NaNs. */
const floatEncoder: KeyEncoder = {
  width: 2,
  bytes: 0,
  encode(vector, out, offset, stride) {
    const { values } = vector as FixedVector<Float64Array>;
    const words = wordsOf(values);
    for (let row = 0, at = offset; row < values.length; row++, at += stride) {
      const value = values[row];
      out[at] = value === value ? words[2 * row] : 0;
      out[at + 1] = value === 0 ? 0 : value === value ? words[2 * row + 1] : NAN_HIGH_WORD;
    }
  },
};

export class BytesEncoder implements KeyEncoder {
  readonly width = 1;
  readonly interner = new ByteInterner();
  private dictionary: BytesVector | undefined;
  /** For each code of `dictionary`: its id + 2, or 0 before it is looked up. */
  private known: Int32Array | undefined;

  get bytes(): number {
    return this.interner.bytes;
  }

  encode(vector: Vector, out: Int32Array, offset: number, stride: number, insert: boolean): void {
    if (vector.kind === 'dictionary') return this.encodeCodes(vector, out, offset, stride, insert);
    const { data, offsets, length } = vector as BytesVector;
    for (let row = 0; row < length; row++) {
      out[offset + row * stride] = this.interner.idOf(data, offsets[row], offsets[row + 1], insert);
    }
  }

  private encodeCodes(
    { codes, dictionary }: DictionaryVector,
    out: Int32Array,
    offset: number,
    stride: number,
    insert: boolean,
  ): void {
    if (dictionary !== this.dictionary) {
      this.dictionary = dictionary;
      this.known = dictionary.length <= 64 * codes.length ? new Int32Array(dictionary.length) : undefined;
    }
    const { known, interner } = this;
    const { data, offsets } = dictionary;
    for (let row = 0; row < codes.length; row++) {
      const code = codes[row];
      let id = known ? known[code] - 2 : -2;
      if (id < (insert ? 0 : -1)) {
        id = interner.idOf(data, offsets[code], offsets[code + 1], insert);
        if (known) known[code] = id + 2;
      }
      out[offset + row * stride] = id;
    }
  }
}

/** For types whose equal values may be stored differently, such as 1.0 and 1.00. */
class ScalarEncoder implements KeyEncoder {
  readonly width = 1;
  private readonly interner = new ByteInterner();

  constructor(
    private readonly type: SqlType,
    private readonly keyOf: (value: Value) => string,
  ) {}

  get bytes(): number {
    return this.interner.bytes;
  }

  encode(vector: Vector, out: Int32Array, offset: number, stride: number, insert: boolean): void {
    const read = readerOf(vector, this.type);
    for (let row = 0; row < vector.length; row++) {
      const value = read(row);
      if (value === null) continue;
      const key = Buffer.from(this.keyOf(value));
      out[offset + row * stride] = this.interner.idOf(key, 0, key.length, insert);
    }
  }
}

export function keyEncoderOf(type: SqlType): KeyEncoder {
  switch (layoutOf(type)) {
    case 'bool':
    case 'i32':
      return narrowEncoder;
    case 'i64':
      return wideEncoder;
    case 'f64':
      return floatEncoder;
    default:
      return ordersAsBytes(type) ? new BytesEncoder() : new ScalarEncoder(type, equalityKeyOf(type));
  }
}

function spellOut(value: Value): string {
  return JSON.stringify(value, (_, part) =>
    typeof part === 'bigint' || typeof part === 'number' ? inspect(part) : part,
  );
}

/** Tells apart even equal values that a function could, such as 0 and -0. */
export function identityEncoderOf(type: SqlType): KeyEncoder {
  const layout = layoutOf(type);
  if (layout === 'boxed') return new ScalarEncoder(type, spellOut);
  return layout === 'bytes' ? new BytesEncoder() : layout === 'f64' ? wideEncoder : keyEncoderOf(type);
}
