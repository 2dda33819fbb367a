/** A statement with its parameter values, from its start to the last row that is read of it. */
import type { ResultColumn } from '../planner/binder/index.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import { startIfReadOnly } from '../statements/index.ts';
import { tagOf, type Outcome } from '../statements/outcome.ts';
import type { Prepared } from '../statements/prepared.ts';
import { SqlError } from '../types/errors.ts';
import type { Client } from './client.ts';
import { commandColumns, runCommand } from './commands/index.ts';
import { Cursor } from './cursor.ts';
import { asSqlError } from './errors.ts';
import type { Execution } from './execution.ts';

interface CursorOptions {
  readonly holdable: boolean;
  /** See `Cursor`. */
  readonly scrollBytes: number;
}

/** Stops whatever workers are still doing for a portal. */
const CLOSED = new SqlError('34000', 'the portal is closed');
const MAX_PORTALS = 10_000;
const FORWARD_ONLY: CursorOptions = { holdable: false, scrollBytes: 0 };

export class Portal {
  /** This is undefined when the statement returns no rows. */
  readonly columns: readonly ResultColumn[] | undefined;
  /** There is one for each column, and text is used where it is absent. */
  binary: readonly boolean[] = [];
  /** Its transaction has committed, and it has all its rows. */
  held = false;
  private outcome: Outcome | undefined;
  private cursor: Cursor | undefined;
  private state: 'ready' | 'running' | 'done' = 'ready';
  private closed = false;

  /** A query that only reads takes its snapshot now. Anything else starts when first executed. */
  constructor(
    readonly prepared: Prepared,
    readonly execution: Execution,
    readonly options = FORWARD_ONLY,
  ) {
    execution.parameterTypes = prepared.parameterTypes;
    try {
      this.columns = commandColumns(prepared, execution);
      this.outcome = startIfReadOnly(prepared, execution);
    } catch (error) {
      execution.release();
      throw error;
    }
  }

  get hasStarted(): boolean {
    return this.cursor !== undefined;
  }

  /** Runs `work` over the portal's rows, so that a cancel stops them and a close waits for it. */
  async use<Result>(work: (cursor: Cursor, outcome: Outcome) => Promise<Result>): Promise<Result> {
    if (this.state !== 'ready') throw new SqlError('55000', 'portal cannot be run');
    const { execution } = this;
    const { owner } = execution;
    this.state = 'running';
    owner.running.push(execution.interrupt);
    try {
      const outcome = (this.outcome ??= await runCommand(this.prepared, execution));
      const { memory } = owner.resources;
      this.cursor ??= new Cursor(outcome.rows ?? [], this.options.scrollBytes, new MemoryBudget(memory.limit, memory));
      const result = await work(this.cursor, outcome);
      this.state = this.columns ? 'ready' : 'done';
      return result;
    } finally {
      owner.running.pop();
      if (this.state === 'running') this.state = 'done';
      if (this.closed) this.release();
    }
  }

  /** Like `execute`, for a whole result that needs no waiting. Undefined means that nothing was sent. */
  executeAtOnce(client: Client, maxRows: number): string | undefined {
    const { columns, binary, execution, outcome } = this;
    const batch = this.cursor || this.options !== FORWARD_ONLY ? undefined : outcome?.atOnce?.();
    if (!batch) return undefined;
    const { tag } = outcome!;
    const isSent = batch.length < maxRows && client.fewRows?.(columns!, batch, execution.currentFunctions(), binary);
    this.outcome = { tag, rows: isSent || batch.length === 0 ? [] : [batch] };
    return isSent ? tagOf(tag, batch.length) : undefined;
  }

  /** Sends up to `maxRows` to the client. Returns the command tag, or undefined when there may be more. */
  execute(client: Client, maxRows: number): Promise<string | undefined> {
    const { columns, binary, execution } = this;
    return this.use(async (cursor, { tag }) => {
      const { interrupt } = execution;
      const format = execution.currentFunctions();
      const batches = cursor.select(maxRows);
      const count = columns ? await client.rows({ columns, batches, format, interrupt }, binary) : 0;
      return count === maxRows ? undefined : tagOf(tag, count);
    });
  }

  async hold(): Promise<void> {
    await this.use((cursor) => cursor.materialize());
    this.execution.release();
  }

  /** A portal may close itself, as one that commits does. */
  close(): void {
    if (this.closed) return;
    this.closed = true;
    if (this.state !== 'running') this.release();
  }

  private release(): void {
    this.execution.interrupt.raise(CLOSED);
    this.cursor?.close().catch((error) => asSqlError(error, this.execution.owner.resources.logger));
    this.execution.release();
  }
}

/** One connection's portals. Cursors are portals, so SQL and the protocol share their names. */
export class Portals {
  /** Grows with each portal opened, so a savepoint can tell which came after it. */
  mark = 0;
  private readonly byName = new Map<string, { portal: Portal; mark: number }>();

  get size(): number {
    return this.byName.size;
  }

  entries(): [string, Portal][] {
    return [...this.byName].map(([name, { portal }]) => [name, portal]);
  }

  find(name: string): Portal | undefined {
    return this.byName.get(name)?.portal;
  }

  get(name: string, calledA: 'portal' | 'cursor'): Portal {
    const portal = this.find(name);
    if (!portal) throw new SqlError('34000', `${calledA} "${name}" does not exist`);
    return portal;
  }

  /** The unnamed portal gives way to the next. */
  open(name: string, prepared: Prepared, execution: Execution, options?: CursorOptions): Portal {
    if (name === '') this.close(name);
    if (this.byName.has(name)) throw new SqlError('42P03', `cursor "${name}" already exists`);
    if (this.byName.size >= MAX_PORTALS) {
      throw new SqlError('54000', `a connection may have at most ${MAX_PORTALS} open cursors and portals`);
    }
    const portal = new Portal(prepared, execution, options);
    this.byName.set(name, { portal, mark: this.mark++ });
    return portal;
  }

  close(name: string): void {
    this.find(name)?.close();
    this.byName.delete(name);
  }

  closeSince(mark: number): void {
    for (const [name, entry] of this.byName) if (entry.mark >= mark) this.close(name);
  }

  async beforeCommit(): Promise<void> {
    for (const { portal } of this.byName.values()) if (portal.options.holdable && !portal.held) await portal.hold();
  }

  afterTransaction(committed: boolean): void {
    for (const [name, { portal }] of this.byName) {
      portal.held ||= committed && portal.options.holdable;
      if (!portal.held) this.close(name);
    }
  }
}
