/** Turns the flags and secrets that concern storage into what the store is opened with. */
import { nodeFileSystem } from '../storage/file-system.ts';
import type { MasterKeys } from '../storage/encryption/key-file.ts';
import { FolderStore, type ObjectStore } from '../storage/object-store.ts';
import { S3Store } from '../storage/s3-store.ts';
import type { StorageOptions } from '../maintenance/open-storage.ts';
import { readSecret } from './secrets.ts';
import { UserError } from './user-error.ts';

export const MIN_KEY_LENGTH = 16;

export interface StorageFlags {
  readonly storage?: string;
  readonly storageTimeout: number;
  readonly diskCache: number;
}

export function masterKeys(): MasterKeys | undefined {
  const [current, previous] = ['VARVE_MASTER_KEY', 'VARVE_PREVIOUS_MASTER_KEY'].map(readSecret);
  // An empty key is refused too: it is a secret that failed to arrive, not a wish for no encryption.
  if (current === undefined && previous === undefined && process.env.VARVE_MASTER_KEY === undefined) return undefined;
  if (current !== undefined && current.length >= MIN_KEY_LENGTH) return { current, previous };
  throw new UserError(
    `VARVE_MASTER_KEY needs at least ${MIN_KEY_LENGTH} characters. Make one with: openssl rand -hex 32`,
  );
}

/** `givenAs` says in an error where the place came from. */
export async function objectStoreAt(place: string, timeoutSeconds: number, givenAs: string): Promise<ObjectStore> {
  if (!place.includes('://')) return new FolderStore(nodeFileSystem, place);
  const [scheme, bucket, ...folders] = place.split('/').filter((part) => part !== '');
  if (scheme !== 's3:' || !bucket) throw new UserError(`${givenAs} takes a folder, or s3://bucket/prefix`);
  const prefix = folders.map((folder) => `${folder}/`).join('');
  return S3Store.create({ bucket, prefix, timeoutMs: 1000 * timeoutSeconds });
}

export async function storageOptions(flags: StorageFlags): Promise<Omit<StorageOptions, 'dataDir'>> {
  const { storage, storageTimeout, diskCache } = flags;
  const keys = { masterKeys: masterKeys() };
  if (!storage) return keys;
  const objectStore = await objectStoreAt(storage, storageTimeout, '--storage');
  return { ...keys, objectStore, diskCache: storage.includes('://') ? diskCache : undefined };
}
