/** Compressed files and zip archives. */
import { pipeline, Readable } from 'node:stream';
import { crc32, createGunzip } from 'node:zlib';
import yauzl, { type Entry } from 'yauzl';
import { ImportError } from './source.ts';
import { unzstd } from './zstd.ts';

export type Bytes = AsyncIterable<Buffer>;

function gunzip(packed: Bytes): Bytes {
  // A failure of either stream reaches the reader through the last one.
  return pipeline(Readable.from(packed, { objectMode: false }), createGunzip({ chunkSize: 64 * 1024 }), () => {});
}

export interface Compression {
  readonly name: string;
  readonly magic: string;
  unpack(packed: Bytes): Bytes;
}

export const COMPRESSIONS: readonly Compression[] = [
  { name: 'gzip', magic: '\x1f\x8b', unpack: gunzip },
  { name: 'zstd', magic: '\x28\xb5\x2f\xfd', unpack: unzstd },
  // pzstd starts a file with a frame that holds no data.
  { name: 'zstd', magic: '\x50\x2a\x4d\x18', unpack: unzstd },
];

export const ZIP_MAGIC = 'PK\x03\x04';

/** Says which kind of data a decoder failed on. The operating system's errors pass unchanged. */
export function damaged(kind: string, error: unknown): unknown {
  if (!(error instanceof Error) || error instanceof ImportError || 'syscall' in error) return error;
  const isCut = /unexpected (?:end|EOF)/i.test(error.message);
  return new ImportError(`the ${kind} data ${isCut ? 'ends too soon' : `cannot be read: ${error.message}`}.`);
}

/** The files of an archive, without its folders and the hidden files that macOS adds. */
export async function zipEntries(path: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  try {
    for await (const entry of (await yauzl.openPromise(path)).eachEntry())
      if (!/\/$|(?:^|\/)\.[^/]*$/.test(entry.fileName)) entries.push(entry);
  } catch (error) {
    throw damaged('zip', error);
  }
  return entries;
}

export async function* zipEntryBytes(path: string, entry: Entry): Bytes {
  if (entry.isEncrypted()) throw new ImportError('it is locked with a password. Unpack it first.');
  const zip = await yauzl.openPromise(path);
  try {
    let checksum = 0;
    for await (const chunk of (await zip.openReadStreamPromise(entry)) as Bytes) {
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
    if (checksum !== entry.crc32) throw new Error('its checksum is wrong');
  } catch (error) {
    throw damaged('zip', error);
  } finally {
    zip.close();
  }
}
