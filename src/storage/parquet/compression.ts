/** Compresses and decompresses the bodies of pages. The numbers are those of Parquet's CompressionCodec. */
import { gunzipSync, gzipSync } from 'node:zlib';
import * as zstd from '@bokuweb/zstd-wasm';
import lz4 from 'lz4js';
import { compressSync, uncompressSync } from 'snappy';
import { asBuffer } from '../../types/vector.ts';

export const [UNCOMPRESSED, SNAPPY, GZIP, ZSTD] = [0, 1, 2, 6];
/** Only segments of format 1 have this. */
const LZ4_RAW = 7;

const ZSTD_LEVEL = 1;
/** Higher levels take twice as long, and save under 1%. Less memory makes shorter blocks, whose codes fit a series better. */
const GZIP_OPTIONS = { level: 3, memLevel: 6 };

await zstd.init();

export function compress(plain: Uint8Array, codec: number): Uint8Array {
  if (codec === SNAPPY) return compressSync(asBuffer(plain));
  if (codec === GZIP) return gzipSync(plain, GZIP_OPTIONS);
  return codec === ZSTD ? zstd.compress(plain, ZSTD_LEVEL) : plain;
}

/** `size` is the length of the result. */
export function decompress(body: Uint8Array, codec: number, size: number): Uint8Array {
  switch (codec) {
    case UNCOMPRESSED:
      return body;
    case SNAPPY:
      return uncompressSync(asBuffer(body), { asBuffer: true }) as Buffer;
    case GZIP:
      return gunzipSync(body, { chunkSize: size + 64 });
    case ZSTD:
      return zstd.decompress(body, { defaultHeapSize: size });
    case LZ4_RAW: {
      const plain = new Uint8Array(size);
      lz4.decompressBlock(body, plain, 0, body.length, 0);
      return plain;
    }
    default:
      throw new Error(`unexpected Parquet codec ${codec}`);
  }
}
