/** One run of one statement: its snapshot, its memory and its interrupt. Each is taken only when first needed. */
import type { Catalog } from '../catalog/catalog.ts';
import { temporarySchemaName } from '../catalog/names.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import type { Keyring } from '../catalog/keyring.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultCache } from '../exec/cache/result-cache.ts';
import type { Batches, QueryEnvironment } from '../exec/context.ts';
import { execute } from '../exec/execute.ts';
import type { FunctionContext } from '../functions/context.ts';
import type { BindContext, BoundCall, ResultColumn } from '../planner/binder/index.ts';
import { optimize, type OptimizeContext } from '../planner/optimize.ts';
import type { PhysicalQuery, Query } from '../planner/plan.ts';
import { callProcedure } from '../procedures/commands.ts';
import type { RoutineState } from '../procedures/state.ts';
import { TriggerQueue } from '../procedures/triggers.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import type { Pool } from '../runtime/pool.ts';
import type {
  Backend,
  Background,
  CopyChannel,
  CopyProgress,
  CursorRow,
  NestedOptions,
  Notice,
  StatementContext,
} from '../statements/context.ts';
import { DeferredChecks } from '../statements/foreign-keys/deferred.ts';
import { enforceForeignKeys } from '../statements/foreign-keys/enforce.ts';
import { KeyChanges } from '../statements/foreign-keys/key-changes.ts';
import { WatchedStatement } from '../statements/foreign-keys/watched-statement.ts';
import { nameScope, type NameScope } from '../statements/name-scope.ts';
import type { Outcome } from '../statements/outcome.ts';
import { Dependencies, type Tracked } from '../statements/plan-cache/dependencies.ts';
import type { PlanHistory } from '../statements/plan-cache/generic-plans.ts';
import type { PreparedStatements, Prepared } from '../statements/prepared.ts';
import type { Settings, SettingValues } from '../statements/settings/settings.ts';
import { newTemporarySchema } from '../system/bootstrap.ts';
import { listsConnections, objectNames, systemRows } from '../system/index.ts';
import type { Database } from '../txn/database.ts';
import type { LockMode, Statement, Transaction } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { scrollBytesFor } from './commands/cursors.ts';
import { commandColumns, runCommand } from './commands/index.ts';
import { endInProcedure } from './commands/transaction.ts';
import type { SessionResources } from './resources.ts';
import { Services } from './services.ts';
import type { Session } from './session.ts';
import type { Ticket } from '../runtime/admission.ts';

const SHORTEST_WAIT_MS = 1;

export interface ExecutionOptions extends NestedOptions {
  readonly interrupt?: Interrupt;
  readonly copyChannel?: CopyChannel;
}

export class Execution implements StatementContext {
  readonly interrupt: Interrupt;
  readonly memory: MemoryBudget;
  readonly session = new Services(this);
  readonly functions: FunctionContext;
  readonly source: string;
  readonly startedAt: bigint;
  parameters: readonly Value[] = [];
  parameterTypes: readonly SqlType[] | undefined;
  private readonly resources: SessionResources;
  private readonly settingsAtStart: SettingValues;
  private elsewhere: readonly Backend[] | undefined;
  private trackedScope: NameScope | undefined;
  private pinned: Statement | undefined;
  private queued: TriggerQueue | undefined;
  private notedKeys: KeyChanges | undefined;

  constructor(
    readonly owner: Session,
    private readonly options: ExecutionOptions = {},
  ) {
    this.resources = owner.resources;
    const { memory } = this.resources;
    this.interrupt = options.interrupt ?? new Interrupt();
    this.memory = new MemoryBudget(memory.limit, memory);
    this.source = options.source ?? owner.source;
    this.startedAt = owner.queryStart!;
    this.settingsAtStart = owner.settings.current;
    this.functions = this.functionsUnder(this.settingsAtStart);
  }

  nested({ source = this.source, role = this.options.role, ...options }: NestedOptions): Execution {
    const { isInRoutine = this.options.isInRoutine, isDetached } = options;
    const interrupt = isDetached ? undefined : this.interrupt;
    return new Execution(this.owner, { ...options, source, role, isInRoutine, interrupt });
  }

  /** Under the settings as they are now, where `functions` has those that the statement began with. */
  currentFunctions(): FunctionContext {
    const { current } = this.owner.settings;
    return current === this.settingsAtStart ? this.functions : this.functionsUnder(current);
  }

  private functionsUnder({ format }: SettingValues): FunctionContext {
    const { session } = this;
    const { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput } = format;
    const now = this.owner.block.startedAt ?? this.startedAt;
    const objects = objectNames(session);
    return { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput, now, session, objects };
  }

  get store(): Database {
    return this.resources.store;
  }

  get cluster(): Cluster | undefined {
    return this.resources.cluster;
  }

  get keyring(): Keyring {
    return this.resources.keyring;
  }

  get pool(): Pool {
    return this.resources.pool;
  }

  get background(): Background {
    return this.resources.registry;
  }

  get settings(): Settings {
    return this.owner.settings;
  }

  get preparedStatements(): PreparedStatements {
    return this.owner.statements;
  }

  get copyChannel(): CopyChannel | undefined {
    return this.options.copyChannel;
  }

  get runsAsOwner(): boolean {
    return this.options.role !== undefined;
  }

  get currentRole(): number {
    return this.options.role ?? this.settings.current.currentRole;
  }

  get catalog(): Catalog {
    return this.trackedScope?.catalog ?? this.owner.catalog;
  }

  get nameScope(): NameScope {
    if (this.trackedScope) return this.trackedScope;
    const scope = this.owner.nameScope;
    const { role = scope.role } = this.options;
    return role === scope.role
      ? scope
      : nameScope(scope.catalog, scope.values, this.owner.database, this.owner.pid, role);
  }

  track<Result>(work: () => Result): Tracked<Result> {
    const [scope, outer] = [this.nameScope, this.trackedScope];
    const reads = scope.catalog.track();
    this.trackedScope = { ...scope, catalog: reads.catalog };
    try {
      return { result: work(), dependencies: new Dependencies(scope, reads) };
    } finally {
      this.trackedScope = outer;
    }
  }

  get transaction(): Transaction {
    return this.owner.block.transaction;
  }

  get statement(): Statement {
    if (this.options.snapshotOf) return this.options.snapshotOf.statement;
    const { block, settings } = this.owner;
    return (this.pinned ??= new WatchedStatement(
      block
        .forQuery()
        .beginStatement(this.interrupt, settings.current.lockTimeout, this.functions, this.options.readsNewest),
      this,
    ));
  }

  get keyChanges(): KeyChanges {
    return (this.notedKeys ??= new KeyChanges(this));
  }

  get deferredChecks(): DeferredChecks {
    return this.owner.block.deferredChecks;
  }

  get bindContext(): BindContext {
    const { catalog, searchPath, role } = this.nameScope;
    return {
      catalog,
      searchPath,
      database: this.owner.database,
      role,
      format: this.functions,
      variables: this.options.variables,
    };
  }

  get range(): StatementContext['range'] {
    const { location = 0, text = '' } = this.options.statement ?? {};
    return { start: location, end: location + Buffer.byteLength(text) };
  }

  get inTransactionBlock(): boolean {
    return this.owner.block.state !== 'none' || this.options.isInRoutine === true;
  }

  get backends(): ReadonlyMap<number, Backend> {
    const { backends } = this.resources.registry;
    return this.elsewhere
      ? new Map([...backends, ...this.elsewhere.map((backend) => [backend.pid, backend] as const)])
      : backends;
  }

  async findBackends(): Promise<void> {
    this.elsewhere = await this.resources.registry.backendsElsewhere();
  }

  get resultCache(): ResultCache {
    return this.resources.resultCache;
  }

  get serverStart(): bigint {
    return this.resources.startedAt;
  }

  lock(resource: number | string, mode: LockMode, noWait = false): Promise<void> {
    const timeout = noWait ? SHORTEST_WAIT_MS : this.owner.settings.current.lockTimeout;
    return this.transaction.lock(resource, mode, this.interrupt, timeout);
  }

  get ticket(): Ticket {
    return this.owner.ticket;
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

  optimize(query: Query, plans?: PlanHistory): PhysicalQuery {
    const { statement, parameters, functions } = this;
    const { tuning } = this.settingsAtStart;
    const context: OptimizeContext = { parameters, functions, tuning, snapshot: (table) => statement.read(table) };
    return plans ? plans.planOf(query, context, this) : optimize(query, context);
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
      ticket: this.ticket,
      dispatcher: this.resources.dispatcher,
      spills: this.resources.spills,
      resultCache: this.owner.settings.value('varve.result_cache') === 'on' ? this.resultCache : undefined,
      triggers: (table, event, assigned) => this.triggers.of(table, event, assigned),
      wrote: (rows) => this.wrote(rows),
      derivedCache: this.resultCache.derived,
      systemRows: async (oid, columns) => {
        if (this.cluster && listsConnections(oid, this)) await this.findBackends();
        return systemRows(oid, columns, this);
      },
    };
  }

  run(query: Query, inputs?: Map<number, Batches>, plans?: PlanHistory): Batches {
    return this.finishingWrites(execute(this.optimize(query, plans), this.environment(), inputs));
  }

  private async *finishingWrites(rows: Batches): Batches {
    yield* rows;
    if (this.notedKeys) await enforceForeignKeys(this);
    const { queued } = this;
    this.queued = undefined;
    if (queued) await queued.fireAfter();
  }

  wrote(rows: number): Promise<void> | undefined {
    const { settings, role } = this.owner;
    const { limits } = settings.current;
    return limits && this.resources.registry.usageOf(role).wrote(rows, limits, this.interrupt);
  }

  reportProgress(progress: CopyProgress | undefined): void {
    this.owner.copy = progress;
  }

  fixIsolation(): void {
    this.owner.block.forQuery();
  }

  get triggers(): TriggerQueue {
    return (this.queued ??= new TriggerQueue(this));
  }

  get routines(): RoutineState {
    return this.owner.routines;
  }

  execute(prepared: Prepared): Promise<Outcome> {
    return runCommand(prepared, this);
  }

  columnsOf(prepared: Prepared): readonly ResultColumn[] | undefined {
    return commandColumns(prepared, this);
  }

  callProcedure(call: BoundCall, mayCommit: boolean): Promise<Value[]> {
    return callProcedure(call, this, mayCommit);
  }

  openCursor(name: string, prepared: Prepared, scroll: boolean | undefined): void {
    this.owner.portals.open(name, prepared, this, { holdable: false, scrollBytes: scrollBytesFor(scroll) });
  }

  subtransaction(): (keep: boolean) => void {
    return this.owner.block.subtransaction();
  }

  endTransaction(commit: boolean, chain: boolean): Promise<void> {
    return endInProcedure(commit, chain, this.owner);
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
    this.queued = undefined;
    this.refreshStatement();
    this.memory.release();
    this.notedKeys = undefined;
  }
}
