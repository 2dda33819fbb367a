/** One node of a cluster, as a `Database`. It outlives its leases. */
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { Sequence, Table } from '../catalog/objects.ts';
import { NO_PROGRESS, type Progress } from '../catalog/progress.ts';
import type { CacheReport } from '../storage/cache-tier.ts';
import { ColumnCache } from '../storage/column-cache.ts';
import { sealerFor } from '../storage/encryption/sealer.ts';
import { nodeFileSystem, type FileSystem } from '../storage/file-system.ts';
import type { Unlock } from '../storage/folder-lock.ts';
import { FolderStore } from '../storage/object-store.ts';
import { takeBackup } from '../maintenance/backup/snapshot-files.ts';
import { LOG_FOLDER, raiseFolderFormat, takeDataFolder } from '../maintenance/data-folder.ts';
import type { Backup, Database, PublishedTable, SequenceSource } from '../txn/database.ts';
import { limitsFor } from '../txn/limits.ts';
import { publishedTable } from '../maintenance/iceberg/published-table.ts';
import { openStorage, type OpenStorage } from '../maintenance/open-storage.ts';
import { segmentsOf, type SegmentInfo } from '../txn/segment-info.ts';
import { loggedState, type SequenceState } from '../txn/sequences.ts';
import { folderId } from '../maintenance/storage-claim.ts';
import { Store, type StoreOptions } from '../maintenance/store.ts';
import type { Transaction } from '../txn/transaction.ts';
import type { LockOwner } from '../txn/waits.ts';
import { SqlError } from '../types/errors.ts';
import { CHECKPOINT, VACUUM } from './coordinator/calls.ts';
import { RemoteSequences } from './remote-sequences.ts';
import { attach, readClusterId } from './founding.ts';
import { Incarnation, type NodeServices } from './incarnation.ts';
import { leaseLost, type Keeper } from './keeper/keeper.ts';
import { ReplicaStore } from './log/replica-store.ts';
import type { Role } from './members.ts';
import type { Network } from './net/network.ts';
import { Rpc } from './net/rpc.ts';
import { RETRY_LIMIT_MS, pause, retryUnavailable, Unavailable, within } from './retry.ts';
import type { ClusterKeys } from './secret.ts';

const REJOIN_PAUSE_MS = 300;
/** What a statement waits for a cluster that has been out of reach for long. */
const LEAST_RETRY_MS = 1000;
/** ZooKeeper keeps the log's entries in memory, and a node that joins fetches them one by one. */
const LOG_LIMITS = { records: 20_000, bytes: 256 * 2 ** 20 };
const STOP_FLUSHING_AFTER_MS = 8000;
const ID_CHARACTERS = 8;
/** The part of its lease after which the others go on without a silent node. */
const SILENT_SHARE = 1 / 3;

export interface NodeOptions extends StoreOptions {
  readonly logger: Pick<Logger, 'info' | 'warn' | 'error'>;
  readonly network: Network;
  /** Opens a new session. */
  readonly openKeeper: () => Promise<Keeper>;
  readonly keys: ClusterKeys;
  /** Unless it is given, the node uses an id that it keeps in its data folder. */
  readonly nodeId?: string;
  readonly roles: readonly Role[];
  readonly replicas: number;
  /** It is in milliseconds. */
  readonly lease: number;
  /** Ids are random unless it is given. */
  readonly newId?: () => string;
}

export class ClusterNode implements Database {
  /** It is called when what this node's connections rely on is void: their snapshots, locks and process ids. */
  onLeaseLost: (reason: SqlError) => void = () => {};
  /** The last to have joined, which may have ended. */
  current!: Incarnation;
  private closing = false;

  private constructor(
    private readonly options: NodeOptions,
    readonly services: NodeServices,
    private readonly clusterId: string,
    private readonly storage: OpenStorage,
    private readonly unlock: Unlock,
  ) {}

  /** Waits for as long as the rows that it needs are on nodes that are down. */
  static async start(options: NodeOptions): Promise<ClusterNode> {
    const { dataDir, fileSystem = nodeFileSystem, logger } = options;
    const unlock = await takeDataFolder(fileSystem, dataDir);
    const report = (err: unknown): void =>
      logger.warn({ err }, 'background work in the cluster failed; it will be retried');
    const rpc = new Rpc(options.network, report);
    try {
      const node = await ClusterNode.assemble(options, fileSystem, { rpc, report }, unlock);
      await node.join((error) => error instanceof Unavailable || (error as SqlError).code === '72000');
      return node;
    } catch (error) {
      rpc.stop();
      await unlock();
      throw error;
    }
  }

  private static async assemble(
    options: NodeOptions,
    files: FileSystem,
    { rpc, report }: Pick<NodeServices, 'rpc' | 'report'>,
    unlock: Unlock,
  ): Promise<ClusterNode> {
    const { dataDir, keys, pool, roles, newId = randomUUID } = options;
    const folder = new FolderStore(files, dataDir);
    await rpc.start(options.lease);
    const keeper = await options.openKeeper();
    const { id: clusterId, storage } = await attach({
      keeper,
      pool,
      memory: options.memory,
      newId,
      sealer: keys.entries,
      openStorage: (cluster) => openStorage(files, { ...options, cluster }),
      async emptyOwnLog(opened) {
        if ((await folder.list(`${LOG_FOLDER}/`)).length > 0) await Store.emptyLog(options, opened);
      },
      warn: (message) => options.logger.warn(message),
    }).finally(() => keeper.close());
    rpc.cluster = clusterId;
    await raiseFolderFormat(files, dataDir);
    const { objects } = storage;
    const limits = { ...limitsFor(options.memory), log: LOG_LIMITS };
    const sealer = objects.dataKey && sealerFor(objects.dataKey, 'replicas');
    const replicaStore = await ReplicaStore.open(
      files,
      path.join(dataDir, `replicas-${clusterId}`),
      limits.tablet,
      sealer,
    );
    const id = options.nodeId ?? (await folderId(folder)).slice(0, ID_CHARACTERS);
    const self = { id, roles, address: rpc.address, workers: pool.size, startedAt: Date.now() };
    const cache = new ColumnCache(limits.cache);
    const silenceMs = options.lease * SILENT_SHARE;
    const services = {
      ...options,
      self,
      rpc,
      report,
      newId,
      objects,
      confirmOwner: storage.claim!.confirm,
      cache,
      limits,
      replicaStore,
      silenceMs,
    };
    return new ClusterNode(options, services, clusterId, storage, unlock);
  }

  get catalog(): Catalog {
    return this.current.state.history.catalog;
  }

  /** Resolves once this node shows every commit that any node acknowledged before the call. Fails with 57P03. */
  catchUp(): Promise<void> {
    const attempt = (): Promise<void> =>
      this.current.catchUp().catch((error: unknown) => {
        throw (error as SqlError).code === '72000' ? new Unavailable('this node is joining the cluster again') : error;
      });
    return retryUnavailable(
      attempt,
      Math.max(this.current.currentAt + RETRY_LIMIT_MS - performance.now(), LEAST_RETRY_MS),
    );
  }

  begin(lockOwner?: LockOwner): Transaction {
    return this.current.begin(lockOwner);
  }

  allocateOid(): number {
    return this.current.oids.take();
  }

  sequenceSource(): SequenceSource {
    return new RemoteSequences(this.current.client);
  }

  progress(subscription: number): Progress {
    return this.current.state.history.progress.get(subscription) ?? NO_PROGRESS;
  }

  sequenceState(sequence: Sequence): SequenceState {
    return loggedState(this.current.state.history, sequence);
  }

  checkpoint(): Promise<void> {
    return this.current.client.ask(CHECKPOINT, undefined);
  }

  vacuum({ filenode }: Table): Promise<void> {
    return this.current.client.ask(VACUUM, filenode);
  }

  segments({ filenode }: Table): SegmentInfo[] {
    return segmentsOf(this.current.state.history.version(filenode));
  }

  published({ oid }: Table): PublishedTable | undefined {
    return publishedTable(this.current.state.history, this.storage.objects, oid);
  }

  get isEncrypted(): boolean {
    return this.storage.objects.dataKey !== undefined;
  }

  /** A node opens every segment as it learns of it, since any of them may be scanned for another node. */
  openSegments(): undefined {}

  backup(follows = false): Promise<Backup> {
    return takeBackup(this.current.state.history, this.storage, follows);
  }

  caches(): CacheReport[] {
    const { diskCache } = this.storage;
    return [...this.services.cache.report(), ...(diskCache ? [diskCache.report()] : [])];
  }

  /** A coordinator flushes for some seconds before it goes. When another node goes, the coordinator does so afterwards. */
  async close(): Promise<void> {
    const { rpc, replicaStore, report } = this.services;
    this.closing = true;
    const { office } = this.current.election;
    if (office) await within(STOP_FLUSHING_AFTER_MS, office.secure().catch(report));
    await this.current.keeper.close();
    rpc.stop();
    await Promise.all([replicaStore.close(), this.storage.diskCache?.close()]).finally(this.unlock);
  }

  private async join(mayPass: (error: unknown) => boolean): Promise<void> {
    const { logger } = this.options;
    while (!this.closing) {
      try {
        const joined = await Incarnation.join(this.services, await this.openSession());
        if (this.closing) return await joined.keeper.close();
        this.onLeaseLost(leaseLost());
        this.current = joined;
        void joined.keeper.ended.then(() => this.rejoin());
        return logger.info({ node: this.services.self.id, address: this.services.rpc.address }, 'joined the cluster');
      } catch (error) {
        if (!mayPass(error)) throw error;
        logger.warn(`cannot join the cluster yet: ${(error as Error).message}`);
        await pause(REJOIN_PAUSE_MS);
      }
    }
  }

  private async rejoin(): Promise<void> {
    if (this.closing) return;
    this.options.logger.warn('the lease has run out; joining the cluster again');
    this.onLeaseLost(leaseLost());
    await this.join(() => true);
  }

  private async openSession(): Promise<Keeper> {
    const keeper = await this.options.openKeeper();
    try {
      await keeper.write([{ check: '' }]);
      if ((await readClusterId(keeper)) === this.clusterId) return keeper;
      throw new SqlError('55000', "ZooKeeper no longer has this node's cluster");
    } catch (error) {
      await keeper.close();
      throw error;
    }
  }
}
