/** The database's durable state: the catalog, the tables' rows and the sequences. */
import path from 'node:path';
import type { Logger } from 'pino';
import { Catalog } from '../catalog/catalog.ts';
import type { CatalogObject, Sequence, Table } from '../catalog/objects.ts';
import type { Pool } from '../runtime/pool.ts';
import type { Zone } from '../storage/block.ts';
import type { CacheReport } from '../storage/cache-tier.ts';
import { ColumnCache } from '../storage/column-cache.ts';
import { nodeFileSystem, type FileSystem } from '../storage/file-system.ts';
import type { Unlock } from '../storage/folder-lock.ts';
import { inFiles, type TabletRows } from '../storage/zones/table-version.ts';
import { TabletFiles } from '../storage/zones/tablet-files.ts';
import { loadCheckpoint } from './checkpoint.ts';
import { localCommitLog, type CommitLog } from './commit-log.ts';
import { Committer } from './committer.ts';
import { Compactor } from './compactor.ts';
import { takeDataFolder } from './data-folder.ts';
import { Flusher } from './flusher.ts';
import { Garbage } from './garbage.ts';
import { History } from './history.ts';
import { limitsFor } from './limits.ts';
import { LocalTransaction, type TransactionServices } from './local-transaction.ts';
import { Locks } from './locks.ts';
import { Maintenance } from './maintenance.ts';
import { openStorage, type OpenStorage, type StorageOptions } from './open-storage.ts';
import { recover } from './recovery.ts';
import { Sequences, type SequenceState } from './sequences.ts';
import type { Transaction } from './transaction.ts';
import { Writers } from './writer.ts';

export interface StoreOptions extends StorageOptions {
  readonly pool: Pool;
  readonly builtIn: readonly CatalogObject[];
  /** The bytes that the column cache and the rows not yet in segments may take together. */
  readonly memory: number;
  readonly logger: Pick<Logger, 'warn' | 'error'>;
  /** The local disk unless given. */
  readonly fileSystem?: FileSystem;
}

export interface SegmentInfo {
  readonly zone: Zone;
  readonly tablet: number;
  /** Null in the log zone, as `path` is. */
  readonly partition: number | null;
  readonly path: string | null;
  /** Deleted rows included. */
  readonly rows: number;
  readonly deletedRows: number;
  readonly bytes: number;
  /** Of the synopsis and the index runs. */
  readonly indexBytes: number;
}

function segmentInfo(state: TabletRows): SegmentInfo {
  const common = { tablet: state.tablet.id, rows: state.rows, deletedRows: state.deleted.count };
  if (state.kind === 'memory') {
    return { ...common, zone: 'log', partition: null, path: null, bytes: state.bytes, indexBytes: 0 };
  }
  const { zone, partition, bytes, synopsis } = state.tablet.entry.segment;
  const indexBytes = Object.values(state.tablet.entry.runs).reduce((sum, run) => sum + run.bytes, synopsis.length);
  return { ...common, zone, partition, path: state.tablet.segment.address, bytes, indexBytes };
}

export class Store {
  private readonly cache: ColumnCache;
  private readonly services: TransactionServices;
  private readonly files: TabletFiles;
  private readonly compactor: Compactor;
  private readonly maintenance: Maintenance;

  private constructor(
    { builtIn, pool, memory, logger }: StoreOptions,
    private readonly log: CommitLog,
    private readonly storage: OpenStorage,
    private readonly unlock: Unlock,
  ) {
    const { objects } = storage;
    const limits = limitsFor(memory);
    const report = (err: unknown): void =>
      logger.warn({ err }, 'background work on storage failed; it will be retried');
    const history = new History(Catalog.of(builtIn));
    this.cache = new ColumnCache(limits.cache);
    this.files = new TabletFiles(objects, pool, this.cache, (storage) => history.allocateTablet(storage));
    const garbage = new Garbage(history, this.files);
    const sequences = new Sequences(history);
    const committer = new Committer(log, history, sequences, garbage);
    const mover = { history, committer, files: this.files };
    const flusher = new Flusher(mover, limits, report);
    const writers = new Writers(this.files, garbage, limits);
    this.compactor = new Compactor(mover, limits);
    this.services = { history, committer, sequences, locks: new Locks(), writers, flusher, report };
    this.maintenance = new Maintenance({ history, log, objects, flusher, compactor: this.compactor, garbage, report });
  }

  static async open(options: StoreOptions): Promise<Store> {
    const { dataDir, fileSystem = nodeFileSystem } = options;
    const unlock = await takeDataFolder(fileSystem, dataDir);
    const storage = await openStorage(fileSystem, options).catch(async (error: unknown) => {
      await unlock();
      throw error;
    });
    const log = localCommitLog(fileSystem, path.join(dataDir, 'log'), storage.objects.dataKey);
    const store = new Store(options, log, storage, unlock);
    try {
      await store.start();
      return store;
    } catch (error) {
      await storage.withdraw().finally(() => store.letGo());
      throw error;
    }
  }

  /** The newest committed catalog. */
  get catalog(): Catalog {
    return this.services.history.catalog;
  }

  begin(): Transaction {
    return new LocalTransaction(this.services);
  }

  /** Also for `Table.storage` and `Sequence.storage`. */
  allocateOid(): number {
    return this.services.history.nextOid++;
  }

  /** Fails with 2200H at the end of a sequence that does not cycle. */
  nextValue(sequence: Sequence): bigint {
    return this.services.sequences.next(sequence);
  }

  /** Fails with 22003 outside the sequence's bounds. */
  setValue(sequence: Sequence, value: bigint, called: boolean): void {
    this.services.sequences.set(sequence, value, called);
  }

  sequenceState(sequence: Sequence): SequenceState {
    return this.services.sequences.state(sequence);
  }

  /** Resolves when the rows committed before the call are in segments. */
  async checkpoint(): Promise<void> {
    await this.services.flusher.flushNow();
    await this.maintenance.checkpoint();
  }

  /** Resolves when the table is compacted and its files hold exactly its live rows. */
  async vacuum({ storage }: Table): Promise<void> {
    await this.services.flusher.flushNow(storage);
    await this.compactor.vacuum(storage);
    await this.maintenance.checkpoint();
  }

  segments({ storage }: Table): SegmentInfo[] {
    return this.services.history.version(storage).tablets.map(segmentInfo);
  }

  caches(): CacheReport[] {
    const { diskCache } = this.storage;
    return [...this.cache.report(), ...(diskCache ? [diskCache.report()] : [])];
  }

  /** Every transaction has ended. If this fails, the next start recovers as after a crash. */
  async close(): Promise<void> {
    const { sequences, committer } = this.services;
    try {
      await this.maintenance.stop();
      sequences.unreserve();
      if (sequences.pending.length > 0) await committer.sync();
      await this.checkpoint();
    } finally {
      await this.letGo();
    }
  }

  private async start(): Promise<void> {
    const { history, committer } = this.services;
    const checkpoint = await loadCheckpoint(this.storage.objects);
    await recover(history, checkpoint, this.log);
    const tablets = [...history.tables.values()].flatMap((version) =>
      inFiles(version.tablets).map(({ tablet }) => tablet),
    );
    await this.files.open(tablets);
    await this.files.deleteAllBut(tablets);
    if (!checkpoint) {
      // From here on the log and the storage each show when the other is missing.
      if (history.number === 0) await committer.sync();
      await this.maintenance.checkpoint();
    }
    this.maintenance.start();
  }

  private async letGo(): Promise<void> {
    await Promise.all([this.log.close(), this.storage.diskCache?.close()]).finally(this.unlock);
  }
}
