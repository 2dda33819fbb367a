/** Opens sessions, and keeps the list of them. Every front end, collector and job gets its sessions here. */
import { BOOTSTRAP_ROLE } from '../catalog/objects.ts';
import { RoleUsage, type Usage } from '../runtime/role-limits.ts';
import type { Backend, Background, StatementContext } from '../statements/context.ts';
import { dropTemporarySchemas } from '../system/bootstrap.ts';
import { SqlError } from '../types/errors.ts';
import { commitChanges } from './commit-changes.ts';
import { checkMayConnect, storedSettings } from './login.ts';
import { OtherGateways } from './other-gateways.ts';
import { PIDS_PER_SLOT } from './pids.ts';
import type { Resources, SessionResources } from './resources.ts';
import { Session, type Observer } from './session.ts';
import { dropOrphans } from './temporary-schemas.ts';

/** Other roles leave this many connections free, so that an administrator can always get in. */
const RESERVED_CONNECTIONS = 3;
const ORPHANS_EVERY_MS = 2000;
/** Background work has no process id, and belongs to no database. */
const NONE = 0;

export interface Login {
  readonly user: string;
  readonly database: string;
  readonly settings: readonly (readonly [name: string, value: string])[];
}

export class Sessions implements Background {
  /** The open sessions, by process id. */
  readonly backends = new Map<number, Session>();
  private readonly resources: SessionResources;
  private readonly otherGateways: OtherGateways | undefined;
  private readonly usage = new Map<number, Usage>();
  private readonly orphanTimer: NodeJS.Timeout | undefined;
  private lastPid = 0;

  constructor(
    resources: Resources,
    private readonly maxConnections: number,
  ) {
    this.resources = { ...resources, registry: this };
    const { store, cluster, logger } = resources;
    if (!cluster) return;
    this.otherGateways = new OtherGateways(this.backends, cluster);
    cluster.node.onLeaseLost = (reason) => this.backends.forEach((session) => session.terminate(reason));
    const tidy = (): void => void dropOrphans(store, cluster, this.backends).catch((error) => logger.debug(error));
    this.orphanTimer = setInterval(tidy, ORPHANS_EVERY_MS);
  }

  /** Gives the connections of a cluster's other gateways. */
  backendsElsewhere(): Promise<Backend[]> | undefined {
    return this.otherGateways?.backends();
  }

  /** Gives the other gateways' connections for `open`, if the role or the database has a limit. */
  async connectionsThatCount({ user, database }: Login): Promise<readonly Backend[] | undefined> {
    const { catalog } = this.resources.store;
    const limited = [catalog.role(user), catalog.database(database)];
    return limited.some((each) => each && each.connectionLimit >= 0) ? this.backendsElsewhere() : undefined;
  }

  /** The caller has authenticated the user, and must close the session. */
  open(login: Login, observer: Observer, elsewhere: readonly Backend[] = []): Session {
    const { catalog } = this.resources.store;
    const role = catalog.role(login.user);
    if (!role) throw new SqlError('28000', `role "${login.user}" does not exist`);
    const reserved = role.superuser || this.maxConnections <= RESERVED_CONNECTIONS ? 0 : RESERVED_CONNECTIONS;
    if (this.backends.size >= this.maxConnections - reserved) {
      const detail = `The server takes ${this.maxConnections} connections (--max-connections).`;
      throw new SqlError('53300', 'sorry, too many clients already', { detail });
    }
    const database = checkMayConnect(catalog, role, login.database, [...this.backends.values(), ...elsewhere]);
    const session = new Session(this.resources, observer, this.nextPid(), role.oid, database.oid);
    session.configure(storedSettings(role, database), login.settings);
    this.backends.set(session.pid, session);
    return session;
  }

  /** Opens a session for `work`. What it wrote is committed if it resolves, and undone if not. */
  async withSession<Result>(
    login: Login,
    observer: Observer,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    await this.resources.cluster?.node.catchUp();
    return commitAfter(this.open(login, observer), work);
  }

  /** The session is not listed, and takes no connection. */
  transact<Result>(
    { interrupt, lockTimeout, login = { role: BOOTSTRAP_ROLE, database: NONE } }: Parameters<Background['transact']>[0],
    work: (context: StatementContext) => Promise<Result>,
  ): Promise<Result> {
    const session = new Session(this.resources, {}, NONE, login.role, login.database);
    const shortcuts = { 'varve.result_cache': 'off', 'varve.rollups': 'off' };
    session.configure({ lock_timeout: `${lockTimeout}`, ...shortcuts }, []);
    session.begin('');
    const execution = session.newExecution({ interrupt });
    return commitAfter(session, () => work(execution).finally(() => execution.release()));
  }

  /** A cancel request comes on a connection of its own, which may reach any gateway. */
  cancel(pid: number, secret: number): void {
    const session = this.backends.get(pid);
    if (session) session.cancelIfSecret(secret);
    else this.otherGateways?.forwardCancel(pid, secret);
  }

  private nextPid(): number {
    const base = (this.resources.cluster?.self.slot ?? 0) * PIDS_PER_SLOT;
    do this.lastPid = (this.lastPid % (PIDS_PER_SLOT - 1)) + 1;
    while (this.backends.has(base + this.lastPid));
    return base + this.lastPid;
  }

  async forget(session: Session): Promise<void> {
    const { store, cluster } = this.resources;
    try {
      if (!session.usedTemporarySchema) return;
      await commitChanges(
        store,
        dropTemporarySchemas(store.catalog, (pid) => pid === session.pid),
      );
    } catch (error) {
      // A cluster drops it later, as an orphan.
      if (!cluster) throw error;
    } finally {
      this.backends.delete(session.pid);
    }
  }

  usageOf(role: number): Usage {
    if (!this.usage.has(role)) this.usage.set(role, this.resources.cluster?.usageOf(role) ?? new RoleUsage());
    return this.usage.get(role)!;
  }

  /** Ends every session. Commits that are under way finish first. */
  async stop(): Promise<void> {
    clearInterval(this.orphanTimer);
    const sessions = [...this.backends.values()];
    for (const session of sessions) session.terminate();
    await Promise.all(sessions.map((session) => session.closed));
  }
}

async function commitAfter<Result>(session: Session, work: (session: Session) => Promise<Result>): Promise<Result> {
  try {
    const result = await work(session);
    await session.sync();
    return result;
  } finally {
    await session.close();
  }
}
