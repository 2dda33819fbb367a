/** A column chunk is a sequence of pages, each a Thrift PageHeader and a body. */
import { ByteReader } from '../byte-reader.ts';
import { encodeThrift, readThrift, type ThriftStruct } from './thrift.ts';

export const DATA_PAGE = 0;
export const DICTIONARY_PAGE = 2;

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
