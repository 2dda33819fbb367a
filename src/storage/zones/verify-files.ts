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

/** The size and the CRC-32 are those before any sealing by `EncryptedStore`. */
export interface TabletFile {
  readonly key: string;
  readonly bytes: number;
  readonly crc: number;
}

export function filesOf(tablet: StoredTablet): TabletFile[] {
  const { segment, runs } = tablet.entry;
  const [data, synopsis] = segmentKeys(tablet.name);
  return [
    { key: data, bytes: segment.bytes, crc: segment.crc },
    { key: synopsis, bytes: segment.synopsis.length, crc: segment.synopsis.crc },
    ...Object.entries(runs).map(([index, { bytes, crc }]) => ({ key: tablet.runKey(Number(index)), bytes, crc })),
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
