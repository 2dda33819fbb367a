/**
 * The steps by which a client runs statements in its session.
 *
 * A front end takes one step at a time. It calls the session's `fail` when a step throws, and its `sync` and then
 * `rest` at the end of each exchange.
 */
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultColumn } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import type { Pool } from '../runtime/pool.ts';
import { parseText, Prepared } from '../statements/prepared.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { Client } from './client.ts';
import { commandColumns } from './commands/index.ts';
import { endsFailure } from './commands/transaction.ts';
import type { Execution } from './execution.ts';
import { Templates } from './plan-cache/templates.ts';
import { UnnamedStatements } from './plan-cache/unnamed.ts';
import { Portal } from './portal.ts';
import type { Session } from './session.ts';

const NEED_NO_DATA = ['TransactionStmt', 'VariableShowStmt', 'FetchStmt', 'ClosePortalStmt', 'DeallocateStmt'];
const SETTINGS_OF_ROLES = ['role', 'session_authorization'];

function needsNoData(node: ParsedStatement['node']): boolean {
  if ('VariableSetStmt' in node) return !SETTINGS_OF_ROLES.includes(node.VariableSetStmt.name ?? '');
  return NEED_NO_DATA.some((kind) => kind in node);
}

export class Connection {
  private readonly templates = new Templates();
  private readonly unnamed = new UnnamedStatements();
  private readonly cluster: Cluster | undefined;
  private readonly pool: Pool;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(
    readonly session: Session,
    private readonly client: Client,
  ) {
    ({ cluster: this.cluster, pool: this.pool } = session.resources);
  }

  /** Runs every statement in `text`. Unless it says otherwise they form one transaction. */
  run(text: string): Promise<void> | undefined {
    this.begin(text);
    this.session.statements.close('');
    const execution = this.newExecution();
    const repeated = this.fromTemplate(text, execution);
    if (!repeated) return this.runScript(text);
    if (!this.cluster) return this.runLast(repeated, execution);
    return this.outlastsCatchUp(repeated, execution).then((holds) =>
      holds ? this.runLast(repeated, execution) : this.runScript(text),
    );
  }

  private async runScript(text: string): Promise<void> {
    const statements = await parseText(text, this.pool);
    if (statements.length === 0) return this.conclude(undefined);
    const script = new Interrupt();
    for (const [index, statement] of statements.entries()) {
      if (index > 0) await this.session.watch(script, async () => script.breathe());
      this.refuseIfFailed(statement);
      if (this.cluster) await this.catchUp(statement);
      this.session.block.startedAt ??= this.session.queryStart;
      if (statements.length > 1 && this.session.block.state === 'none') this.session.block.state = 'implicit';
      const execution = this.newExecution(statement);
      const prepared = new Prepared(text, statement, execution);
      if (index === statements.length - 1) return this.runLast(prepared, execution);
      this.client.complete(await this.runOnce(prepared, execution));
    }
  }

  private runLast(prepared: Prepared, execution: Execution): Promise<void> | undefined {
    const tag = this.runOnce(prepared, execution);
    return typeof tag === 'string' ? this.conclude(tag) : tag.then((ended) => this.conclude(ended));
  }

  /** The client hears that the last statement is complete only once it has committed. */
  private conclude(tag: string | undefined): Promise<void> | undefined {
    const committing = this.session.sync();
    return committing ? committing.then(() => this.client.complete(tag)) : void this.client.complete(tag);
  }

  private fromTemplate(text: string, execution: Execution, declared?: []): Prepared | undefined {
    if (this.session.block.state === 'failed') return undefined;
    const instance = this.templates.instantiate(text, execution);
    return instance && new Prepared(text, instance.statement, execution, declared, instance);
  }

  /** Whether it is still current once this node knows what the others have committed. */
  private async outlastsCatchUp(prepared: Prepared, execution: Execution): Promise<boolean> {
    await this.catchUp(prepared.statement);
    return prepared.isCurrent(execution);
  }

  private runOnce(prepared: Prepared, execution: Execution): Promise<string | undefined> | string {
    this.session.portals.close('');
    const statement = prepared.statement!;
    const portal = new Portal(prepared, execution);
    let tag: Promise<string | undefined> | string | undefined;
    try {
      if ('FetchStmt' in statement.node)
        portal.binary = this.session.portals.find(statement.node.FetchStmt.portalname!)?.binary ?? [];
      if (portal.columns) this.client.describe(portal.columns, portal.binary);
      tag = this.supervise(portal, Infinity);
      return typeof tag === 'string' ? tag : tag.finally(() => portal.close());
    } finally {
      if (typeof tag !== 'object') portal.close();
    }
  }

  /** A type left undefined is inferred. */
  async prepare(name: string, text: string, types: readonly (SqlType | undefined)[]): Promise<void> {
    this.begin(text);
    if (name === '') this.session.statements.close(name);
    const execution = this.newExecution();
    const known = name === '' && this.session.block.state !== 'failed' && this.unnamed.find(text, types, execution);
    const repeated = known || (types.length === 0 && this.fromTemplate(text, execution, []));
    if (repeated && (!this.cluster || (await this.outlastsCatchUp(repeated, execution))))
      return this.session.statements.add(name, repeated);
    const [statement, another] = await parseText(text, this.pool);
    if (another) throw new SqlError('42601', 'cannot insert multiple commands into a prepared statement');
    this.refuseIfFailed(statement);
    if (this.cluster) await this.catchUp(statement);
    const prepared = new Prepared(text, statement, execution, types);
    this.session.statements.add(name, prepared);
    if (name === '') this.unnamed.keep(prepared, types);
  }

  describe(prepared: Prepared): readonly ResultColumn[] | undefined {
    this.begin(prepared.source);
    const columns = commandColumns(prepared, this.newExecution());
    if (columns) this.refuseIfFailed(prepared.statement);
    return columns;
  }

  /** Await this before a statement is bound. In a cluster it brings what other nodes have committed. */
  catchUp(statement: ParsedStatement | undefined): Promise<void> | undefined {
    const { cluster } = this;
    if (!cluster || !statement || needsNoData(statement.node)) return undefined;
    if ('SelectStmt' in statement.node && this.session.settings.value('varve.read_consistency') === 'last_known')
      return undefined;
    const interrupt = new Interrupt();
    return this.session.watch(interrupt, () => interrupt.race(cluster.node.catchUp()));
  }

  openPortal(name: string, prepared: Prepared, readParameters: (format: FormatContext) => Value[]): Portal {
    this.begin(prepared.source);
    this.refuseIfFailed(prepared.statement);
    const execution = this.newExecution(prepared.statement);
    execution.parameters = readParameters(execution.functions);
    return this.session.portals.open(name, prepared, execution);
  }

  /** Returns false when it stopped at `maxRows`. */
  async execute(portal: Portal, maxRows: number): Promise<boolean> {
    const { source, statement } = portal.prepared;
    this.begin(source);
    this.refuseIfFailed(statement);
    const tag = statement && (await this.supervise(portal, maxRows));
    if (this.session.block.state === 'none' && this.session.block.startedAt !== undefined)
      this.session.block.state = 'implicit';
    if (statement && tag === undefined) return false;
    this.client.complete(tag);
    return true;
  }

  /** The client has the next word. */
  rest(): void {
    this.session.rest();
    const inTransaction = this.session.block.state !== 'none';
    const timeout = Number(
      this.session.settings.value(inTransaction ? 'idle_in_transaction_session_timeout' : 'idle_session_timeout'),
    );
    clearTimeout(this.idleTimer);
    if (timeout === 0) return;
    const [code, kind] = inTransaction ? ['25P03', 'idle-in-transaction'] : ['57P05', 'idle-session'];
    const expire = (): void =>
      this.session.terminate(new SqlError(code, `terminating connection due to ${kind} timeout`));
    this.idleTimer = setTimeout(expire, timeout);
  }

  private refuseIfFailed(statement: ParsedStatement | undefined): void {
    if (this.session.block.state !== 'failed' || !statement || endsFailure(statement.node)) return;
    throw new SqlError('25P02', 'current transaction is aborted, commands ignored until end of transaction block');
  }

  private supervise(portal: Portal, maxRows: number): Promise<string | undefined> | string {
    const statement = portal.prepared.statement!;
    const tag = this.session.settings.current.limits ? undefined : portal.executeAtOnce(this.client, maxRows);
    if (tag !== undefined) {
      this.session.record(statement);
      return tag;
    }
    const isCounted = !('TransactionStmt' in statement.node);
    const running = this.session.limit(portal.execution.interrupt, isCounted, () =>
      portal.execute(this.client, maxRows),
    );
    return running.finally(() => this.session.record(statement));
  }

  private begin(source: string): void {
    clearTimeout(this.idleTimer);
    this.session.begin(source);
  }

  private newExecution(statement?: ParsedStatement): Execution {
    return this.session.newExecution({ statement, copyChannel: this.client });
  }

  close(): Promise<void> {
    clearTimeout(this.idleTimer);
    return this.session.close();
  }
}
