/**
 * A chunk of one data page with no compression, for files that are soon merged. Passing a column to parquet-wasm costs
 * more than encoding it does, so that is left to the text that is worth compressing.
 */
import { MOST_CHUNK_ROWS, pageValues } from '../../runtime/chunk-kernels.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import type { BytesVector, FixedVector, Vector } from '../../types/vector.ts';
import { packBits } from './bits.ts';
import type { Chunk } from './file.ts';
import type { Physical } from './forms.ts';
import { dataPageHeader, DELTA_BINARY_PACKED, encodePage, PLAIN, RLE, startDataPage, UNCOMPRESSED } from './pages.ts';

const MOST_TEXT_BYTES = 4096;

function shortTexts({ offsets, data, nulls, length }: BytesVector): Uint8Array | undefined {
  if (offsets[length] - offsets[0] > MOST_TEXT_BYTES) return undefined;
  const out = new ByteWriter();
  for (let row = 0; row < length; row++) {
    if (nulls?.[row]) continue;
    out.reserve(4);
    out.length = out.bytes.writeUInt32LE(offsets[row + 1] - offsets[row], out.length);
    out.copy(data, offsets[row], offsets[row + 1]);
  }
  return out.finish();
}

function encodeValues(vector: Vector, physical: Physical): Uint8Array | undefined {
  if (vector.kind === 'bytes' && physical === 'binary') return shortTexts(vector);
  if (vector.kind !== 'fixed' || vector.length > MOST_CHUNK_ROWS) return undefined;
  const { values, nulls } = vector as FixedVector;
  if (values instanceof Uint8Array) return packBits(nulls ? values.filter((_, row) => !nulls[row]) : values, true);
  return pageValues(physical === 'float' ? new Float32Array(values as Float64Array) : values, nulls);
}

/** Gives undefined for what is left to parquet-wasm. */
export function encodeBareChunk(vector: Vector, physical: Physical): Chunk | undefined {
  const empty = vector.nulls?.includes(0) === false;
  const values = empty ? new Uint8Array() : encodeValues(vector, physical);
  if (!values) return undefined;
  const encoding = !empty && (physical === 'int32' || physical === 'int64') ? DELTA_BINARY_PACKED : PLAIN;
  const body = startDataPage(vector.length, vector.nulls, values.length);
  body.copy(values);
  const header = { ...dataPageHeader(vector.length, encoding), 2: body.length };
  const bytes = encodePage({ header, body: body.finish() });
  const details = { encodings: [encoding, RLE], uncompressedBytes: bytes.length, dictionaryBytes: 0 };
  return { bytes, codec: UNCOMPRESSED, details };
}
