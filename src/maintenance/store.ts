/** The durable state of a database that is one process: the catalog, the tables' rows and the sequences. */
import path from 'node:path';
import type { Logger } from 'pino';
import { Catalog } from '../catalog/catalog.ts';
import type { CatalogObject, Sequence, Table } from '../catalog/objects.ts';
import { NO_PROGRESS, type Progress } from '../catalog/progress.ts';
import type { Pool } from '../runtime/pool.ts';
import type { CacheReport } from '../storage/cache-tier.ts';
import { ColumnCache } from '../storage/column-cache.ts';
import { nodeFileSystem, type FileSystem } from '../storage/file-system.ts';
import type { Unlock } from '../storage/folder-lock.ts';
import { Reserve } from '../storage/reserve.ts';
import { TabletFiles } from '../storage/zones/tablet-files.ts';
import { takeBackup } from './backup/snapshot-files.ts';
import { loadCheckpoint, saveCheckpoint } from '../txn/checkpoint.ts';
import { localCommitLog, type CommitLog } from '../txn/commit-log.ts';
import { LOG_FOLDER, raiseFolderFormat, RESERVE_FILE, takeDataFolder } from './data-folder.ts';
import type { Backup, Database, SequenceSource } from '../txn/database.ts';
import { Garbage } from './garbage.ts';
import { History } from '../txn/history.ts';
import { limitsFor } from '../txn/limits.ts';
import { LocalTransaction, type TransactionServices } from '../txn/local-transaction.ts';
import { Arbiter, Claimant } from '../txn/claims/arbiter.ts';
import { openStorage, type OpenStorage, type StorageOptions } from './open-storage.ts';
import { recover } from '../txn/recovery.ts';
import { segmentsOf, type SegmentInfo } from '../txn/segment-info.ts';
import type { SequenceState } from '../txn/sequences.ts';
import { CommitManager } from './commit-manager.ts';
import type { Transaction } from '../txn/transaction.ts';
import { LockOwner } from '../txn/waits.ts';
import { Writers } from '../txn/writer.ts';

export interface StoreOptions extends StorageOptions {
  readonly pool: Pool;
  readonly builtIn: readonly CatalogObject[];
  /** The bytes that the column cache and the rows not yet in segments may take together. */
  readonly memory: number;
  readonly logger: Pick<Logger, 'warn' | 'error'>;
  /** The local disk unless given. */
  readonly fileSystem?: FileSystem;
}

export class Store implements Database {
  private readonly cache: ColumnCache;
  private readonly services: TransactionServices;
  private readonly files: TabletFiles;
  private readonly manager: CommitManager;
  private readonly reserve: Reserve;
  private readonly arbiter: Arbiter;

  private constructor(
    private readonly options: StoreOptions,
    private readonly log: CommitLog,
    private readonly storage: OpenStorage,
    private readonly unlock: Unlock,
  ) {
    const { builtIn, pool, memory, logger, dataDir, fileSystem = nodeFileSystem } = options;
    const { objects } = storage;
    const limits = limitsFor(memory);
    const report = (err: unknown): void =>
      logger.warn({ err }, 'background work on storage failed; it will be retried');
    const history = new History(Catalog.of(builtIn));
    this.cache = new ColumnCache(limits.cache);
    this.files = new TabletFiles(objects, pool, this.cache, async (filenode, count) => ({
      first: history.allocateTablets(filenode, count),
    }));
    const garbage = new Garbage(history, this.files);
    const save = saveCheckpoint.bind(undefined, objects);
    this.reserve = new Reserve(fileSystem, path.join(dataDir, RESERVE_FILE), limits.reserve);
    this.manager = new CommitManager({
      history,
      log,
      save,
      rewriter: this.files,
      merged: this.files.merged,
      garbage,
      limits,
      report,
      reserve: this.reserve,
    });
    const writers = new Writers(this.files, garbage, limits);
    this.services = { history, writers };
    this.arbiter = new Arbiter(history);
  }

  static async open(options: StoreOptions): Promise<Store> {
    const { dataDir, fileSystem = nodeFileSystem } = options;
    const unlock = await takeDataFolder(fileSystem, dataDir);
    const storage = await openStorage(fileSystem, options).catch(async (error: unknown) => {
      await unlock();
      throw error;
    });
    const log = localCommitLog(fileSystem, path.join(dataDir, LOG_FOLDER), storage.objects.dataKey);
    const store = new Store(options, log, storage, unlock);
    try {
      await store.start();
      return store;
    } catch (error) {
      await storage.withdraw().finally(() => store.letGo());
      throw error;
    }
  }

  /** Moves the rows in the folder's log to `storage`, which then stands alone. The caller has locked the folder. */
  static async emptyLog(options: StoreOptions, storage: OpenStorage): Promise<void> {
    const { dataDir, fileSystem = nodeFileSystem } = options;
    const log = localCommitLog(fileSystem, path.join(dataDir, LOG_FOLDER), storage.objects.dataKey);
    const store = new Store(options, log, { ...storage, diskCache: undefined }, async () => {});
    await store.start().catch((error: unknown) => log.close().then(() => Promise.reject(error)));
    await store.close();
  }

  get catalog(): Catalog {
    return this.services.history.catalog;
  }

  begin(owner = new LockOwner()): Transaction {
    return new LocalTransaction(this.services, new Claimant(this.arbiter, owner), this.manager.route());
  }

  allocateOid(): number {
    return this.services.history.nextOid++;
  }

  sequenceSource(): SequenceSource {
    return this.manager.sequences;
  }

  progress(subscription: number): Progress {
    return this.services.history.progress.get(subscription) ?? NO_PROGRESS;
  }

  sequenceState(sequence: Sequence): SequenceState {
    return this.manager.sequences.state(sequence);
  }

  checkpoint(): Promise<void> {
    return this.manager.checkpoint();
  }

  vacuum({ filenode }: Table): Promise<void> {
    return this.manager.vacuum(filenode);
  }

  segments({ filenode }: Table): SegmentInfo[] {
    return segmentsOf(this.services.history.version(filenode));
  }

  backup(): Promise<Backup> {
    return takeBackup(this.services.history, this.storage);
  }

  caches(): CacheReport[] {
    const { diskCache } = this.storage;
    return [...this.cache.report(), ...(diskCache ? [diskCache.report()] : [])];
  }

  async close(): Promise<void> {
    const { sequences, committer, scheduler } = this.manager;
    try {
      await scheduler.stop();
      sequences.unreserve();
      if (sequences.pending.length > 0) await committer.sync();
      await this.checkpoint();
    } finally {
      await this.letGo();
    }
  }

  private async start(): Promise<void> {
    const { history } = this.services;
    const { committer, checkpointer, scheduler } = this.manager;
    const checkpoint = await loadCheckpoint(this.storage.objects);
    await recover(history, checkpoint, this.log);
    await this.files.open(history.storedTablets());
    this.files.merged.open(history.mergedRuns());
    await raiseFolderFormat(this.options.fileSystem ?? nodeFileSystem, this.options.dataDir);
    await this.files.deleteAllBut(history.files());
    if (!checkpoint) {
      // From here on the log and the storage each show when the other is missing.
      if (history.number === 0) await committer.sync();
      await checkpointer.checkpoint();
    }
    await this.reserve.refill();
    scheduler.start();
  }

  private async letGo(): Promise<void> {
    await Promise.all([this.log.close(), this.storage.diskCache?.close()]).finally(this.unlock);
  }
}
