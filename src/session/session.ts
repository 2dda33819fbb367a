/**
 * One connection's state, and the steps by which a client runs statements.
 *
 * A front end takes one step at a time. It calls `fail` when a step throws, and `sync` and then `rest` at the end of
 * each exchange.
 */
import type { Catalog } from '../catalog/catalog.ts';
import type { ResultColumn } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import type { LockState } from '../txn/transaction.ts';
import { Party } from '../txn/waits.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { SessionLocks } from './advisory-locks.ts';
import type { Client } from './client.ts';
import { currentTime } from '../runtime/clock.ts';
import type { Engine, Login } from './engine.ts';
import { Execution } from './execution.ts';
import { nameScope, type NameScope } from '../statements/name-scope.ts';
import { Templates } from './plan-cache/templates.ts';
import { UnnamedStatements } from './plan-cache/unnamed.ts';
import { Portal, Portals } from './portal.ts';
import { parseText, Prepared, PreparedStatements } from '../statements/prepared.ts';
import { SequenceMemory } from './services.ts';
import { MESSAGE_LEVELS } from '../statements/settings/definitions.ts';
import type { SettingScope } from '../statements/settings/kinds.ts';
import { Settings } from '../statements/settings/settings.ts';
import type { Backend, CopyProgress, Notice } from '../statements/context.ts';
import { resultColumns } from '../statements/index.ts';
import { endsFailure } from './commands/transaction.ts';
import { TransactionBlock } from './transaction-block.ts';

const ACTIVITY_QUERY_CHARACTERS = 1023;
const NEED_NO_DATA = ['TransactionStmt', 'VariableShowStmt', 'FetchStmt', 'ClosePortalStmt', 'DeallocateStmt'];
const SETTINGS_OF_ROLES = ['role', 'session_authorization'];

function needsNoData(node: ParsedStatement['node']): boolean {
  if ('VariableSetStmt' in node) return !SETTINGS_OF_ROLES.includes(node.VariableSetStmt.name ?? '');
  return NEED_NO_DATA.some((kind) => kind in node);
}
/** What follows these words may hold a broker's password. */
const SUBSCRIPTION_SECRETS = /\b((?:create|alter)\s+subscription)\b.*/is;

export class Session implements Backend {
  readonly block = new TransactionBlock(this);
  private readonly templates = new Templates();
  private readonly unnamed = new UnnamedStatements();
  /** Shared by its transactions, which therefore never wait for each other. */
  readonly party = new Party();
  readonly locks = new SessionLocks(
    () => this.engine.store.begin(this.party),
    (reason) => this.terminate(reason),
  );
  readonly portals = new Portals();
  readonly random = { next: Math.random };
  readonly statements = new PreparedStatements();
  readonly settings: Settings;
  /** What a cancel stops: the statement, and any cursor that it is reading. */
  readonly running: Interrupt[] = [];
  readonly closed: Promise<void>;
  readonly backendStart = currentTime();
  sequences = new SequenceMemory();
  /** Set by a front end that takes cancel requests. */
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
  private idleTimer: NodeJS.Timeout | undefined;
  private termination: SqlError | undefined;
  private markClosed!: () => void;

  constructor(
    readonly engine: Engine,
    readonly front: Client,
    readonly pid: number,
    readonly role: number,
    readonly database: number,
  ) {
    this.settings = new Settings(engine.serverSettings, this);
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
    return this.front.peer;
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
  configure(stored: Readonly<Record<string, string>>, given: Login['settings']): void {
    for (const [name, value] of Object.entries(stored)) {
      try {
        this.settings.set(name, value, false, true);
      } catch (error) {
        const { code, message } = this.engine.asSqlError(error);
        this.notice({ severity: 'WARNING', code, message });
      }
    }
    for (const [name, value] of given) this.settings.set(name, value, false);
    this.settings.keepAsDefaults();
  }

  /** Runs every statement in `text`. Unless it says otherwise they form one transaction. */
  run(text: string): Promise<void> | undefined {
    this.begin(text);
    this.statements.close('');
    const execution = new Execution(this);
    const repeated = this.fromTemplate(text, execution);
    if (!repeated) return this.runScript(text);
    if (!this.engine.cluster) return this.runLast(repeated, execution);
    return this.outlastsCatchUp(repeated).then((holds) =>
      holds ? this.runLast(repeated, execution) : this.runScript(text),
    );
  }

  private async runScript(text: string): Promise<void> {
    const statements = await parseText(text, this.engine.pool);
    if (statements.length === 0) return this.conclude(undefined);
    const script = new Interrupt();
    for (const [index, statement] of statements.entries()) {
      if (index > 0) await this.watch(script, async () => script.breathe());
      this.refuseIfFailed(statement);
      if (this.engine.cluster) await this.catchUp(statement);
      this.block.startedAt ??= this.queryStart;
      if (statements.length > 1 && this.block.state === 'none') this.block.state = 'implicit';
      const execution = new Execution(this, statement);
      const prepared = new Prepared(text, statement, execution);
      if (index === statements.length - 1) return this.runLast(prepared, execution);
      this.front.complete(await this.runOnce(prepared, execution));
    }
  }

  private runLast(prepared: Prepared, execution: Execution): Promise<void> | undefined {
    const tag = this.runOnce(prepared, execution);
    return typeof tag === 'string' ? this.conclude(tag) : tag.then((ended) => this.conclude(ended));
  }

  /** The client hears that the last statement is complete only once it has committed. */
  private conclude(tag: string | undefined): Promise<void> | undefined {
    const committing = this.sync();
    return committing ? committing.then(() => this.front.complete(tag)) : void this.front.complete(tag);
  }

  private fromTemplate(text: string, execution: Execution, declared?: []): Prepared | undefined {
    if (this.block.state === 'failed') return undefined;
    const instance = this.templates.instantiate(text, execution);
    return instance && new Prepared(text, instance.statement, execution, declared, instance);
  }

  /** Whether it was bound in the catalog that is still the newest. */
  private async outlastsCatchUp({ statement }: Prepared): Promise<boolean> {
    const { catalog } = this;
    await this.catchUp(statement);
    return this.catalog === catalog;
  }

  private runOnce(prepared: Prepared, execution: Execution): Promise<string | undefined> | string {
    this.portals.close('');
    const statement = prepared.statement!;
    const portal = new Portal(prepared, execution);
    let tag: Promise<string | undefined> | string | undefined;
    try {
      if ('FetchStmt' in statement.node)
        portal.binary = this.portals.find(statement.node.FetchStmt.portalname!)?.binary ?? [];
      if (portal.columns) this.front.describe(portal.columns, portal.binary);
      tag = this.supervise(portal, Infinity);
      return typeof tag === 'string' ? tag : tag.finally(() => portal.close());
    } finally {
      if (typeof tag !== 'object') portal.close();
    }
  }

  /** A type left undefined is inferred. */
  async prepare(name: string, text: string, types: readonly (SqlType | undefined)[]): Promise<void> {
    this.begin(text);
    if (name === '') this.statements.close(name);
    const known = name === '' && this.block.state !== 'failed' && this.unnamed.find(text, types, this.nameScope);
    const repeated = known || (types.length === 0 && this.fromTemplate(text, new Execution(this), []));
    if (repeated && (!this.engine.cluster || (await this.outlastsCatchUp(repeated))))
      return this.statements.add(name, repeated);
    const [statement, another] = await parseText(text, this.engine.pool);
    if (another) throw new SqlError('42601', 'cannot insert multiple commands into a prepared statement');
    this.refuseIfFailed(statement);
    if (this.engine.cluster) await this.catchUp(statement);
    const prepared = new Prepared(text, statement, new Execution(this), types);
    this.statements.add(name, prepared);
    if (name === '') this.unnamed.keep(prepared, types, this.nameScope);
  }

  describe(prepared: Prepared): readonly ResultColumn[] | undefined {
    this.begin(prepared.source);
    const columns = resultColumns(prepared, new Execution(this));
    if (columns) this.refuseIfFailed(prepared.statement);
    return columns;
  }

  /** In a cluster, await this before a statement is bound: it brings what other nodes have committed. */
  async catchUp(statement: ParsedStatement | undefined): Promise<void> {
    if (!statement || needsNoData(statement.node)) return;
    if ('SelectStmt' in statement.node && this.settings.value('varve.read_consistency') === 'last_known') return;
    const interrupt = new Interrupt();
    await this.watch(interrupt, () => interrupt.race(this.engine.cluster!.node.catchUp()));
  }

  openPortal(name: string, prepared: Prepared, readParameters: (format: FormatContext) => Value[]): Portal {
    this.begin(prepared.source);
    this.refuseIfFailed(prepared.statement);
    const execution = new Execution(this, prepared.statement);
    execution.parameters = readParameters(execution.functions);
    return this.portals.add(name, () => new Portal(prepared, execution));
  }

  /** Returns false when it stopped at `maxRows`. */
  async execute(portal: Portal, maxRows: number): Promise<boolean> {
    const { source, statement } = portal.prepared;
    this.begin(source);
    this.refuseIfFailed(statement);
    const tag = statement && (await this.supervise(portal, maxRows));
    if (this.block.state === 'none' && this.block.startedAt !== undefined) this.block.state = 'implicit';
    if (statement && tag === undefined) return false;
    this.front.complete(tag);
    return true;
  }

  /** Commits, unless a transaction block is open. */
  sync(): Promise<void> | undefined {
    const { block } = this;
    if (block.startedAt === undefined || (block.state !== 'none' && block.state !== 'implicit')) return undefined;
    return block.commitAtOnce() ? undefined : block.commit();
  }

  fail(): void {
    this.engine.monitor.errors.inc();
    this.block.fail();
  }

  /** The client has the next word. */
  rest(): void {
    if (this.active) this.stateChange = currentTime();
    this.active = false;
    const inTransaction = this.block.state !== 'none';
    const timeout = Number(
      this.settings.value(inTransaction ? 'idle_in_transaction_session_timeout' : 'idle_session_timeout'),
    );
    clearTimeout(this.idleTimer);
    if (timeout === 0) return;
    const [code, kind] = inTransaction ? ['25P03', 'idle-in-transaction'] : ['57P05', 'idle-session'];
    const expire = (): void => this.terminate(new SqlError(code, `terminating connection due to ${kind} timeout`));
    this.idleTimer = setTimeout(expire, timeout);
  }

  private begin(source: string): void {
    this.checkAlive();
    clearTimeout(this.idleTimer);
    if (!this.active || source !== this.source) this.queryStart = this.stateChange = currentTime();
    if (!this.active) this.busySince = performance.now();
    this.active = true;
    this.source = source;
    this.block.startedAt ??= this.queryStart;
  }

  private refuseIfFailed(statement: ParsedStatement | undefined): void {
    if (this.block.state !== 'failed' || !statement || endsFailure(statement.node)) return;
    throw new SqlError('25P02', 'current transaction is aborted, commands ignored until end of transaction block');
  }

  /** Runs `work` as one statement, for a front end that does not speak SQL. `description` stands for its text. */
  async perform<Result>(description: string, work: (execution: Execution) => Promise<Result>): Promise<Result> {
    this.begin(description);
    const execution = new Execution(this);
    const { interrupt } = execution;
    try {
      return await this.limit(interrupt, true, () => this.watch(interrupt, () => work(execution)));
    } finally {
      execution.release();
      this.record(undefined);
    }
  }

  private supervise(portal: Portal, maxRows: number): Promise<string | undefined> | string {
    const statement = portal.prepared.statement!;
    const tag = this.settings.current.limits ? undefined : portal.executeAtOnce(maxRows);
    if (tag !== undefined) {
      this.record(statement);
      return tag;
    }
    const isCounted = !('TransactionStmt' in statement.node);
    const running = this.limit(portal.execution.interrupt, isCounted, () => portal.execute(maxRows));
    return running.finally(() => this.record(statement));
  }

  private record(statement: ParsedStatement | undefined): void {
    const now = performance.now();
    this.engine.monitor.record(this, statement, now - this.busySince);
    this.busySince = now;
  }

  /** Runs `work` under the statement timeout and, if it is counted, the role's limits. */
  private limit<Result>(interrupt: Interrupt, isCounted: boolean, work: () => Promise<Result>): Promise<Result> {
    const { statementTimeout, limits } = this.settings.current;
    if (limits && isCounted) {
      const admitted = work;
      work = () =>
        this.watch(interrupt, () =>
          this.engine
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
    const threshold = MESSAGE_LEVELS.indexOf(this.settings.value('client_min_messages'));
    if (MESSAGE_LEVELS.indexOf(notice.severity === 'WARNING' ? 'warning' : 'notice') >= threshold)
      this.front.notice(notice);
  }

  cancel(cause = 'user request'): void {
    for (const interrupt of this.running) interrupt.raise(new SqlError('57014', `canceling statement due to ${cause}`));
  }

  /** For a cancel request, which comes on a connection of its own. */
  cancelIfSecret(secret: number): void {
    if (secret === this.cancelSecret) this.cancel();
  }

  terminate(reason = new SqlError('57P01', 'terminating connection due to administrator command')): void {
    if (this.termination) return;
    this.termination = reason;
    for (const interrupt of this.running) interrupt.raise(reason);
    this.front.hangUp(reason);
  }

  checkAlive(): void {
    if (this.termination) throw this.termination;
  }

  async close(): Promise<void> {
    clearTimeout(this.idleTimer);
    this.portals.closeSince(0);
    this.block.rollback();
    this.locks.unlockAll();
    await this.engine.forget(this).finally(this.markClosed);
  }
}
