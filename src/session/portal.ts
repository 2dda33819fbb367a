/** A statement with its parameter values, from its start to the last row that is read of it. */
import type { ResultColumn } from '../planner/binder/index.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import { SqlError } from '../types/errors.ts';
import { Cursor } from './cursor.ts';
import type { Execution } from './execution.ts';
import type { Prepared } from '../statements/prepared.ts';
import { resultColumns, runStatement, startIfReadOnly } from '../statements/index.ts';
import type { Outcome } from '../statements/outcome.ts';

interface CursorOptions {
  readonly holdable: boolean;
  /** See `Cursor`. */
  readonly scrollBytes: number;
}

/** Stops whatever workers are still doing for a portal. */
const CLOSED = new SqlError('34000', 'the portal is closed');
const MAX_PORTALS = 10_000;
const FORWARD_ONLY: CursorOptions = { holdable: false, scrollBytes: 0 };

function tagOf(tag: Outcome['tag'], rows: number): string {
  return typeof tag === 'string' ? tag : tag(rows);
}

export class Portal {
  /** Undefined when the statement returns no rows. */
  readonly columns: readonly ResultColumn[] | undefined;
  /** For each column; text where absent. */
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
      this.columns = resultColumns(prepared, execution);
      this.outcome = startIfReadOnly(prepared, execution);
    } catch (error) {
      execution.release();
      throw error;
    }
  }

  /** Runs `work` over the portal's rows, so that a cancel stops them and a close waits for it. */
  async use<Result>(work: (cursor: Cursor, outcome: Outcome) => Promise<Result>): Promise<Result> {
    if (this.state !== 'ready') throw new SqlError('55000', 'portal cannot be run');
    const { execution } = this;
    const { owner } = execution;
    this.state = 'running';
    owner.running.push(execution.interrupt);
    try {
      const outcome = (this.outcome ??= await runStatement(this.prepared, execution));
      const { memory } = owner.engine;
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
  executeAtOnce(maxRows: number): string | undefined {
    const { columns, binary, execution, outcome } = this;
    const batch = this.cursor || this.options !== FORWARD_ONLY ? undefined : outcome?.atOnce?.();
    if (!batch) return undefined;
    const { tag } = outcome!;
    const isSent =
      batch.length < maxRows && execution.owner.front.fewRows?.(columns!, batch, execution.currentFunctions(), binary);
    this.outcome = { tag, rows: isSent || batch.length === 0 ? [] : [batch] };
    return isSent ? tagOf(tag, batch.length) : undefined;
  }

  /** Sends up to `maxRows` to the client. Returns the command tag, or undefined when there may be more. */
  execute(maxRows: number): Promise<string | undefined> {
    const { columns, binary, execution } = this;
    return this.use(async (cursor, { tag }) => {
      const { interrupt, owner } = execution;
      const format = execution.currentFunctions();
      const batches = cursor.select(maxRows);
      const count = columns ? await owner.front.rows({ columns, batches, format, interrupt }, binary) : 0;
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
    this.cursor?.close().catch((error) => this.execution.owner.engine.asSqlError(error));
    this.execution.release();
  }
}

/** One connection's portals. Cursors are portals, so SQL and the protocol share their names. */
export class Portals {
  /** Grows with each portal opened, so a savepoint can tell which came after it. */
  mark = 0;
  private readonly open = new Map<string, { portal: Portal; mark: number }>();

  get size(): number {
    return this.open.size;
  }

  entries(): [string, Portal][] {
    return [...this.open].map(([name, { portal }]) => [name, portal]);
  }

  find(name: string): Portal | undefined {
    return this.open.get(name)?.portal;
  }

  get(name: string, calledA: 'portal' | 'cursor'): Portal {
    const portal = this.find(name);
    if (!portal) throw new SqlError('34000', `${calledA} "${name}" does not exist`);
    return portal;
  }

  /** The unnamed portal gives way to the next. */
  add(name: string, create: () => Portal): Portal {
    if (name === '') this.close(name);
    if (this.open.has(name)) throw new SqlError('42P03', `cursor "${name}" already exists`);
    if (this.open.size >= MAX_PORTALS) {
      throw new SqlError('54000', `a connection may have at most ${MAX_PORTALS} open cursors and portals`);
    }
    const portal = create();
    this.open.set(name, { portal, mark: this.mark++ });
    return portal;
  }

  close(name: string): void {
    this.find(name)?.close();
    this.open.delete(name);
  }

  closeSince(mark: number): void {
    for (const [name, entry] of this.open) if (entry.mark >= mark) this.close(name);
  }

  async beforeCommit(): Promise<void> {
    for (const { portal } of this.open.values()) if (portal.options.holdable && !portal.held) await portal.hold();
  }

  afterTransaction(committed: boolean): void {
    for (const [name, { portal }] of this.open) {
      portal.held ||= committed && portal.options.holdable;
      if (!portal.held) this.close(name);
    }
  }
}
