/** Checks a tablet's files whole, footers included, against what its manifest entry says of them. */
import { crc32 } from 'node:zlib';
import { damagedFile, missingFile } from '../checksum.ts';
import { EncryptedStore } from '../encryption/encrypted-store.ts';
import type { DataKey } from '../encryption/sealer.ts';
import type { MergedRun } from '../index/merged-run.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import { OverlayStore } from '../overlay-store.ts';
import { segmentKeys } from '../segment/store.ts';
import type { StoredTablet } from './stored-tablet.ts';
import type { TableChange, TableVersion } from './table-version.ts';

/** The size and the CRC-32 are those before any sealing by `EncryptedStore`. */
export interface TabletFile {
  readonly key: string;
  readonly bytes: number;
  readonly crc: number;
  /** All that the manifest says of it. */
  readonly entry: object;
}

/** The files that a version of a table needs. */
export function filesOf({ stored, indexes }: TableVersion): TabletFile[] {
  const own = stored.flatMap(({ tablet }) => tabletFiles(tablet, indexes.ownRunsOf(tablet)));
  return own.concat(indexes.merged.flatMap(mergedFiles));
}

export function filesAddedBy({ added = [], merged }: TableChange): TabletFile[] {
  const own = added.flatMap((tablet) => tabletFiles(tablet, Object.keys(tablet.entry.runs).map(Number)));
  return merged ? own.concat(mergedFiles(merged)) : own;
}

function mergedFiles({ entry, objectKeys }: MergedRun): TabletFile[] {
  return entry.files.map(({ bytes, crc }, at) => ({ key: objectKeys[at], bytes, crc, entry: entry.files[at] }));
}

function tabletFiles(tablet: StoredTablet, indexes: readonly number[]): TabletFile[] {
  const { entry } = tablet;
  const { segment, runs } = entry;
  const [data, synopsis] = segmentKeys(tablet.name, segment);
  return [
    { key: data, bytes: segment.bytes, crc: segment.crc, entry },
    ...(synopsis ? [{ key: synopsis, bytes: segment.synopsis.length, crc: segment.synopsis.crc, entry }] : []),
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
