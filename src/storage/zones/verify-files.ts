/** Checks a tablet's files whole, footers included, against what its manifest entry says of them. */
import { crc32 } from 'node:zlib';
import { damagedFile, missingFile } from '../checksum.ts';
import { EncryptedStore } from '../encryption/encrypted-store.ts';
import type { DataKey } from '../encryption/sealer.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import { OverlayStore } from '../overlay-store.ts';
import { segmentKeys } from '../segment/store.ts';
import type { StoredTablet } from './stored-tablet.ts';
import { inFiles, type TableVersion } from './table-version.ts';

/** The size and the CRC-32 are those before any sealing by `EncryptedStore`. */
export interface TabletFile {
  readonly key: string;
  readonly bytes: number;
  readonly crc: number;
  /** All that the manifest says of it. */
  readonly entry: object;
}

/** The files that a version of a table needs. */
export function filesOf({ tablets, indexes }: TableVersion): TabletFile[] {
  const merged = indexes.merged.flatMap(({ entry, objectKeys }) =>
    entry.files.map(({ bytes, crc }, at) => ({ key: objectKeys[at], bytes, crc, entry: entry.files[at] })),
  );
  return [...inFiles(tablets).flatMap(({ tablet }) => tabletFiles(tablet, indexes.ownRunsOf(tablet))), ...merged];
}

function tabletFiles(tablet: StoredTablet, indexes: readonly number[]): TabletFile[] {
  const { entry } = tablet;
  const { segment, runs } = entry;
  const [data, synopsis] = segmentKeys(tablet.name);
  return [
    { key: data, bytes: segment.bytes, crc: segment.crc, entry },
    { key: synopsis, bytes: segment.synopsis.length, crc: segment.synopsis.crc, entry },
    ...indexes.map((index) => ({ key: tablet.runKey(index), bytes: runs[index].bytes, crc: runs[index].crc, entry })),
  ];
}

/** Returns the file as it is in `base`, the store under any encryption. Fails with XX001 naming it. */
export async function readVerified(base: ObjectStore, file: TabletFile, dataKey?: DataKey): Promise<Uint8Array> {
  const { key } = file;
  const stored = await base.get(key).catch((error: unknown) => {
    throw ioError(`read file "${base.address(key)}"`, error);
  });
  if (!stored) throw missingFile(base, key);
  const copy = new OverlayStore(base);
  await copy.put(key, stored);
  const plain = dataKey ? (await new EncryptedStore(copy, dataKey).get(key))! : stored;
  if (plain.length !== file.bytes) throw damagedFile(base, key, `It has ${plain.length} bytes, not ${file.bytes}.`);
  if (crc32(plain) !== file.crc) throw damagedFile(base, key, 'It does not match its checksum.');
  return stored;
}
