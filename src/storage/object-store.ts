/** Whole immutable objects under keys such as `tables/7/12.parquet`. */
import path from 'node:path';
import type { Demand } from './cache-tier.ts';
import type { DataKey } from './encryption/sealer.ts';
import { isMissing, withFile, type FileSystem } from './file-system.ts';

export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

export interface ObjectStore {
  /** It is present when the store encrypts. It leaves `.parquet` objects to their writers, who use this key. */
  readonly dataKey?: DataKey;
  /** The object is durable when this resolves. Readers, and a restart after a crash, see all of the object or none of it. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  /** Gives undefined when there is no such object. A range that passes the end comes back short. */
  get(key: string, range?: ByteRange, demand?: Demand): Promise<Uint8Array | undefined>;
  /** Does nothing when there is no such object. */
  delete(key: string): Promise<void>;
  /** The keys that start with `prefix`, sorted. They may include the leavings of a `put` that a crash cut short. */
  list(prefix: string): Promise<string[]>;
  /** Where another program finds the object: an absolute path or a URL. */
  address(key: string): string;
  /** Fails the requests that are under way, and all later ones. A local disk has no need of it. */
  abort?(reason: Error): void;
  /** Drops any cached copy of the object. */
  forget?(key: string): void;
}

export class FolderStore implements ObjectStore {
  private readonly root: string;
  private readonly durableFolders = new Set<string>();

  constructor(
    private readonly files: FileSystem,
    root: string,
  ) {
    this.root = path.resolve(root);
  }

  address(key: string): string {
    return path.join(this.root, key);
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    const target = this.address(key);
    const partial = `${target}.partial`;
    await this.ensureFolder(path.dirname(target));
    try {
      await withFile(this.files, partial, 'create', async (file) => {
        await file.write(0, [bytes]);
        await file.sync();
      });
      await this.files.rename(partial, target);
    } catch (error) {
      await this.files.remove(partial);
      throw error;
    }
    await this.files.syncDirectory(path.dirname(target));
  }

  async get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    try {
      return await withFile(this.files, this.address(key), 'read', async (file) =>
        file.read(range?.offset ?? 0, range?.length ?? (await file.size())),
      );
    } catch (error) {
      if (isMissing(error)) return undefined;
      throw error;
    }
  }

  delete(key: string): Promise<void> {
    return this.files.remove(this.address(key));
  }

  async list(prefix: string): Promise<string[]> {
    const keys: string[] = [];
    const folders = [prefix.slice(0, prefix.lastIndexOf('/') + 1)];
    for (const folder of folders) {
      const entries = await this.files.list(this.address(folder)).catch((error: unknown) => {
        if (isMissing(error)) return [];
        throw error;
      });
      for (const { name, directory } of entries) {
        if (!(folder + name).startsWith(prefix)) continue;
        if (directory) folders.push(`${folder}${name}/`);
        else keys.push(folder + name);
      }
    }
    return keys.sort();
  }

  /** A folder's name is durable only once its parent is synced, and so on up to the root. */
  private async ensureFolder(folder: string): Promise<void> {
    if (this.durableFolders.has(folder)) return;
    if (folder !== this.root) await this.ensureFolder(path.dirname(folder));
    await this.files.makeDirectory(folder);
    await this.files.syncDirectory(path.dirname(folder));
    this.durableFolders.add(folder);
  }
}
