/** What the connections to one server share. Every front end, whatever it speaks, opens sessions here. */
import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { BOOTSTRAP_ROLE } from '../catalog/objects.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { ResultCache } from '../exec/cache/result-cache.ts';
import type { Dispatcher } from '../exec/dispatcher.ts';
import { loadParser, nestedTooDeeply } from '../planner/parse.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import type { Pool } from '../runtime/pool.ts';
import { RoleUsage, type Usage } from '../runtime/role-limits.ts';
import type { SpillFolder } from '../storage/spill.ts';
import type { Database } from '../txn/database.ts';
import { RestartStatement } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import { checkMayConnect, loginVerifier, storedSettings } from './login.ts';
import { dropTemporarySchemas, firstStartChanges } from '../system/bootstrap.ts';
import type { Client } from './client.ts';
import { currentTime } from '../runtime/clock.ts';
import { commitChanges } from './commit-changes.ts';
import { Monitor } from './monitor.ts';
import { OtherGateways } from './other-gateways.ts';
import { makeVerifier, parseVerifier, type Verifier } from '../catalog/password.ts';
import { PIDS_PER_SLOT } from './pids.ts';
import { RetentionKeeper } from '../jobs/retention.ts';
import { RollupKeeper } from '../jobs/rollups.ts';
import { Session } from './session.ts';
import type { Backend } from '../statements/context.ts';
import { dropOrphans } from './temporary-schemas.ts';

/** Connections that other roles leave free, so that an administrator can always get in. */
const RESERVED_CONNECTIONS = 3;
const ORPHANS_EVERY_MS = 2000;
const RESULT_CACHE_SHARE = 1 / 32;

interface EngineOptions {
  readonly store: Database;
  /** Present when `store` is a node of one. */
  readonly cluster?: Cluster;
  readonly pool: Pool;
  readonly dispatcher: Dispatcher;
  readonly spills: SpillFolder;
  readonly logger: Logger;
  /** Bytes, for all queries together. */
  readonly queryMemory: number;
  readonly maxConnections: number;
  /** Values for the settings that describe the server. */
  readonly serverSettings: Readonly<Record<string, string>>;
  /** Asked for only on the first start. */
  firstPassword(): string;
}

export interface Login {
  readonly user: string;
  readonly database: string;
  readonly settings: readonly (readonly [name: string, value: string])[];
}

export class Engine {
  readonly store: Database;
  readonly cluster: Cluster | undefined;
  readonly otherGateways: OtherGateways | undefined;
  readonly pool: Pool;
  readonly dispatcher: Dispatcher;
  readonly logger: Logger;
  readonly memory: MemoryBudget;
  readonly spills: SpillFolder;
  readonly resultCache: ResultCache;
  readonly monitor: Monitor;
  readonly serverSettings: ReadonlyMap<string, string>;
  readonly startedAt = currentTime();
  private readonly retention = new RetentionKeeper(this);
  readonly backends = new Map<number, Session>();
  /** Known only to the server, and the same after a restart. */
  readonly secret: Buffer;
  private readonly maxConnections: number;
  private readonly usage = new Map<number, Usage>();
  private orphanTimer: NodeJS.Timeout | undefined;
  private readonly rollupKeeper = new RollupKeeper(this);
  private lastPid = 0;

  private constructor(options: EngineOptions) {
    ({ store: this.store, pool: this.pool, dispatcher: this.dispatcher, logger: this.logger } = options);
    this.cluster = options.cluster;
    this.otherGateways = this.cluster && new OtherGateways(this, this.cluster);
    this.spills = options.spills;
    this.memory = new MemoryBudget(options.queryMemory * (1 - RESULT_CACHE_SHARE));
    this.resultCache = new ResultCache(options.queryMemory * RESULT_CACHE_SHARE);
    this.monitor = new Monitor(options.logger);
    this.maxConnections = options.maxConnections;
    this.serverSettings = new Map(Object.entries(options.serverSettings)).set(
      'max_connections',
      `${this.maxConnections}`,
    );
    this.secret = Buffer.from(
      this.store.catalog.getAs('role', BOOTSTRAP_ROLE)?.verifier ?? randomBytes(32).toString('hex'),
    );
  }

  static async start(options: EngineOptions): Promise<Engine> {
    await loadParser();
    const { store, cluster } = options;
    if (!store.catalog.get(BOOTSTRAP_ROLE)) await firstStart(options);
    if (!cluster)
      await commitChanges(
        store,
        dropTemporarySchemas(store.catalog, () => true),
      );
    const engine = new Engine(options);
    if (cluster) engine.attend(cluster);
    return engine;
  }

  private attend(cluster: Cluster): void {
    cluster.node.onLeaseLost = (reason) => this.backends.forEach((session) => session.terminate(reason));
    const tidy = (): void => void dropOrphans(this, cluster).catch((error: unknown) => this.logger.debug(error));
    this.orphanTimer = setInterval(tidy, ORPHANS_EVERY_MS);
  }

  /**
   * Await this before `verifierOf`, since another node may have just changed the role. A node that has lost the
   * cluster goes by what it last knew, and its statements fail instead.
   */
  beforeLogin(): Promise<void> | undefined {
    return this.cluster?.node.catchUp().catch((error: unknown) => this.logger.debug(error));
  }

  /** Undefined when no password lets this user in. */
  verifierOf(user: string): Verifier | undefined {
    return parseVerifier(loginVerifier(this.store.catalog.role(user), currentTime()) ?? '');
  }

  /** For `connect`: those of a cluster's other gateways, if the role or the database has a limit. */
  async connectionsThatCount({ user, database }: Login): Promise<readonly Backend[] | undefined> {
    const { catalog } = this.store;
    const isLimited = [catalog.role(user), catalog.database(database)].some(
      (each) => each && each.connectionLimit >= 0,
    );
    return isLimited ? this.otherGateways?.backends() : undefined;
  }

  /** The caller has authenticated the user, and must close the session. */
  connect(login: Login, client: Client, elsewhere: readonly Backend[] = []): Session {
    const { catalog } = this.store;
    const role = catalog.role(login.user);
    if (!role) throw new SqlError('28000', `role "${login.user}" does not exist`);
    const reserved = role.superuser || this.maxConnections <= RESERVED_CONNECTIONS ? 0 : RESERVED_CONNECTIONS;
    if (this.backends.size >= this.maxConnections - reserved) {
      const detail = `The server takes ${this.maxConnections} connections (--max-connections).`;
      throw new SqlError('53300', 'sorry, too many clients already', { detail });
    }
    const database = checkMayConnect(catalog, role, login.database, [...this.backends.values(), ...elsewhere]);
    const session = new Session(this, client, this.nextPid(), role.oid, database.oid);
    session.configure(storedSettings(role, database), login.settings);
    this.backends.set(session.pid, session);
    return session;
  }

  private nextPid(): number {
    const base = (this.cluster?.self.slot ?? 0) * PIDS_PER_SLOT;
    do this.lastPid = (this.lastPid % (PIDS_PER_SLOT - 1)) + 1;
    while (this.backends.has(base + this.lastPid));
    return base + this.lastPid;
  }

  async forget(session: Session): Promise<void> {
    try {
      if (!session.usedTemporarySchema) return;
      await commitChanges(
        this.store,
        dropTemporarySchemas(this.store.catalog, (pid) => pid === session.pid),
      );
    } catch (error) {
      // A cluster drops it later, as an orphan.
      if (!this.cluster) throw error;
    } finally {
      this.backends.delete(session.pid);
    }
  }

  usageOf(role: number): Usage {
    if (!this.usage.has(role)) this.usage.set(role, this.cluster?.usageOf(role) ?? new RoleUsage());
    return this.usage.get(role)!;
  }

  /** What a client is told of anything thrown. What is not meant for clients is a bug, and is logged. */
  asSqlError(error: unknown): SqlError {
    if (error instanceof SqlError) return error;
    if (error instanceof RestartStatement) {
      return new SqlError('40001', 'could not serialize access due to concurrent update');
    }
    if (error instanceof RangeError && error.message.includes('call stack')) return nestedTooDeeply();
    this.logger.error(error, 'internal error');
    return new SqlError('XX000', `internal error: ${error instanceof Error ? error.message : String(error)}`);
  }

  /** Ends every session. Commits that are under way finish first. */
  async stop(): Promise<void> {
    clearInterval(this.orphanTimer);
    const sessions = [...this.backends.values()];
    for (const session of sessions) session.terminate();
    await Promise.all([this.retention.stop(), this.rollupKeeper.stop(), ...sessions.map((session) => session.closed)]);
  }
}

/** Several nodes may be starting at once. */
async function firstStart(options: EngineOptions): Promise<void> {
  const transaction = options.store.begin();
  await transaction.lock(BOOTSTRAP_ROLE, 'exclusive', new Interrupt(), 0);
  if (!transaction.catalog.get(BOOTSTRAP_ROLE)) {
    transaction.changeCatalog(firstStartChanges(makeVerifier(options.firstPassword())));
  }
  await transaction.commit();
}
