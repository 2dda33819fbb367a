/** What the connections to one server share. Every front end, whatever it speaks, opens sessions here. */
import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { BOOTSTRAP_ROLE, type CatalogChange } from '../catalog/objects.ts';
import { ResultCache } from '../exec/cache/result-cache.ts';
import type { Dispatcher } from '../exec/dispatcher.ts';
import { loadParser, nestedTooDeeply } from '../planner/parse.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import type { Pool } from '../runtime/pool.ts';
import type { Store } from '../txn/store.ts';
import { RestartStatement } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import { checkMayConnect, loginVerifier, storedSettings } from './access/login.ts';
import { dropTemporarySchemas, firstStartChanges } from './bootstrap.ts';
import type { Client } from './client.ts';
import { currentTime } from './clock.ts';
import { makeVerifier, parseVerifier, type Verifier } from './password.ts';
import { RetentionKeeper } from './retention/keeper.ts';
import { RoleUsage } from './role-limits.ts';
import { RollupKeeper } from './rollups/keeper.ts';
import { Session } from './session.ts';

/** Connections that other roles leave free, so that an administrator can always get in. */
const RESERVED_CONNECTIONS = 3;
const RESULT_CACHE_SHARE = 1 / 32;
const MAX_PID = 0x7fffffff;

interface EngineOptions {
  readonly store: Store;
  readonly pool: Pool;
  readonly dispatcher: Dispatcher;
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
  readonly store: Store;
  readonly pool: Pool;
  readonly dispatcher: Dispatcher;
  readonly logger: Logger;
  readonly memory: MemoryBudget;
  readonly resultCache: ResultCache;
  readonly serverSettings: ReadonlyMap<string, string>;
  readonly startedAt = currentTime();
  private readonly retention = new RetentionKeeper(this);
  readonly backends = new Map<number, Session>();
  /** Known only to the server, and the same after a restart. */
  readonly secret: Buffer;
  private readonly maxConnections: number;
  private readonly usage = new Map<number, RoleUsage>();
  private readonly rollupKeeper = new RollupKeeper(this);
  private lastPid = 0;

  private constructor(options: EngineOptions) {
    ({ store: this.store, pool: this.pool, dispatcher: this.dispatcher, logger: this.logger } = options);
    this.memory = new MemoryBudget(options.queryMemory * (1 - RESULT_CACHE_SHARE));
    this.resultCache = new ResultCache(options.queryMemory * RESULT_CACHE_SHARE);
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
    const { store } = options;
    const isFirstStart = !store.catalog.get(BOOTSTRAP_ROLE);
    await commitChanges(
      store,
      isFirstStart ? firstStartChanges(makeVerifier(options.firstPassword())) : dropTemporarySchemas(store.catalog),
    );
    return new Engine(options);
  }

  /** Undefined when no password lets this user in. */
  verifierOf(user: string): Verifier | undefined {
    return parseVerifier(loginVerifier(this.store.catalog.role(user), currentTime()) ?? '');
  }

  /** The caller has authenticated the user, and must close the session. */
  connect(login: Login, client: Client): Session {
    const { catalog } = this.store;
    const role = catalog.role(login.user);
    if (!role) throw new SqlError('28000', `role "${login.user}" does not exist`);
    const reserved = role.superuser || this.maxConnections <= RESERVED_CONNECTIONS ? 0 : RESERVED_CONNECTIONS;
    if (this.backends.size >= this.maxConnections - reserved) {
      const detail = `The server takes ${this.maxConnections} connections (--max-connections).`;
      throw new SqlError('53300', 'sorry, too many clients already', { detail });
    }
    const database = checkMayConnect(catalog, role, login.database, this.backends);
    const session = new Session(this, client, this.nextPid(), role.oid, database.oid);
    session.configure(storedSettings(role, database), login.settings);
    this.backends.set(session.pid, session);
    return session;
  }

  private nextPid(): number {
    do this.lastPid = (this.lastPid % MAX_PID) + 1;
    while (this.backends.has(this.lastPid));
    return this.lastPid;
  }

  async forget(session: Session): Promise<void> {
    try {
      if (session.usedTemporarySchema)
        await commitChanges(this.store, dropTemporarySchemas(this.store.catalog, session.pid));
    } finally {
      this.backends.delete(session.pid);
    }
  }

  usageOf(role: number): RoleUsage {
    if (!this.usage.has(role)) this.usage.set(role, new RoleUsage());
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
    const sessions = [...this.backends.values()];
    for (const session of sessions) session.terminate();
    await Promise.all([this.retention.stop(), this.rollupKeeper.stop(), ...sessions.map((session) => session.closed)]);
  }
}

async function commitChanges(store: Store, changes: readonly CatalogChange[]): Promise<void> {
  if (changes.length === 0) return;
  const transaction = store.begin();
  transaction.changeCatalog(changes);
  await transaction.commit();
}
