/** A column chunk is a sequence of pages, each a Thrift PageHeader and a body. */
import { ByteWriter } from '../../types/byte-writer.ts';
import { ByteReader } from '../byte-reader.ts';
import { packBits } from './bits.ts';
import { encodeThrift, readThrift, type ThriftStruct } from './thrift.ts';

const DATA_PAGE = 0;
export const DICTIONARY_PAGE = 2;
export const [UNCOMPRESSED, GZIP] = [0, 2];
export const [PLAIN, RLE, DELTA_BINARY_PACKED, RLE_DICTIONARY] = [0, 3, 5, 8];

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

export function encodePage({ header, body }: Page): Uint8Array {
  return Buffer.concat([encodeThrift({ ...header, 3: body.length }), body]);
}

export function dataPageHeader(rows: number, encoding: number): ThriftStruct {
  return { 1: DATA_PAGE, 5: { 1: rows, 2: encoding, 3: RLE, 4: RLE } };
}

/**
 * Starts a data page's body, by saying which rows are NULL. In Parquet's hybrid of runs, an even header counts repeats
 * and an odd one counts packed groups of 8.
 */
export function startDataPage(rows: number, nulls: Uint8Array | null, valueBytes: number): ByteWriter {
  const out = new ByteWriter(Math.ceil(rows / 8) + valueBytes + 32);
  const mixed = nulls?.includes(0);
  out.length = 4;
  out.varint(mixed ? 2 * Math.ceil(rows / 8) + 1 : 2 * rows);
  out.copy(mixed ? packBits(nulls!, false) : Uint8Array.of(nulls ? 0 : 1));
  out.bytes.writeUInt32LE(out.length - 4);
  return out;
}
