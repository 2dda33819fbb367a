/** A column chunk is a sequence of pages, each a Thrift PageHeader and a body. */
import { ByteWriter } from '../../types/byte-writer.ts';
import { asBuffer } from '../../types/vector.ts';
import { ByteReader } from '../byte-reader.ts';
import { packBits } from './bits.ts';
import { compress, decompress, UNCOMPRESSED } from './compression.ts';
import type { Chunk } from './file.ts';
import { encodeThrift, readThrift, type ThriftStruct } from './thrift.ts';

const DATA_PAGE = 0;
export const DICTIONARY_PAGE = 2;
export const [PLAIN, RLE, DELTA_BINARY_PACKED, RLE_DICTIONARY, BYTE_STREAM_SPLIT] = [0, 3, 5, 8, 9];

/** A shorter chunk is not worth a call to a compressor. */
const FEWEST_COMPRESSED_BYTES = 128;
/** A chunk that compression leaves longer than this share is stored as it is, and so reads quicker. */
const USEFUL_RATIO = 0.92;

export interface Page {
  /** Field 1 is the kind of page, 2 the body's length uncompressed, and 3 its length as stored. */
  readonly header: ThriftStruct;
  readonly body: Uint8Array;
}

export function pagesOf(chunk: Uint8Array): Page[] {
  const pages: Page[] = [];
  for (const input = new ByteReader(chunk); input.at < chunk.length;) {
    const header = readThrift(input);
    pages.push({ header, body: input.take(header[3] as number) });
  }
  return pages;
}

export function plainBody({ header, body }: Page, codec: number): Uint8Array {
  return decompress(body, codec, header[2] as number);
}

/** A data page's rows, or a dictionary page's entries, and how their values are encoded. */
export function contentsOf({ header }: Page): { length: number; encoding: number } {
  const own = (header[5] ?? header[7]) as Record<number, number>;
  return { length: own[1], encoding: own[2] };
}

export function encodePage({ header, body }: Page): Uint8Array {
  return Buffer.concat([encodeThrift({ ...header, 3: body.length }), body]);
}

export function dictionaryPage(entries: number, body: Uint8Array): Page {
  return { header: { 1: DICTIONARY_PAGE, 2: body.length, 7: { 1: entries, 2: PLAIN } }, body };
}

/**
 * Copies `values`, behind the levels that say which rows are NULL. In Parquet's hybrid of runs, an even header counts
 * repeats and an odd one counts packed groups of 8.
 */
export function dataPage(rows: number, nulls: Uint8Array | null, encoding: number, values: Uint8Array): Page {
  const out = new ByteWriter(Math.ceil(rows / 8) + values.length + 32);
  const hasNulls = nulls?.includes(1);
  const mixed = hasNulls && nulls!.includes(0);
  out.length = 4;
  out.varint(mixed ? 2 * Math.ceil(rows / 8) + 1 : 2 * rows);
  out.copy(mixed ? packBits(nulls!, false) : Uint8Array.of(hasNulls ? 0 : 1));
  out.bytes.writeUInt32LE(out.length - 4);
  out.copy(values);
  return { header: { 1: DATA_PAGE, 2: out.length, 5: { 1: rows, 2: encoding, 3: RLE, 4: RLE } }, body: out.finish() };
}

/** Where a data page's values start in its uncompressed body. */
export function endOfLevels(body: Uint8Array): number {
  return 4 + asBuffer(body).readUInt32LE();
}

/** The page as a required column has it. */
export function withoutLevels(page: Page): Page {
  if (page.header[1] === DICTIONARY_PAGE) return page;
  const body = page.body.subarray(endOfLevels(page.body));
  return { header: { ...page.header, 2: body.length }, body };
}

function bytesOf(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, { length }) => sum + length, 0);
}

/** Frames pages as a chunk, compressed with `wanted` if that pays. */
export function chunkOf(pages: readonly Page[], wanted: number): Chunk {
  const plain = pages.map(({ body }) => body);
  const packed = bytesOf(plain) < FEWEST_COMPRESSED_BYTES ? plain : plain.map((body) => compress(body, wanted));
  const pays = bytesOf(packed) < USEFUL_RATIO * bytesOf(plain);
  const bodies = pays ? packed : plain;
  const headers = pages.map(({ header }, at) => encodeThrift({ ...header, 3: bodies[at].length }));
  return {
    bytes: Buffer.concat(headers.flatMap((header, at) => [header, bodies[at]])),
    codec: pays ? wanted : UNCOMPRESSED,
    details: {
      encodings: [...new Set([RLE, ...pages.map((page) => contentsOf(page).encoding)])],
      uncompressedBytes: bytesOf(headers) + bytesOf(plain),
      dictionaryBytes: pages[0].header[1] === DICTIONARY_PAGE ? headers[0].length + bodies[0].length : 0,
    },
  };
}
