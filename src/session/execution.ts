/** One run of one statement: its snapshot, its memory and its interrupt. Each is taken only when first needed. */
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultCache } from '../exec/cache/result-cache.ts';
import type { Batches, QueryEnvironment } from '../exec/context.ts';
import { execute } from '../exec/execute.ts';
import type { FunctionContext } from '../functions/context.ts';
import type { BindContext } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import type { Query } from '../planner/plan.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import type { Database } from '../txn/database.ts';
import type { LockMode, Statement, Transaction } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { batchBytes } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import type { TriedLocks } from './advisory-locks.ts';
import { newTemporarySchema, temporarySchemaName } from '../system/bootstrap.ts';
import type { RowSource } from './cursor.ts';
import { planOf } from './plan-cache/generic-plans.ts';
import { Services } from './services.ts';
import type { Session } from './session.ts';
import type { SettingValues } from '../statements/settings/settings.ts';
import type { Backend, CursorRow, Notice, PreparedRow, SettingRow, StatementContext } from '../statements/context.ts';
import { listsConnections, objectNames, systemRows } from '../system/index.ts';

const SHORTEST_WAIT_MS = 1;

export class Execution implements StatementContext {
  readonly interrupt = new Interrupt();
  readonly memory: MemoryBudget;
  readonly session = new Services(this);
  readonly functions: FunctionContext;
  readonly source: string;
  readonly startedAt: bigint;
  parameters: readonly Value[] = [];
  parameterTypes: readonly SqlType[] | undefined;
  triedLocks: TriedLocks | undefined;
  private readonly settings: SettingValues;
  private elsewhere: readonly Backend[] | undefined;
  private pinned: Statement | undefined;

  constructor(
    readonly owner: Session,
    private readonly parsed?: ParsedStatement,
  ) {
    const { memory } = owner.engine;
    this.memory = new MemoryBudget(memory.limit, memory);
    this.source = owner.source;
    this.startedAt = owner.queryStart!;
    this.settings = owner.settings.current;
    this.functions = this.functionsUnder(this.settings);
  }

  /** Under the settings as they are now, where `functions` has those that the statement began with. */
  currentFunctions(): FunctionContext {
    const { current } = this.owner.settings;
    return current === this.settings ? this.functions : this.functionsUnder(current);
  }

  private functionsUnder({ format }: SettingValues): FunctionContext {
    const { session } = this;
    const { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput } = format;
    const now = this.owner.block.startedAt ?? this.startedAt;
    const objects = objectNames(session);
    return { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput, now, session, objects };
  }

  get store(): Database {
    return this.owner.engine.store;
  }

  get cluster(): Cluster | undefined {
    return this.owner.engine.cluster;
  }

  get transaction(): Transaction {
    return this.owner.block.transaction;
  }

  get statement(): Statement {
    const { block, settings } = this.owner;
    return (this.pinned ??= block
      .forQuery()
      .beginStatement(this.interrupt, settings.current.lockTimeout, this.functions));
  }

  get bindContext(): BindContext {
    const { catalog, searchPath, values } = this.owner.nameScope;
    return { catalog, searchPath, database: this.owner.database, role: values.currentRole, format: this.functions };
  }

  get range(): StatementContext['range'] {
    const { location = 0, text = '' } = this.parsed ?? {};
    return { start: location, end: location + Buffer.byteLength(text) };
  }

  get inTransactionBlock(): boolean {
    return this.owner.block.state !== 'none';
  }

  get backends(): ReadonlyMap<number, Backend> {
    const { backends } = this.owner.engine;
    return this.elsewhere
      ? new Map([...backends, ...this.elsewhere.map((backend) => [backend.pid, backend] as const)])
      : backends;
  }

  async findBackends(): Promise<void> {
    this.elsewhere = await this.owner.engine.otherGateways?.backends();
  }

  get resultCache(): ResultCache {
    return this.owner.engine.resultCache;
  }

  get serverStart(): bigint {
    return this.owner.engine.startedAt;
  }

  lock(resource: number | string, mode: LockMode, noWait = false): Promise<void> {
    const timeout = noWait ? SHORTEST_WAIT_MS : this.owner.settings.current.lockTimeout;
    return this.transaction.lock(resource, mode, this.interrupt, timeout);
  }

  refreshStatement(): void {
    this.pinned?.release();
    this.pinned = undefined;
  }

  notice(notice: Notice): void {
    this.owner.notice(notice);
  }

  temporarySchema(): number {
    const { catalog, database, pid } = this.owner;
    requirePrivilege(this.session, catalog.getAs('database', database)!, 'TEMPORARY');
    const existing = catalog.schema(database, temporarySchemaName(pid));
    if (existing) return existing.oid;
    const schema = newTemporarySchema(this.store.allocateOid(), database, pid);
    this.transaction.changeCatalog([{ put: schema }]);
    this.owner.usedTemporarySchema = true;
    return schema.oid;
  }

  beforeCommit(work: (context: StatementContext) => Promise<boolean>): void {
    this.owner.block.beforeCommit(work);
  }

  requireWritable(command: string): void {
    if (this.owner.settings.value('transaction_read_only') === 'off') return;
    throw new SqlError('25006', `cannot execute ${command} in a read-only transaction`);
  }

  optimize(query: Query): Query {
    const { statement, parameters, functions } = this;
    return planOf(query, { parameters, functions, snapshot: (table) => statement.read(table) });
  }

  environment(profile?: QueryEnvironment['profile']): QueryEnvironment {
    const { statement, parameters, functions, interrupt, memory } = this;
    return {
      statement,
      parameters,
      functions,
      interrupt,
      memory,
      profile,
      dispatcher: this.owner.engine.dispatcher,
      spills: this.owner.engine.spills,
      resultCache: this.owner.settings.value('varve.result_cache') === 'on' ? this.resultCache : undefined,
      wrote: (rows) => this.wrote(rows),
      systemRows: (oid, columns) =>
        this.cluster && listsConnections(oid, this)
          ? this.findBackends().then(() => systemRows(oid, columns, this))
          : systemRows(oid, columns, this),
      looksAhead: this.cluster !== undefined,
      // A query that deferred work runs would otherwise wait for itself.
      settle: this.session.isSettling ? () => undefined : () => this.session.settle(),
    };
  }

  run(query: Query, inputs?: Map<number, Batches>): Batches {
    return execute(this.optimize(query), this.environment(), inputs);
  }

  /** Keeps rows in memory until the statement is released. */
  async collect(rows: RowSource): Promise<Batch[]> {
    const batches: Batch[] = [];
    for await (const batch of rows) {
      this.memory.reserve(batchBytes(batch));
      batches.push(batch);
    }
    return batches;
  }

  wrote(rows: number): Promise<void> | undefined {
    const { settings, engine, role } = this.owner;
    const { limits } = settings.current;
    return limits && engine.usageOf(role).wrote(rows, limits, this.interrupt);
  }

  checkSetting(name: string, value: string): { name: string; value: string } {
    return this.owner.settings.check(name, value);
  }

  settingRows(): SettingRow[] {
    return this.owner.settings.rows();
  }

  preparedRows(): PreparedRow[] {
    return [...this.owner.statements.byName]
      .filter(([name]) => name !== '')
      .map(([name, { source, preparedAt, parameterTypes = [], fromSql }]) => {
        return { name, text: source, preparedAt, parameterTypes, fromSql };
      });
  }

  cursorRows(): CursorRow[] {
    return this.owner.portals
      .entries()
      .filter(([name]) => name !== '')
      .map(([name, { prepared, options, binary, execution }]) => ({
        name,
        text: prepared.source,
        holdable: options.holdable,
        binary: binary.includes(true),
        scrollable: options.scrollBytes > 0,
        createdAt: execution.startedAt,
      }));
  }

  release(): void {
    this.refreshStatement();
    this.triedLocks?.release();
    this.triedLocks = undefined;
    this.memory.release();
  }
}
