/**
 * A chunk of floats with at most 256 distinct values: a dictionary page, and one data page whose codes are 8 bits wide.
 *
 * Codes that are packed as tightly as they can be hide their repeats from the compressor. Whole bytes compress to
 * little more than half of that, and need no unpacking.
 */
import { expandCodes, type CodedFloats, type FloatCodes, type Floats } from '../../runtime/chunk-kernels.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import { shareArray, sharedCopy } from '../../types/shared.ts';
import { fixedVector } from '../../types/vector.ts';
import { ByteReader } from '../byte-reader.ts';
import { unpackBits } from './bits.ts';
import { GZIP, UNCOMPRESSED } from './compression.ts';
import type { Chunk } from './file.ts';
import type { FormName } from './forms.ts';
import {
  chunkOf,
  contentsOf,
  dataPage,
  DICTIONARY_PAGE,
  dictionaryPage,
  pagesOf,
  plainBody,
  RLE_DICTIONARY,
} from './pages.ts';

const CODE_BITS = 8;
export const MOST_BYTE_CODES = 2 ** CODE_BITS;
/** Fewer rows never reach a kernel. */
const FEWEST_NARROW_ROWS = 1024;

function packedCodes(codes: Uint8Array): Uint8Array {
  const out = new ByteWriter(codes.length + 16);
  out.byte(CODE_BITS);
  out.varint(2 * Math.ceil(codes.length / 8) + 1);
  out.copy(codes);
  out.copy(new Uint8Array(-codes.length & 7));
  return out.finish();
}

/** Some row is not NULL. */
export function encodeCodedFloats(
  { dictionary, codes, nulls, rows }: CodedFloats,
  form: FormName,
  compress: boolean,
): Chunk {
  const values = form === 'float4' ? new Float32Array(dictionary) : dictionary.slice();
  return chunkOf(
    [
      dictionaryPage(values.length, new Uint8Array(values.buffer)),
      dataPage(rows, nulls, RLE_DICTIONARY, packedCodes(codes)),
    ],
    compress ? GZIP : UNCOMPRESSED,
  );
}

/** The least of the values, if all are whole numbers that a byte can count from it. */
function narrowBase(dictionary: Float64Array): number | undefined {
  const base = Math.min(...dictionary);
  return dictionary.every((value) => Object.is(value, value | 0) && value - base < MOST_BYTE_CODES) ? base : undefined;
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

/** Gives undefined unless the chunk is of floats, and has a dictionary of so few. */
export function decodeCodedFloats({ bytes, codec }: Chunk, rows: number, form: FormName): CodedFloats | undefined {
  if (form !== 'float4' && form !== 'float8') return undefined;
  const pages = pagesOf(bytes);
  if (pages[0].header[1] !== DICTIONARY_PAGE || contentsOf(pages[0]).length > MOST_BYTE_CODES) return undefined;
  const [values, data] = pages.map((page) => plainBody(page, codec));
  const { buffer } = new Uint8Array(values);
  const dictionary = form === 'float4' ? new Float64Array(new Float32Array(buffer)) : new Float64Array(buffer);
  const input = new ByteReader(data.subarray(4));
  const packed = input.varint() % 2 === 1;
  const levels = input.take(packed ? Math.ceil(rows / 8) : 1);
  input.byte();
  const codes = input.take(8 * (input.varint() >> 1));
  return { dictionary, codes, nulls: packed ? unpackBits(levels, rows, 1) : null, rows };
}
