/**
 * Parquet Modular Encryption, AES_GCM_V1, with an encrypted footer and one key for the whole file.
 *
 * Each page header, page body and footer is a module: a little-endian u32 length, then the sealed bytes. Its label
 * is the file's id, the kind of module, and the ordinals of its row group, column and data page.
 */
import { asBuffer } from '../../types/vector.ts';
import { ByteReader } from '../byte-reader.ts';
import { sealerFor, type DataKey, type Sealer } from '../encryption/sealer.ts';
import { DICTIONARY_PAGE, encodePage, pagesOf } from './pages.ts';
import { decodeThrift, encodeThrift } from './thrift.ts';

const FOOTER = 0;
const DATA_MODULES = { body: 2, header: 4 };
const DICTIONARY_MODULES = { body: 3, header: 5 };
const LENGTH_BYTES = 4;
/** Stands for the page ordinal of a dictionary page, which has none. */
const DICTIONARY = -1;

/** Plain data. */
export interface FileKey {
  readonly dataKey: DataKey;
  /** Random, and in the clear in the file. */
  readonly fileId: string;
}

export interface ChunkPlace {
  readonly group: number;
  readonly column: number;
}

export class FileCipher {
  private readonly sealer: Sealer;
  private readonly fileId: string;

  constructor(readonly key: FileKey) {
    const { dataKey, fileId } = key;
    this.sealer = sealerFor(dataKey, `parquet/${fileId}`);
    this.fileId = fileId;
  }

  encryptChunk(chunk: Uint8Array, place: ChunkPlace): { bytes: Uint8Array; dictionaryBytes: number } {
    const pages = pagesOf(chunk);
    const first = pages[0].header[1] === DICTIONARY_PAGE ? DICTIONARY : 0;
    const modules = pages.map(({ header, body }, at) => {
      const sealed = this.module(body, this.label('body', place, first + at));
      return [
        this.module(encodeThrift({ ...header, 3: sealed.length }), this.label('header', place, first + at)),
        sealed,
      ];
    });
    const dictionaryBytes = first === DICTIONARY ? modules[0][0].length + modules[0][1].length : 0;
    return { bytes: Buffer.concat(modules.flat()), dictionaryBytes };
  }

  /** Gives undefined when any part of it fails authentication. */
  decryptChunk(chunk: Uint8Array, place: ChunkPlace): Uint8Array | undefined {
    const input = new ByteReader(chunk);
    const next = (): Uint8Array => input.take(asBuffer(input.take(LENGTH_BYTES)).readUInt32LE());
    const pages: Uint8Array[] = [];
    for (let page = DICTIONARY; input.at < chunk.length; page++) {
      const sealedHeader = next();
      let header = this.sealer.open(sealedHeader, this.label('header', place, page));
      // Only its label tells whether the first page is a dictionary.
      if (!header && page === DICTIONARY) header = this.sealer.open(sealedHeader, this.label('header', place, ++page));
      const body = header && this.sealer.open(next(), this.label('body', place, page));
      if (!header || !body) return undefined;
      pages.push(encodePage({ header: decodeThrift(header), body }));
    }
    return Buffer.concat(pages);
  }

  /** FileCryptoMetaData, then the footer's module. The key's description is in the form of Parquet's key tools. */
  encryptFooter(footer: Uint8Array): Uint8Array {
    const keyMetadata = JSON.stringify({
      keyMaterialType: 'PKMT1',
      internalStorage: true,
      isFooterKey: true,
      kmsInstanceID: 'DEFAULT',
      kmsInstanceURL: 'DEFAULT',
      masterKeyID: 'varve',
      wrappedDEK: this.fileId,
      doubleWrapping: false,
    });
    const label = Buffer.concat([Buffer.from(this.fileId), Uint8Array.of(FOOTER)]);
    return Buffer.concat([encodeThrift({ 1: { 1: { 2: this.fileId } }, 2: keyMetadata }), this.module(footer, label)]);
  }

  private label(part: 'header' | 'body', { group, column }: ChunkPlace, page: number): Uint8Array {
    const kind = (page === DICTIONARY ? DICTIONARY_MODULES : DATA_MODULES)[part];
    const ordinals = Int16Array.from(page === DICTIONARY ? [group, column] : [group, column, page]);
    return Buffer.concat([Buffer.from(this.fileId), Uint8Array.of(kind), new Uint8Array(ordinals.buffer)]);
  }

  private module(plain: Uint8Array, label: Uint8Array): Uint8Array {
    const module = Buffer.concat([new Uint8Array(LENGTH_BYTES), ...this.sealer.seal([plain], label)]);
    module.writeUInt32LE(module.length - LENGTH_BYTES);
    return module;
  }
}
