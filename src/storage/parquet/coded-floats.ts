/**
 * A chunk of floats with at most 256 distinct values: a dictionary page, and one data page whose codes are 8 bits wide.
 *
 * parquet-wasm packs codes as tightly as it can, which hides their repeats from the compressor. Whole bytes compress
 * to little more than half of that, and need no unpacking.
 */
import { gunzipSync, gzipSync } from 'node:zlib';
import { expandCodes, type CodedFloats, type FloatCodes, type Floats } from '../../runtime/chunk-kernels.ts';
import { shareArray, sharedCopy } from '../../types/shared.ts';
import { fixedVector } from '../../types/vector.ts';
import { ByteReader } from '../byte-reader.ts';
import { unpackBits } from './bits.ts';
import type { Chunk } from './file.ts';
import type { FormName } from './forms.ts';
import {
  dataPageHeader,
  DICTIONARY_PAGE,
  encodePage,
  GZIP,
  pagesOf,
  PLAIN,
  RLE,
  RLE_DICTIONARY,
  startDataPage,
  UNCOMPRESSED,
} from './pages.ts';
import type { ThriftStruct } from './thrift.ts';

const CODE_BITS = 8;
const MAX_VALUES = 2 ** CODE_BITS;
/** Higher levels take twice as long, and save under 1%. Less memory makes shorter blocks, whose codes fit a series better. */
const GZIP_OPTIONS = { level: 3, memLevel: 6 };
/** Fewer rows never reach a kernel. */
const FEWEST_NARROW_ROWS = 1024;

function dataPageBody({ codes, nulls, rows }: CodedFloats): Uint8Array {
  const out = startDataPage(rows, nulls, codes.length);
  out.byte(CODE_BITS);
  out.varint(2 * Math.ceil(codes.length / 8) + 1);
  out.copy(codes);
  out.copy(new Uint8Array(-codes.length & 7));
  return out.finish();
}

/** Some row is not NULL. */
export function encodeCodedFloats(coded: CodedFloats, form: FormName, compress: boolean): Chunk {
  let saved = 0;
  const page = (header: ThriftStruct, plain: Uint8Array): Uint8Array => {
    const body = compress ? gzipSync(plain, GZIP_OPTIONS) : plain;
    saved += plain.length - body.length;
    return encodePage({ header: { ...header, 2: plain.length }, body });
  };
  const values = form === 'float4' ? new Float32Array(coded.dictionary) : coded.dictionary.slice();
  const dictionary = page({ 1: DICTIONARY_PAGE, 7: { 1: values.length, 2: PLAIN } }, new Uint8Array(values.buffer));
  const data = page(dataPageHeader(coded.rows, RLE_DICTIONARY), dataPageBody(coded));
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

export function expandFloats(coded: CodedFloats): Floats {
  return expandCodes(coded, coded.rows >= FEWEST_NARROW_ROWS ? narrowBase(coded.dictionary) : undefined);
}

export function asFloatCodes({ dictionary, codes, nulls, rows }: CodedFloats): FloatCodes {
  const values = nulls ? new Uint8Array(rows) : codes.subarray(0, rows);
  for (let row = 0, at = 0; nulls && row < rows; row++) if (nulls[row] === 0) values[row] = codes[at++];
  return { ...fixedVector(sharedCopy(values), nulls && shareArray(nulls)), entries: dictionary };
}

export function floatsOf(part: Floats | FloatCodes): Floats {
  if (!('entries' in part)) return part;
  const { values: codes, entries, nulls } = part;
  const values = new Float64Array(codes.length);
  for (let row = 0; row < values.length; row++) values[row] = entries[codes[row]];
  return fixedVector(values, nulls);
}

/** Gives undefined unless the chunk is of floats, and has a dictionary. */
export function decodeCodedFloats({ bytes, codec }: Chunk, rows: number, form: FormName): CodedFloats | undefined {
  if (form !== 'float4' && form !== 'float8') return undefined;
  const pages = pagesOf(bytes);
  if (pages[0].header[1] !== DICTIONARY_PAGE) return undefined;
  const [values, data] = pages.map(({ header, body }) =>
    codec === GZIP ? gunzipSync(body, { chunkSize: (header[2] as number) + 64 }) : body,
  );
  const { buffer } = new Uint8Array(values);
  const dictionary = form === 'float4' ? new Float64Array(new Float32Array(buffer)) : new Float64Array(buffer);
  const input = new ByteReader(data.subarray(4));
  const packed = input.varint() % 2 === 1;
  const levels = input.take(packed ? Math.ceil(rows / 8) : 1);
  input.byte();
  const codes = input.take(8 * (input.varint() >> 1));
  return { dictionary, codes, nulls: packed ? unpackBits(levels, rows, 1) : null, rows };
}
