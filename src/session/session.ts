/**
 * One role's state between its statements: settings, the transaction block, locks, prepared statements and cursors.
 * A session needs no client. `Connection` drives one for a client, and collectors and jobs call `perform`.
 */
import type { Catalog } from '../catalog/catalog.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { RoutineState } from '../procedures/state.ts';
import { currentTime } from '../runtime/clock.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import type { Backend, CopyProgress, Notice, StatementContext } from '../statements/context.ts';
import { nameScope, type NameScope } from '../statements/name-scope.ts';
import { PreparedStatements } from '../statements/prepared.ts';
import { MESSAGE_LEVELS } from '../statements/settings/definitions.ts';
import type { SettingScope } from '../statements/settings/kinds.ts';
import { Settings } from '../statements/settings/settings.ts';
import type { Progress } from '../statements/statistics.ts';
import type { LockState } from '../txn/transaction.ts';
import { LockOwner } from '../txn/waits.ts';
import { SqlError } from '../types/errors.ts';
import { SessionLocks } from './advisory-locks.ts';
import type { RunningBackup } from './backup.ts';
import { asSqlError } from './errors.ts';
import { Execution, type ExecutionOptions } from './execution.ts';
import { Portals } from './portal.ts';
import type { SessionResources } from './resources.ts';
import { SequenceMemory } from './services.ts';
import { TransactionBlock } from './transaction-block.ts';
import { Ticket } from '../runtime/admission.ts';

const ACTIVITY_QUERY_CHARACTERS = 1023;
/** What follows these words may hold a broker's password. */
const SUBSCRIPTION_SECRETS = /\b((?:create|alter)\s+subscription)\b.*/is;

/** Whoever opened a session may follow what happens to it. */
export interface Observer {
  readonly peer?: Backend['client'];
  /** Whether the session has been waiting for its client for some time. */
  readonly isStalled?: boolean;
  notice?(notice: Notice): void;
  /** The server has ended the session. Its owner still closes it, once the current step is over. */
  hangUp?(reason: SqlError): void;
}

export class Session implements Backend {
  readonly block = new TransactionBlock(this);
  /** Shared by its transactions, which therefore never wait for each other. */
  readonly lockOwner = new LockOwner();
  readonly locks = new SessionLocks(
    () => this.resources.store.begin(this.lockOwner),
    (reason) => this.terminate(reason),
  );
  readonly routines = new RoutineState();
  readonly portals = new Portals();
  readonly random = { next: Math.random };
  readonly statements = new PreparedStatements();
  readonly settings: Settings;
  readonly ticket: Ticket;
  /** What a cancel stops: the statement, and any cursor that it is reading. */
  readonly running: Interrupt[] = [];
  readonly closed: Promise<void>;
  readonly backendStart = currentTime();
  readonly sequences = new SequenceMemory();
  backup: RunningBackup | undefined;
  /** A front end that takes cancel requests sets this. */
  cancelSecret: number | undefined;
  usedTemporarySchema = false;
  copy: CopyProgress | undefined;
  /** The text of the current step, which an error's location refers to. */
  source = '';
  queryStart: bigint | undefined;
  stateChange = this.backendStart;
  private active = false;
  /** Since when the time counts towards the next statement, so that its parsing and planning do too. */
  private busySince = 0;
  private scope: NameScope | undefined;
  private termination: SqlError | undefined;
  private markClosed!: () => void;

  constructor(
    readonly resources: SessionResources,
    private readonly observer: Observer,
    readonly pid: number,
    readonly role: number,
    readonly database: number,
  ) {
    this.settings = new Settings(resources.serverSettings, this);
    this.ticket = new Ticket(resources.admission, () => this.lockOwner.isWaiting || observer.isStalled === true);
    this.closed = new Promise((resolve) => (this.markClosed = resolve));
  }

  get catalog(): Catalog {
    return this.block.catalog;
  }

  get transactionUse(): SettingScope['transactionUse'] {
    return this.block;
  }

  get nameScope(): NameScope {
    const { catalog } = this.block;
    const values = this.settings.current;
    if (this.scope?.catalog === catalog && this.scope.values === values) return this.scope;
    return (this.scope = nameScope(catalog, values, this.database, this.pid));
  }

  get client(): Backend['client'] {
    return this.observer.peer;
  }

  get applicationName(): string {
    return this.settings.value('application_name');
  }

  get transactionStart(): bigint | undefined {
    return this.block.startedAt;
  }

  get lockStates(): LockState[] {
    return [...this.block.lockStates, ...this.locks.holders.flatMap((holder) => holder.lockStates)];
  }

  get query(): string {
    return this.source.slice(0, ACTIVITY_QUERY_CHARACTERS).replace(SUBSCRIPTION_SECRETS, '$1 ...').toWellFormed();
  }

  get state(): Backend['state'] {
    if (this.active) return 'active';
    if (this.block.state === 'failed') return 'idle in transaction (aborted)';
    return this.block.state === 'explicit' ? 'idle in transaction' : 'idle';
  }

  /** A stored value that no longer holds must not lock its role out. */
  configure(stored: Readonly<Record<string, string>>, given: readonly (readonly [string, string])[]): void {
    for (const [name, value] of Object.entries(stored)) {
      try {
        this.settings.set(name, value, false, true);
      } catch (error) {
        const { code, message } = asSqlError(error, this.resources.logger);
        this.notice({ severity: 'WARNING', code, message });
      }
    }
    for (const [name, value] of given) this.settings.set(name, value, false);
    this.settings.keepAsDefaults();
  }

  newExecution(options?: ExecutionOptions): Execution {
    return new Execution(this, options);
  }

  /** Commits, unless a transaction block is open. */
  sync(): Promise<void> | undefined {
    const { block } = this;
    if (block.startedAt === undefined || (block.state !== 'none' && block.state !== 'implicit')) return undefined;
    return block.commitAtOnce() ? undefined : block.commit();
  }

  fail(): void {
    this.resources.monitor.errors.inc();
    this.block.fail();
  }

  /** Marks the session as idle. */
  rest(): void {
    if (this.active) this.stateChange = currentTime();
    this.active = false;
    this.ticket.release();
  }

  /** Starts a step whose text is `source`. */
  begin(source: string): void {
    this.checkAlive();
    if (!this.active || source !== this.source) this.queryStart = this.stateChange = currentTime();
    if (!this.active) this.busySince = performance.now();
    this.active = true;
    this.source = source;
    this.block.startedAt ??= this.queryStart;
  }

  /** Runs `work` as one statement, for a caller that does not speak SQL. `description` stands for its text. */
  async perform<Result>(description: string, work: (context: StatementContext) => Promise<Result>): Promise<Result> {
    this.begin(description);
    const execution = this.newExecution();
    const { interrupt } = execution;
    let progress: Progress | undefined;
    try {
      const result = await this.limit(interrupt, true, () => this.watch(interrupt, () => work(execution)));
      progress = { rows: 0, isContinued: false };
      return result;
    } finally {
      execution.release();
      this.record(undefined, progress);
    }
  }

  /** Counts and times the statement that has just ended, or so many runs of it. One that failed has no `progress`. */
  record(statement: ParsedStatement | undefined, progress: Progress | undefined, runs = 1): void {
    const now = performance.now();
    for (let run = 0; run < runs; run++)
      this.resources.monitor.record(this, statement, (now - this.busySince) / runs, progress);
    this.busySince = now;
  }

  /** Runs `work` under the statement timeout and, if it is counted, the role's limits. */
  limit<Result>(interrupt: Interrupt, isCounted: boolean, work: () => Promise<Result>): Promise<Result> {
    const { statementTimeout, limits } = this.settings.current;
    if (limits && isCounted) {
      const admitted = work;
      work = () =>
        this.watch(interrupt, () =>
          this.resources.registry
            .usageOf(this.role)
            .enter(limits, interrupt)
            .then((leave) => admitted().finally(leave)),
        );
    }
    if (statementTimeout === 0) return work();
    const timer = setTimeout(() => this.cancel('statement timeout'), statementTimeout);
    return work().finally(() => clearTimeout(timer));
  }

  /** Lets a cancel reach `interrupt` while `work` runs. */
  async watch<Result>(interrupt: Interrupt, work: () => Promise<Result>): Promise<Result> {
    this.checkAlive();
    this.running.push(interrupt);
    try {
      return await work();
    } finally {
      this.running.pop();
    }
  }

  notice(notice: Notice): void {
    const level = notice.severity === 'DEBUG' ? 'debug1' : (notice.severity ?? 'NOTICE').toLowerCase();
    const threshold = MESSAGE_LEVELS.indexOf(this.settings.value('client_min_messages'));
    if (notice.severity === 'INFO' || MESSAGE_LEVELS.indexOf(level) >= threshold) this.observer.notice?.(notice);
  }

  cancel(cause = 'user request'): void {
    for (const interrupt of this.running) interrupt.raise(new SqlError('57014', `canceling statement due to ${cause}`));
  }

  /** This serves a cancel request, which comes on a connection of its own. */
  cancelIfSecret(secret: number): void {
    if (secret === this.cancelSecret) this.cancel();
  }

  terminate(reason = new SqlError('57P01', 'terminating connection due to administrator command')): void {
    if (this.termination) return;
    this.termination = reason;
    for (const interrupt of this.running) interrupt.raise(reason);
    this.observer.hangUp?.(reason);
  }

  checkAlive(): void {
    if (this.termination) throw this.termination;
  }

  async close(): Promise<void> {
    this.portals.closeSince(0);
    this.block.rollback();
    this.locks.unlockAll();
    this.ticket.release();
    this.backup?.release();
    await this.resources.registry.forget(this).finally(this.markClosed);
  }
}
