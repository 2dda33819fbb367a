/** Brings rollups up to date in the background. Any number of nodes may do so at once. */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView } from '../../catalog/objects.ts';
import { isRollup } from '../../catalog/rollups.ts';
import type { Batches } from '../../exec/context.ts';
import { execute } from '../../exec/execute.ts';
import { optimize } from '../../planner/optimize.ts';
import type { Query } from '../../planner/plan.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { MemoryBudget } from '../../runtime/memory.ts';
import { segmentTags } from '../../storage/part-tags.ts';
import { RestartStatement, type LockMode, type Statement, type Transaction } from '../../txn/transaction.ts';
import { SqlError } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import type { Engine } from '../engine.ts';
import { refreshRollup, type RefreshContext } from './refresh.ts';

const TICK_MS = 1000;
/** A refresh gives way to other holders of its locks, and holds them itself for about this long at most. */
const LOCK_TIMEOUT_MS = 1;
const TURN_MS = 500;

/** One transaction that belongs to no connection. */
class Turn implements RefreshContext {
  readonly transaction: Transaction;
  private readonly memory: MemoryBudget;
  private pinned: Statement | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly interrupt: Interrupt,
  ) {
    this.transaction = engine.store.begin();
    this.memory = new MemoryBudget(engine.memory.limit, engine.memory);
  }

  get statement(): Statement {
    return (this.pinned ??= this.transaction.beginStatement(this.interrupt, LOCK_TIMEOUT_MS, DEFAULT_FORMAT));
  }

  lock(resource: number | string, mode: LockMode): Promise<void> {
    return this.transaction.lock(resource, mode, this.interrupt, LOCK_TIMEOUT_MS);
  }

  refreshStatement(): void {
    this.pinned?.release();
    this.pinned = undefined;
  }

  run(query: Query): Batches {
    const { statement, interrupt, memory } = this;
    const shared = { functions: DEFAULT_FORMAT, parameters: [] };
    return execute(optimize(query, { ...shared, snapshot: (table) => statement.read(table) }), {
      ...shared,
      statement,
      interrupt,
      memory,
      dispatcher: this.engine.dispatcher,
      systemRows: () => Promise.reject(new Error('a rollup reads only its table')),
      settle: () => undefined,
    });
  }

  end(): void {
    this.refreshStatement();
    this.memory.release();
    this.transaction.rollback();
  }
}

interface Progress {
  /** The segments at the last look. A segment waits for a second look, as most new ones are soon merged. */
  seen: ReadonlySet<string>;
  /** Set when nothing is left to do for those segments. */
  settled: boolean;
  /** Segments whose rows make the rollup's expressions fail. Whoever reads them gets the error. */
  readonly failing: Set<string>;
}

export class RollupKeeper {
  private readonly interrupt = new Interrupt();
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private running: Promise<void> | undefined;
  private catalog: Catalog | undefined;
  private rollups = new Map<RollupView, Progress>();

  constructor(private readonly engine: Engine) {}

  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.interrupt.raise(new SqlError('57014', 'the server is stopping'));
    await this.running;
  }

  private tick(): void {
    this.running ??= this.refreshAll().finally(() => (this.running = undefined));
  }

  private async refreshAll(): Promise<void> {
    const { catalog } = this.engine.store;
    if (catalog !== this.catalog) {
      const progressOf = (view: RollupView): Progress =>
        this.rollups.get(view) ?? { seen: new Set(), settled: false, failing: new Set() };
      this.rollups = new Map(
        catalog
          .all('view')
          .filter(isRollup)
          .map((view) => [view, progressOf(view)]),
      );
      this.catalog = catalog;
    }
    for (const [view, progress] of this.rollups) {
      const turn = new Turn(this.engine, this.interrupt);
      await this.refresh(turn, view, progress)
        .catch((error: unknown) => this.report(error, view))
        .finally(() => turn.end());
    }
  }

  private async refresh(turn: Turn, view: RollupView, progress: Progress): Promise<void> {
    const table = turn.transaction.catalog.getAs('table', view.sources[0].oid);
    if (!table) return;
    const { seen, failing } = progress;
    const tags = new Set(segmentTags(table, turn.statement.read(table)));
    if (progress.settled && tags.size === seen.size && [...tags].every((tag) => seen.has(tag))) return;
    Object.assign(progress, { seen: tags, settled: false });
    for (const tag of failing) if (!tags.has(tag)) failing.delete(tag);
    let deadline: number | undefined;
    let latest = '';
    const wanted = (tag: string): boolean => {
      const now = performance.now();
      latest = tag;
      return seen.has(tag) && !failing.has(tag) && now < (deadline ??= now + TURN_MS);
    };
    const left = await refreshRollup(turn, view, wanted).catch((error: unknown) => {
      if (error instanceof SqlError && error.code.startsWith('22')) failing.add(latest);
      throw error;
    });
    turn.refreshStatement();
    await turn.transaction.commit();
    progress.settled = left.every((tag) => failing.has(tag));
  }

  private report(error: unknown, view: RollupView): void {
    const gaveWay = error instanceof RestartStatement || ['55P03', '57014', '40001'].includes((error as SqlError).code);
    if (!gaveWay) this.engine.logger.warn({ err: error, rollup: view.name }, 'a rollup could not be refreshed');
  }
}
