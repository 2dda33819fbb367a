/** The durable state of a database that is one process: the catalog, the tables' rows and the sequences. */
import path from 'node:path';
import type { Logger } from 'pino';
import { Catalog } from '../catalog/catalog.ts';
import type { CatalogObject, Sequence, Table } from '../catalog/objects.ts';
import { NO_PROGRESS, type Progress } from '../catalog/progress.ts';
import type { Pool } from '../runtime/pool.ts';
import { allEnded } from '../runtime/promises.ts';
import type { CacheReport } from '../storage/cache-tier.ts';
import { ColumnCache } from '../storage/column-cache.ts';
import { nodeFileSystem, type FileSystem } from '../storage/file-system.ts';
import type { Unlock } from '../storage/folder-lock.ts';
import { ioError } from '../storage/io-error.ts';
import { Reserve } from '../storage/reserve.ts';
import { TabletFiles } from '../storage/zones/tablet-files.ts';
import { SqlError } from '../types/errors.ts';
import { takeBackup } from './backup/snapshot-files.ts';
import { CheckpointWriter } from '../txn/checkpoint-files.ts';
import { localCommitLog } from '../txn/commit-log.ts';
import { LOG_FOLDER, raiseFolderFormat, RESERVE_FILE, takeDataFolder } from './data-folder.ts';
import type { Backup, Database, PublishedTable, SequenceSource } from '../txn/database.ts';
import { publishedTable } from './iceberg/published-table.ts';
import { Garbage } from './garbage.ts';
import { History } from '../txn/history.ts';
import { limitsFor } from '../txn/limits.ts';
import { LocalTransaction, type TransactionServices } from '../txn/local-transaction.ts';
import { Arbiter, Claimant } from '../txn/claims/arbiter.ts';
import { openStorage, type OpenStorage, type StorageOptions } from './open-storage.ts';
import { segmentsOf, type SegmentInfo } from '../txn/segment-info.ts';
import type { SequenceState } from '../txn/sequences.ts';
import { recoverFolder, type Recovered } from './recover-folder.ts';
import { TakenOver } from './storage-claim.ts';
import { CommitManager } from './commit-manager.ts';
import type { Transaction } from '../txn/transaction.ts';
import { LockOwner } from '../txn/waits.ts';
import { Writers } from '../txn/writer.ts';

const STOPPING = '57P03';
const STOP_FLUSHING_AFTER_MS = 4000;
const STOP_WAITING_AFTER_MS = 8000;

export interface StoreOptions extends StorageOptions {
  readonly pool: Pool;
  readonly builtIn: readonly CatalogObject[];
  /** The bytes that the column cache and the rows not yet in segments may take together. */
  readonly memory: number;
  readonly logger: Pick<Logger, 'warn' | 'error'>;
  /** It is the local disk unless given. */
  readonly fileSystem?: FileSystem;
}

export class Store implements Database {
  private readonly cache: ColumnCache;
  private readonly services: TransactionServices;
  private readonly files: TabletFiles;
  private readonly manager: CommitManager;
  private readonly reserve: Reserve;
  private readonly arbiter: Arbiter;
  private readonly report: (error: unknown) => void;
  /** These are the keys of the files that were in use at the start. They are kept until the others have been deleted. */
  private inUse: ReadonlySet<string> | undefined;
  private sweeping: Promise<void> | undefined;

  private constructor(
    private readonly options: StoreOptions,
    private readonly storage: OpenStorage,
    private readonly unlock: Unlock,
    private readonly recovered: Recovered,
  ) {
    const { pool, memory, logger, dataDir, fileSystem = nodeFileSystem } = options;
    const { history, log, archive, checkpoint } = recovered;
    const limits = limitsFor(memory);
    this.report = (err) => {
      if (!(err instanceof TakenOver) && (err as SqlError).code !== STOPPING)
        logger.warn({ err }, 'background work on storage failed; it will be retried');
    };
    this.cache = new ColumnCache(limits.cache);
    // Names carry the term, so a write of an earlier server that arrives late overwrites nothing.
    const term = history.number + 1;
    this.files = new TabletFiles(storage.objects, pool, this.cache, async (filenode, count) => {
      if (count > 0) await this.sweep();
      return { first: history.allocateTablets(filenode, count), term };
    });
    const garbage = new Garbage(history, this.files);
    this.reserve = new Reserve(fileSystem, path.join(dataDir, RESERVE_FILE), limits.reserve);
    const writer = new CheckpointWriter(storage.objects, storage.claim?.confirm);
    this.manager = new CommitManager({
      history,
      objects: storage.objects,
      pool,
      log,
      archive,
      save: (newer) => writer.save(newer),
      startedFrom: checkpoint?.number,
      rewriter: this.files,
      merged: this.files.merged,
      garbage,
      limits,
      report: this.report,
      reserve: this.reserve,
    });
    this.services = { history, writers: new Writers(this.files, garbage, limits) };
    this.arbiter = new Arbiter(history);
    void storage.claim?.lost.then((reason) => this.standDown(reason));
  }

  static async open(options: StoreOptions): Promise<Store> {
    const { dataDir, fileSystem = nodeFileSystem } = options;
    const unlock = await takeDataFolder(fileSystem, dataDir);
    let storage: OpenStorage | undefined;
    try {
      storage = await openStorage(fileSystem, options);
      return await Store.start(options, storage, unlock);
    } catch (error) {
      await Promise.allSettled([storage?.claim?.withdraw(), storage?.diskCache?.close()]).finally(unlock);
      throw error;
    }
  }

  /** Moves the rows in the folder's log to `storage`, which then stands alone. The caller has locked the folder. */
  static async emptyLog(options: StoreOptions, storage: OpenStorage): Promise<void> {
    await (await Store.start(options, { ...storage, diskCache: undefined }, async () => {})).finish();
  }

  /** Reads the checkpoint and the log, and no segment. */
  private static async start(options: StoreOptions, storage: OpenStorage, unlock: Unlock): Promise<Store> {
    const { dataDir, builtIn, fileSystem = nodeFileSystem } = options;
    const log = localCommitLog(fileSystem, path.join(dataDir, LOG_FOLDER), storage.objects.dataKey);
    try {
      const recovered = await recoverFolder(new History(Catalog.of(builtIn)), log, storage);
      const store = new Store(options, storage, unlock, recovered);
      await store.takeUpWork();
      return store;
    } catch (error) {
      await log.close();
      throw error;
    }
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

  published({ oid }: Table): PublishedTable | undefined {
    return publishedTable(this.services.history, this.storage.objects, oid);
  }

  get isEncrypted(): boolean {
    return this.storage.objects.dataKey !== undefined;
  }

  openSegments(tables: readonly Table[]): Promise<void> | undefined {
    const { history } = this.services;
    const unopened = tables.map(({ filenode }) => history.version(filenode)).filter(({ isOpen }) => !isOpen);
    if (unopened.length === 0) return undefined;
    const snapshot = history.pin();
    const tablets = unopened.flatMap(({ stored }) => stored.map(({ tablet }) => tablet));
    return this.files.open(tablets).finally(() => history.unpin(snapshot));
  }

  backup(follows = false): Promise<Backup> {
    return takeBackup(this.services.history, this.storage, follows);
  }

  caches(): CacheReport[] {
    const { diskCache } = this.storage;
    return [...this.cache.report(), ...(diskCache ? [diskCache.report()] : [])];
  }

  /** What cannot be flushed in a few seconds stays in the log, for the next start. */
  async close(): Promise<void> {
    const { flusher } = this.manager;
    const stopping = new SqlError(STOPPING, 'the server is stopping');
    const timers = [
      setTimeout(() => flusher.cancel(), STOP_FLUSHING_AFTER_MS),
      setTimeout(() => this.storage.base.abort?.(stopping), STOP_WAITING_AFTER_MS),
    ];
    this.files.pace.stop(stopping);
    await this.finish().finally(() => timers.forEach(clearTimeout));
  }

  private async finish(): Promise<void> {
    const { sequences, committer, scheduler, flusher, checkpointer } = this.manager;
    try {
      sequences.unreserve();
      await allEnded([scheduler.stop(), sequences.pending.length > 0 ? committer.sync() : Promise.resolve()]);
      await this.sweep();
      await flusher
        .flushNow()
        .catch((error: SqlError) => (error.code === STOPPING ? undefined : Promise.reject(error)));
      await checkpointer.checkpoint();
    } finally {
      await this.letGo();
    }
  }

  private async takeUpWork(): Promise<void> {
    const { history, checkpoint } = this.recovered;
    const { committer, checkpointer, scheduler } = this.manager;
    this.files.attach(history.storedTablets());
    this.files.merged.open(history.mergedRuns());
    await raiseFolderFormat(this.options.fileSystem ?? nodeFileSystem, this.options.dataDir);
    this.inUse = new Set(history.files().map(({ key }) => key));
    if (!checkpoint) {
      // From here on the log and the storage each show when the other is missing.
      if (history.number === 0) await committer.sync();
      await checkpointer.checkpoint();
    }
    await this.reserve.refill();
    this.sweep().catch(this.report);
    scheduler.start();
  }

  /** Deletes what a crash has left behind. Queries do not wait for it, but no new file is written before it is done. */
  private sweep(): Promise<void> {
    const sweep = async (inUse: ReadonlySet<string>): Promise<void> => {
      // Until the archive has caught up, the storage's own last state may still name some of those files.
      await this.manager.checkpointer.archive();
      const isHeld = await this.manager.publisher.held();
      await this.files.deleteAllBut((key) => inUse.has(key) || isHeld(key));
      this.inUse = undefined;
    };
    if (!this.inUse) return Promise.resolve();
    return (this.sweeping ??= sweep(this.inUse)
      .catch((error: unknown) => Promise.reject(ioError('clear up the storage', error)))
      .finally(() => (this.sweeping = undefined)));
  }

  /** Commits could no longer reach the storage, so none is acknowledged from here on. */
  private standDown(reason: TakenOver): void {
    this.options.logger.error({ err: reason }, 'this server no longer takes writes');
    this.manager.committer.stop(reason);
    void this.manager.scheduler.stop();
  }

  private async letGo(): Promise<void> {
    await Promise.all([this.recovered.log.close(), this.storage.diskCache?.close()]).finally(this.unlock);
  }
}
