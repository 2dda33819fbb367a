/**
 * A chunk of floats with at most 256 distinct values: a dictionary page, and one data page whose codes are 8 bits wide.
 *
 * parquet-wasm packs codes as tightly as it can, which hides their repeats from the compressor. Whole bytes compress
 * to little more than half of that, and need no unpacking.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import { ByteWriter } from '../../types/byte-writer.ts';
import { shareArray, sharedArray } from '../../types/shared.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { fixedVector, narrowVector, wordsOf, type FixedVector } from '../../types/vector.ts';
import { ByteReader } from '../byte-reader.ts';
import { packBits, unpackBits } from './bits.ts';
import type { Chunk } from './file.ts';
import { DATA_PAGE, DICTIONARY_PAGE, encodePage, pagesOf } from './pages.ts';
import type { ThriftStruct } from './thrift.ts';

const CODE_BITS = 8;
const MAX_VALUES = 2 ** CODE_BITS;
const SLOT_BITS = 12;
const [UNCOMPRESSED, GZIP] = [0, 2];
const [PLAIN, RLE, RLE_DICTIONARY] = [0, 3, 8];
/** Higher levels take twice as long, and save under 1%. */
const GZIP_LEVEL = 3;
/** Fewer rows never reach a kernel. */
const FEWEST_NARROW_ROWS = 1024;

export type Floats = FixedVector<Float64Array>;
type Width = 'float' | 'double';

export interface CodedFloats {
  /** The values that occur, distinct in their bits, so that -0 is not 0. */
  readonly dictionary: Float64Array;
  /** One for each row that is not NULL. */
  readonly codes: Uint8Array;
  readonly nulls: Uint8Array | null;
  readonly rows: number;
}

/** Numbers the codes of the rows that are not NULL in the order met, listing them in `used`. Returns how many rows. */
function renumber(codes: Uint8Array, nulls: Uint8Array | null, out: Uint8Array, used: number[]): number {
  const renumbered = new Int16Array(MAX_VALUES).fill(-1);
  let count = 0;
  for (let row = 0; row < codes.length; row++) {
    if (nulls !== null && nulls[row] !== 0) continue;
    if (renumbered[codes[row]] < 0) renumbered[codes[row]] = used.push(codes[row]) - 1;
    out[count++] = renumbered[codes[row]];
  }
  return count;
}

/** Gives codes to a column's values in the order that they lie in memory, so that sorting moves a byte a row. */
export class FloatCoder {
  private readonly dictionary = new Float64Array(MAX_VALUES);
  private readonly slots = new Int16Array(2 ** SLOT_BITS).fill(-1);
  private readonly codes: Uint8Array;
  private nulls: Uint8Array | null = null;
  private size = 0;

  private constructor(rows: number) {
    this.codes = new Uint8Array(rows);
  }

  /** Codes the vectors end to end. Undefined when they have too many distinct values. */
  static of(vectors: readonly Floats[]): FloatCoder | undefined {
    const coder = new FloatCoder(vectors.reduce((sum, { length }) => sum + length, 0));
    let end = 0;
    return vectors.every((vector) => coder.add(vector, (end += vector.length) - vector.length)) ? coder : undefined;
  }

  /** The given rows, or all, with a dictionary of their own. */
  take(rows?: Int32Array): CodedFloats {
    const all = rows ? takeArray(this.codes, rows) : this.codes;
    const nulls = rows && this.nulls ? takeArray(this.nulls, rows) : this.nulls;
    const codes = new Uint8Array(all.length);
    const used: number[] = [];
    const count = renumber(all, nulls, codes, used);
    return {
      dictionary: Float64Array.from(used, (code) => this.dictionary[code]),
      codes: codes.subarray(0, count),
      nulls: count < all.length ? nulls : null,
      rows: all.length,
    };
  }

  private add({ values, nulls, length }: Floats, base: number): boolean {
    const { slots, codes } = this;
    const words = wordsOf(values);
    const known = wordsOf(this.dictionary);
    if (nulls) (this.nulls ??= new Uint8Array(codes.length)).set(nulls, base);
    for (let row = 0; row < length; row++) {
      if (nulls !== null && nulls[row] !== 0) continue;
      const low = words[2 * row];
      const high = words[2 * row + 1];
      let slot = Math.imul(low ^ high ^ (high >>> 13), 0x9e3779b1) >>> (32 - SLOT_BITS);
      let code = slots[slot];
      while (code >= 0 && (known[2 * code] !== low || known[2 * code + 1] !== high)) {
        slot = (slot + 1) & (slots.length - 1);
        code = slots[slot];
      }
      if (code < 0) {
        if (this.size === MAX_VALUES) return false;
        code = slots[slot] = this.size++;
        known[2 * code] = low;
        known[2 * code + 1] = high;
      }
      codes[base + row] = code;
    }
    return true;
  }
}

/** In Parquet's hybrid of runs, an even header counts repeats and an odd one counts packed groups of 8. */
function dataPageBody({ codes, nulls, rows }: CodedFloats): Uint8Array {
  const out = new ByteWriter(2 * rows + 32);
  out.length = 4;
  out.varint(nulls ? 2 * Math.ceil(rows / 8) + 1 : 2 * rows);
  out.copy(nulls ? packBits(nulls, false) : Uint8Array.of(1));
  out.bytes.writeUInt32LE(out.length - 4);
  out.byte(CODE_BITS);
  out.varint(2 * Math.ceil(codes.length / 8) + 1);
  out.copy(codes);
  out.copy(new Uint8Array(-codes.length & 7));
  return out.finish();
}

/** Some row is not NULL. */
export function encodeCodedFloats(coded: CodedFloats, width: Width, compress: boolean): Chunk {
  let saved = 0;
  const page = (header: ThriftStruct, plain: Uint8Array): Uint8Array => {
    const body = compress ? gzipSync(plain, { level: GZIP_LEVEL }) : plain;
    saved += plain.length - body.length;
    return encodePage({ header: { ...header, 2: plain.length }, body });
  };
  const values = width === 'float' ? new Float32Array(coded.dictionary) : coded.dictionary.slice();
  const dictionary = page({ 1: DICTIONARY_PAGE, 7: { 1: values.length, 2: PLAIN } }, new Uint8Array(values.buffer));
  const data = page({ 1: DATA_PAGE, 5: { 1: coded.rows, 2: RLE_DICTIONARY, 3: RLE, 4: RLE } }, dataPageBody(coded));
  const bytes = Buffer.concat([dictionary, data]);
  return {
    bytes,
    codec: compress ? GZIP : UNCOMPRESSED,
    details: {
      encodings: [PLAIN, RLE, RLE_DICTIONARY],
      uncompressedBytes: bytes.length + saved,
      dictionaryBytes: dictionary.length,
    },
  };
}

/** The least of the values, if all are whole numbers that a byte can count from it. */
function narrowBase(dictionary: Float64Array): number | undefined {
  const base = Math.min(...dictionary);
  return dictionary.every((value) => Object.is(value, value | 0) && value - base < MAX_VALUES) ? base : undefined;
}

function expandNarrow({ dictionary, codes, nulls, rows }: CodedFloats, base: number): Floats {
  const values = sharedArray(Float64Array, rows);
  const steps = sharedArray(Uint8Array, rows);
  const stepOf = Uint8Array.from(dictionary, (value) => value - base);
  for (let row = 0, at = 0; row < rows; row++) {
    if (nulls !== null && nulls[row] !== 0) continue;
    const code = codes[at++];
    values[row] = dictionary[code];
    steps[row] = stepOf[code];
  }
  return narrowVector(fixedVector(values, nulls && shareArray(nulls)), base, steps);
}

export function expandFloats(coded: CodedFloats): Floats {
  const { dictionary, codes, nulls, rows } = coded;
  const base = rows >= FEWEST_NARROW_ROWS ? narrowBase(dictionary) : undefined;
  if (base !== undefined) return expandNarrow(coded, base);
  const values = sharedArray(Float64Array, rows);
  if (nulls === null) for (let row = 0; row < rows; row++) values[row] = dictionary[codes[row]];
  else for (let row = 0, at = 0; row < rows; row++) if (nulls[row] === 0) values[row] = dictionary[codes[at++]];
  return fixedVector(values, nulls);
}

/** Undefined for a chunk of floats that has no dictionary, which is one that parquet-wasm wrote. */
export function decodeCodedFloats({ bytes, codec }: Chunk, rows: number, width: Width): Floats | undefined {
  const pages = pagesOf(bytes);
  if (pages[0].header[1] !== DICTIONARY_PAGE) return undefined;
  const [values, data] = pages.map(({ header, body }) =>
    codec === GZIP ? gunzipSync(body, { chunkSize: (header[2] as number) + 64 }) : body,
  );
  const { buffer } = new Uint8Array(values);
  const dictionary = width === 'float' ? new Float64Array(new Float32Array(buffer)) : new Float64Array(buffer);
  const input = new ByteReader(data.subarray(4));
  const packed = input.varint() % 2 === 1;
  const levels = input.take(packed ? Math.ceil(rows / 8) : 1);
  input.byte();
  const codes = input.take(8 * (input.varint() >> 1));
  return expandFloats({ dictionary, codes, nulls: packed ? unpackBits(levels, rows, 1) : null, rows });
}
