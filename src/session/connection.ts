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
import type { StatementContext } from '../statements/context.ts';
import { Prepared } from '../statements/prepared.ts';
import { parseInsertions, parseScript, type Script } from '../statements/script/parse.ts';
import type { ScriptStatement } from '../statements/script/skeleton.ts';
import { SETTINGS_OF_ROLES } from '../statements/settings/session-state.ts';
import { SqlError } from '../types/errors.ts';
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
import { insertBatch, mayBatch } from '../statements/insert-batch.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Batch } from '../types/vector.ts';

/** Decoding a message takes about this many times its size, and at the least the second many. */
const MESSAGE_FACTORS = { expected: 8, least: 2 };
const NEED_NO_DATA = ['TransactionStmt', 'VariableShowStmt', 'FetchStmt', 'ClosePortalStmt', 'DeallocateStmt'];

function needsNoData(node: ParsedStatement['node']): boolean {
  if ('VariableSetStmt' in node) return !SETTINGS_OF_ROLES.includes(node.VariableSetStmt.name ?? '');
  return NEED_NO_DATA.some((kind) => kind in node);
}

async function onlyStatement(script: Script): Promise<ScriptStatement | undefined> {
  let only: ScriptStatement | undefined;
  for await (const statement of script) {
    if (only) throw new SqlError('42601', 'cannot insert multiple commands into a prepared statement');
    only = statement;
  }
  return only;
}

/** A command tag ends with the number of rows, if the command has any. */
function rowsIn(tag: string): number {
  return Number(tag.slice(tag.lastIndexOf(' ') + 1)) || 0;
}

export class Connection {
  private readonly templates = new Templates();
  private readonly unnamed = new UnnamedStatements();
  private readonly cluster: Cluster | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  constructor(
    readonly session: Session,
    private readonly client: Client,
  ) {
    this.cluster = session.resources.cluster;
  }

  /** Runs every statement in `text`. Unless it says otherwise they form one transaction. */
  run(text: string): Promise<void> | undefined {
    this.begin(text);
    this.session.statements.close('');
    const execution = this.newExecution();
    const insertions = parseInsertions(text);
    const repeated = insertions ? undefined : this.fromTemplate(text, execution);
    if (repeated && !this.cluster) return this.runLast(repeated, execution);
    const runParsed = (): Promise<void> | undefined =>
      this.runScript(text, insertions ?? parseScript(text, execution), execution);
    if (!repeated) return runParsed();
    return this.outlastsCatchUp(repeated, execution).then((holds) =>
      holds ? this.runLast(repeated, execution) : runParsed(),
    );
  }

  /** `parsing` is the context that the script is parsed in. */
  private runScript(text: string, script: Script, parsing: Execution): Promise<void> | undefined {
    if (Array.isArray(script) && script.length === 1 && !this.cluster)
      return this.runLast(...this.bind(text, script[0]));
    return this.session.watch(parsing.interrupt, async () => {
      const { block } = this.session;
      let [previous, isSeveral] = [undefined as ScriptStatement | undefined, false];
      const start = async (statement: ScriptStatement): Promise<[Prepared, Execution]> => {
        await this.catchUp(statement);
        if (isSeveral && block.state === 'none') block.state = 'implicit';
        return this.bind(text, statement);
      };
      for await (const statement of script) {
        isSeveral = previous !== undefined;
        if (previous) this.client.complete(await this.runOnce(...(await start(previous))));
        await parsing.interrupt.yieldIfDue();
        previous = statement;
      }
      return previous ? this.runLast(...(await start(previous))) : this.conclude(undefined);
    });
  }

  private bind(text: string, statement: ScriptStatement): [Prepared, Execution] {
    this.refuseIfFailed(statement);
    this.session.block.startedAt ??= this.session.queryStart;
    const execution = this.newExecution(statement);
    return [new Prepared(text, statement, execution), execution];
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
    const insertions = known ? undefined : parseInsertions(text);
    const repeated = known || (types.length === 0 && !insertions && this.fromTemplate(text, execution, []));
    if (repeated && (!this.cluster || (await this.outlastsCatchUp(repeated, execution))))
      return this.session.statements.add(name, repeated);
    const script = insertions ?? parseScript(text, execution);
    const statement = await this.session.watch(execution.interrupt, () => onlyStatement(script));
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

  /** Await this before a large message is read. */
  async admitMessage(bytes: number): Promise<void> {
    const { session } = this;
    const interrupt = new Interrupt();
    session.resources.memory.refuseAbove(MESSAGE_FACTORS.least * bytes);
    await session.watch(interrupt, () =>
      session.ticket.acquire('message', MESSAGE_FACTORS.expected * bytes, bytes, interrupt),
    );
  }

  openPortal(
    name: string,
    prepared: Prepared,
    readParameters: (context: StatementContext) => Value[] | Promise<Value[]>,
  ): Portal | Promise<Portal> {
    this.begin(prepared.source);
    this.refuseIfFailed(prepared.statement);
    const execution = this.newExecution(prepared.statement);
    const open = (values: Value[]): Portal => {
      execution.parameters = values;
      return this.session.portals.open(name, prepared, execution);
    };
    const values = readParameters(execution);
    return Array.isArray(values) ? open(values) : this.session.watch(execution.interrupt, () => values).then(open);
  }

  /** Returns false when it stopped at `maxRows`. */
  async execute(portal: Portal, maxRows: number): Promise<boolean> {
    const { source, statement } = portal.prepared;
    this.begin(source);
    this.refuseIfFailed(statement);
    const tag = statement && (await this.supervise(portal, maxRows));
    this.keepTransactionOpen();
    if (statement && tag === undefined) return false;
    this.client.complete(tag);
    this.session.ticket.release();
    return true;
  }

  /** Whether `executeBatch` is worth trying. A role's limits count each execution, so they rule it out. */
  mayBatch(prepared: Prepared): boolean {
    const { block, settings } = this.session;
    return block.state !== 'failed' && !settings.current.limits && mayBatch(prepared);
  }

  /** Executes an INSERT once for each row of parameters. If this gives false, nothing has been done. */
  async executeBatch(
    prepared: Prepared,
    readParameters: (format: FormatContext) => Batch | undefined,
  ): Promise<boolean> {
    const { session } = this;
    this.begin(prepared.source);
    session.portals.close('');
    await this.catchUp(prepared.statement);
    const execution = this.newExecution(prepared.statement);
    const { interrupt } = execution;
    const parameters = readParameters(execution.functions);
    if (!parameters) return false;
    const insert = (): Promise<boolean> => session.watch(interrupt, () => insertBatch(prepared, parameters, execution));
    if (!(await session.limit(interrupt, true, insert).finally(() => execution.release()))) return false;
    session.record(prepared.statement, { rows: 1, isContinued: false }, parameters.length);
    this.keepTransactionOpen();
    return true;
  }

  /** What is executed before the next Sync is one transaction. */
  private keepTransactionOpen(): void {
    const { block } = this.session;
    if (block.state === 'none' && block.startedAt !== undefined) block.state = 'implicit';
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
      this.session.record(statement, { rows: rowsIn(tag), isContinued: false });
      return tag;
    }
    const isContinued = portal.hasStarted;
    const isCounted = !('TransactionStmt' in statement.node);
    const running = this.session.limit(portal.execution.interrupt, isCounted, () =>
      portal.execute(this.client, maxRows),
    );
    return running.then(
      (ended) => {
        this.session.record(statement, { rows: ended === undefined ? maxRows : rowsIn(ended), isContinued });
        return ended;
      },
      (error: unknown) => {
        this.session.record(statement, undefined);
        throw error;
      },
    );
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
