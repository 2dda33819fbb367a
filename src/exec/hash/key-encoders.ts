/** Turns key columns into 32-bit words that are equal exactly when the values are. */
import { inspect } from 'node:util';
import { gather } from '../../runtime/row-kernels.ts';
import { equalityKeyOf, ordersAsBytes } from '../../types/compare.ts';
import { paddingTrimmer } from '../../types/padding.ts';
import { layoutOf, T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { plainBytes, takeArray } from '../../types/vector-ops.ts';
import {
  BATCH_ROWS,
  dictionaryVector,
  valuesOf,
  vectorOf,
  wordsOf,
  type BytesVector,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';
import { ByteInterner } from '../../runtime/byte-interner.ts';
import { decimalKeys } from './decimal-keys.ts';
import { DenseKeys } from './dense-keys.ts';

export interface KeyEncoder {
  /** Words for each value. */
  readonly width: number;
  readonly bytes: number;
  /** Forgets the values that it has seen. */
  clear?(): void;
  /** May be a view of the vector. Without `insert`, a value never seen gets words that no key has. */
  wordsOf(vector: Vector, insert: boolean): Int32Array;
}

const REMEMBERED_VALUES = 512;

const narrowEncoder: KeyEncoder = {
  width: 1,
  bytes: 0,
  wordsOf(vector) {
    const { values } = vector as FixedVector<Int32Array | Uint8Array>;
    return values instanceof Int32Array ? values : new Int32Array(values);
  },
};

const wideEncoder: KeyEncoder = {
  width: 2,
  bytes: 0,
  wordsOf: (vector) => wordsOf((vector as FixedVector<BigInt64Array>).values),
};

const NAN_HIGH_WORD = 0x7ff80000;

/** The two zeros are one key, and so are all NaNs. */
const floatEncoder: KeyEncoder = {
  width: 2,
  bytes: 0,
  wordsOf(vector) {
    const { values } = vector as FixedVector<Float64Array>;
    const [words, out] = [wordsOf(values), new Int32Array(2 * values.length)];
    for (let row = 0; row < values.length; row++) {
      const value = values[row];
      out[2 * row] = value === value ? words[2 * row] : 0;
      out[2 * row + 1] = value === 0 ? 0 : value === value ? words[2 * row + 1] : NAN_HIGH_WORD;
    }
    return out;
  },
};

/** A text's word is its id. Null flags are not read. */
export class BytesEncoder implements KeyEncoder {
  readonly width = 1;
  readonly interner = new ByteInterner();
  private readonly codes = new DenseKeys(([texts]) => this.hash(texts, this.inserts));
  private inserts = true;

  get bytes(): number {
    return this.interner.bytes;
  }

  clear(): void {
    this.interner.clear();
    this.codes.clear();
  }

  wordsOf(vector: Vector, insert: boolean): Int32Array {
    if (insert !== this.inserts) this.codes.clear();
    this.inserts = insert;
    if (vector.kind !== 'dictionary') return this.hash(vector, insert);
    const { length, codes, dictionary } = vector;
    if (length > dictionary.length && length > BATCH_ROWS) return gather(this.hash(dictionary, insert), codes);
    return this.codes.idsOf([dictionaryVector(codes, dictionary)], length);
  }

  /** Looks up every row, even of a dictionary. */
  hash(texts: Vector, insert: boolean): Int32Array {
    return this.interner.idsOf(plainBytes(texts as TextVector), insert);
  }
}

class PaddedEncoder extends BytesEncoder {
  private readonly trim = paddingTrimmer();

  override hash(texts: Vector, insert: boolean): Int32Array {
    return super.hash(this.trim(texts), insert);
  }
}

class DecimalEncoder implements KeyEncoder {
  readonly width = 2;
  private readonly interner = new ByteInterner();

  get bytes(): number {
    return this.interner.bytes;
  }

  clear(): void {
    this.interner.clear();
  }

  wordsOf(vector: Vector, insert: boolean): Int32Array {
    return decimalKeys(vector, (texts) => this.interner.idsOf(texts, insert));
  }
}

/** For types whose equal values may be stored differently, such as '1 day' and '24 hours'. */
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
  wordsOf(vector: Vector, insert: boolean): Int32Array {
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
    return takeArray(this.interner.idsOf(vectorOf(keys, T.text) as BytesVector, insert), ids);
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
      if (type.name === 'numeric') return new DecimalEncoder();
      if (type.name === 'bpchar') return new PaddedEncoder();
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
