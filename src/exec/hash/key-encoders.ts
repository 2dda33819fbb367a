/** Turns key columns into 32-bit words that are equal exactly when the values are. */
import { inspect } from 'node:util';
import { equalityKeyOf, ordersAsBytes } from '../../types/compare.ts';
import { layoutOf, T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { plainBytes, takeArray } from '../../types/vector-ops.ts';
import {
  dictionaryVector,
  valuesOf,
  vectorOf,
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
  /** Forgets the values that it has seen. */
  clear?(): void;
  /** Writes row i at `out[offset + i × stride]`. Without `insert`, a value never seen gets words that no key has. */
  encode(vector: Vector, out: Int32Array, offset: number, stride: number, insert: boolean): void;
}

const REMEMBERED_VALUES = 512;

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

function spread(ids: Int32Array, out: Int32Array, offset: number, stride: number): void {
  for (let row = 0; row < ids.length; row++) out[offset + row * stride] = ids[row];
}

export class BytesEncoder implements KeyEncoder {
  readonly width = 1;
  readonly interner = new ByteInterner();
  private dictionary: BytesVector | undefined;
  /** For each code of `dictionary`: its id + 2, or 0 before it is looked up. */
  private known = new Int32Array(0);
  private knownByInsert = false;

  get bytes(): number {
    return this.interner.bytes;
  }

  encode(vector: Vector, out: Int32Array, offset: number, stride: number, insert: boolean): void {
    spread(this.idsOf(vector as BytesVector | DictionaryVector, insert), out, offset, stride);
  }

  clear(): void {
    this.interner.clear();
    this.dictionary = undefined;
  }

  idsOf(vector: BytesVector | DictionaryVector, insert: boolean): Int32Array {
    if (vector.kind === 'bytes') return this.interner.idsOf(vector, insert);
    const { codes, dictionary } = vector;
    if (dictionary !== this.dictionary || insert !== this.knownByInsert) {
      if (dictionary.length > 64 * codes.length) {
        if (insert && !this.knownByInsert) this.dictionary = undefined;
        return this.interner.idsOf(plainBytes(vector), insert);
      }
      this.dictionary = dictionary;
      this.known = new Int32Array(dictionary.length);
      this.knownByInsert = insert;
    }
    const { known } = this;
    const ids = new Int32Array(codes.length);
    let unknown = 0;
    for (let row = 0; row < codes.length; row++) {
      if (known[codes[row]] !== 0) continue;
      known[codes[row]] = 1;
      ids[unknown++] = codes[row];
    }
    if (unknown > 0) {
      const found = this.interner.idsOf(plainBytes(dictionaryVector(ids.subarray(0, unknown), dictionary)), insert);
      for (let i = 0; i < unknown; i++) known[ids[i]] = found[i] + 2;
    }
    for (let row = 0; row < codes.length; row++) ids[row] = known[codes[row]] - 2;
    return ids;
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

  clear(): void {
    this.interner.clear();
  }

  /** A value that was computed once for many rows is one object, and is spelt out once. */
  encode(vector: Vector, out: Int32Array, offset: number, stride: number, insert: boolean): void {
    const values = vector.kind === 'boxed' ? vector.values : valuesOf(vector, this.type);
    const keys: string[] = [];
    const places = new Map<Value, number>();
    const ids = new Int32Array(values.length);
    for (let row = 0, place = 0; row < ids.length; ids[row++] = place) {
      const value = values[row];
      if (row > 0 && value === values[row - 1]) continue;
      place = places.get(value) ?? keys.push(value === null ? '' : this.keyOf(value)) - 1;
      if (places.size < REMEMBERED_VALUES) places.set(value, place);
    }
    spread(takeArray(this.interner.idsOf(vectorOf(keys, T.text) as BytesVector, insert), ids), out, offset, stride);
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
