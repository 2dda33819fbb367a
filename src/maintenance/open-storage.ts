/** Stacks the object store: encryption, over the disk cache, over a folder or S3. So the cache holds only ciphertext. */
import path from 'node:path';
import { DiskCache } from '../storage/disk-cache.ts';
import { EncryptedStore } from '../storage/encryption/encrypted-store.ts';
import {
  loadDataKey,
  newDataKey,
  saveDataKey,
  type MasterKeys,
  type UnwrappedKey,
} from '../storage/encryption/key-file.ts';
import type { FileSystem } from '../storage/file-system.ts';
import { FolderStore, type ObjectStore } from '../storage/object-store.ts';
import { SEGMENT_PREFIX } from '../storage/zones/stored-tablet.ts';
import { SqlError } from '../types/errors.ts';
import { hasCheckpoint } from '../txn/checkpoint-files.ts';
import { STORAGE_FOLDER } from './data-folder.ts';
import { claimStorage, type ClusterClaim, type StorageClaim } from './storage-claim.ts';

export interface StorageOptions {
  readonly dataDir: string;
  /** The folder `storage` in `dataDir` unless given. */
  readonly objectStore?: ObjectStore;
  /** The bytes of `objectStore` to cache in `dataDir`. It is none unless given. */
  readonly diskCache?: number;
  readonly masterKeys?: MasterKeys;
  /** Who owns `objectStore`, if not the data folder. */
  readonly cluster?: ClusterClaim;
}

export interface OpenStorage {
  readonly objects: ObjectStore;
  /** What is under the cache and the encryption. */
  readonly base: ObjectStore;
  readonly diskCache: DiskCache | undefined;
  /** Storage inside the data folder needs none. */
  readonly claim: StorageClaim | undefined;
}

async function keyFor(
  base: ObjectStore,
  folder: FolderStore,
  keys: MasterKeys | undefined,
): Promise<UnwrappedKey | undefined> {
  const found = await loadDataKey(base, keys);
  if (found || !keys) return found;
  if ((await folder.list('log/')).length === 0 && !(await hasCheckpoint(base))) return newDataKey();
  throw new SqlError(
    'F0000',
    `VARVE_MASTER_KEY is set, but the data in "${base.address('')}" is not encrypted. ` +
      'Encryption is chosen at the first start: dump the data, and load it into a new folder.',
  );
}

/** The caller has locked the data folder. A wrong key is found before anything is written. */
export async function openStorage(files: FileSystem, options: StorageOptions): Promise<OpenStorage> {
  const { dataDir, objectStore, masterKeys } = options;
  const base = objectStore ?? new FolderStore(files, path.join(dataDir, STORAGE_FOLDER));
  const key = await keyFor(base, new FolderStore(files, dataDir), masterKeys);
  const claim = objectStore && (await claimStorage(base, files, dataDir, options.cluster));
  if (key && !key.saved) await saveDataKey(base, key.dataKey, masterKeys!.current);
  const diskCache = options.diskCache
    ? await DiskCache.open(base, files, path.join(dataDir, 'cache'), options.diskCache, SEGMENT_PREFIX)
    : undefined;
  const objects = diskCache ?? base;
  return { objects: key ? new EncryptedStore(objects, key.dataKey) : objects, base, diskCache, claim };
}
