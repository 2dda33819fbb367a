/** One node's copy of the committed state, and the files behind it. */
import { Catalog } from '../catalog/catalog.ts';
import type { CatalogObject } from '../catalog/objects.ts';
import type { Pool } from '../runtime/pool.ts';
import type { ColumnCache } from '../storage/column-cache.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import type { StoredTablet } from '../storage/zones/stored-tablet.ts';
import { TabletFiles, type TabletNamer } from '../storage/zones/tablet-files.ts';
import type { LogRecord } from '../txn/commit-log.ts';
import { decodeCommit, type Commit } from '../txn/commit.ts';
import { History } from '../txn/history.ts';
import { Unavailable } from './retry.ts';

export interface Resources {
  readonly objects: ObjectStore;
  /** Fails once the storage is no longer this cluster's. */
  readonly confirmOwner: () => Promise<void>;
  readonly pool: Pool;
  readonly cache: ColumnCache;
  readonly builtIn: readonly CatalogObject[];
}

export class State {
  readonly history: History;
  readonly files: TabletFiles;
  readonly objects: ObjectStore;
  readonly pool: Pool;
  /** Tablets that this node wrote and that no record names yet, by name. Their columns may be in the cache. */
  readonly written = new Map<string, StoredTablet>();

  constructor({ objects, pool, cache, builtIn }: Resources, namer: TabletNamer) {
    this.objects = objects;
    this.pool = pool;
    this.history = new History(Catalog.of(builtIn));
    this.files = new TabletFiles(objects, pool, cache, namer);
  }

  /** The record, with the tablets and runs that it adds open. */
  async open(record: LogRecord): Promise<Commit> {
    const commit = decodeCommit(record);
    this.files.merged.open(commit.tables?.flatMap(({ merged }) => merged ?? []) ?? []);
    if (!commit.tables?.some(({ added }) => added?.length)) return commit;
    const tables = commit.tables.map(async (change) => ({
      ...change,
      added: await this.openTablets(change.added ?? []),
    }));
    return { ...commit, tables: await Promise.all(tables) };
  }

  async openTablets(described: readonly StoredTablet[]): Promise<StoredTablet[]> {
    const tablets = described.map((tablet) => this.written.get(tablet.name) ?? tablet);
    for (const { name } of tablets) this.written.delete(name);
    await this.files.open(tablets).catch(({ message }: Error) => {
      throw new Unavailable(message);
    });
    return tablets;
  }

  /** It is called when another node may be about to name them in a record. */
  expect(tablets: readonly StoredTablet[]): () => void {
    for (const tablet of tablets) this.written.set(tablet.name, tablet);
    return () => tablets.forEach(({ name }) => this.written.delete(name));
  }
}
