/** A transaction: its snapshot, its locks, its changes to the catalog and a writer for each table that it changes. */
import type { Catalog } from '../catalog/catalog.ts';
import type { CatalogChange } from '../catalog/objects.ts';
import { NO_PROGRESS, type Progress, type ProgressChange } from '../catalog/progress.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import type { Pace } from '../storage/zones/merge/pace.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Claims } from './claims/claims.ts';
import type { Commit } from './commit.ts';
import type { CommitRoute } from './committer.ts';
import type { History, Snapshot } from './history.ts';
import { LocalStatement, type StatementOwner } from './local-statement.ts';
import type { Resource } from './claims/locks.ts';
import {
  transactionEnded,
  type Isolation,
  type LockMode,
  type LockState,
  type Savepoint,
  type Statement,
  type Transaction,
} from './transaction.ts';
import type { WaitOptions } from './waits.ts';
import { NOTHING_STAGED, Writer, type Staged, type Writers } from './writer.ts';

/** After so many restarts of one statement, the table's other writers let it go first. */
const RESTARTS_BEFORE_PRIORITY = 3;
const MAX_LOCKS = 100_000;
const NO_TABLES: ReadonlyMap<number, Staged> = new Map();

export interface TransactionServices {
  readonly history: History;
  readonly writers: Writers;
}

interface LocalSavepoint extends Savepoint {
  readonly progress: number;
  readonly locks: number;
  readonly claims: unknown;
  readonly staged: ReadonlyMap<number, Staged>;
}

export class LocalTransaction implements Transaction, StatementOwner {
  isolation: Isolation = 'read committed';
  readonly history: History;
  readonly pace: Pace;
  private state: 'active' | 'committing' | 'ended' = 'active';
  private rollbacks = 0;
  private restarts = 0;
  private snapshot: Snapshot | undefined;
  private readonly changes: CatalogChange[] = [];
  private readonly progressChanges: ProgressChange[] = [];
  private changed: { readonly base: Catalog; readonly catalog: Catalog } | undefined;
  /** The locks in the order granted, each with the mode that was held before. */
  private readonly granted: (readonly [Resource, LockMode | undefined])[] = [];
  private readonly held = new Map<Resource, LockMode>();
  private wanted: LockState | undefined;
  /** By filenode. */
  private readonly writers = new Map<number, Writer>();
  private turn: Semaphore | undefined;

  constructor(
    private readonly services: TransactionServices,
    readonly claims: Claims,
    private readonly route: CommitRoute,
  ) {
    this.history = services.history;
    this.pace = services.writers.files.pace;
  }

  get catalog(): Catalog {
    const base = this.history.catalog;
    if (this.changes.length === 0) return base;
    if (this.changed?.base !== base) this.changed = { base, catalog: base.apply(this.changes) };
    return this.changed.catalog;
  }

  beginStatement(interrupt: Interrupt, lockTimeout: number, format: FormatContext, readsNewest = false): Statement {
    if (this.isolation === 'repeatable read' && this.state === 'active') this.snapshot ??= this.history.pin();
    const snapshot = this.history.pin(readsNewest ? undefined : this.snapshot);
    return new LocalStatement(this, snapshot, this.stagedNow(), { interrupt, lockTimeout }, format);
  }

  async lock(resource: Resource, mode: LockMode, interrupt: Interrupt, lockTimeout: number): Promise<void> {
    if (!this.holds(resource, mode)) await this.acquire(resource, mode, { interrupt, lockTimeout });
  }

  acquire(resource: Resource, mode: LockMode, wait: WaitOptions): Promise<boolean> {
    const checkRunning = this.guard();
    return this.inTurn(async () => {
      checkRunning();
      if (this.holds(resource, mode)) return false;
      if (this.granted.length >= MAX_LOCKS)
        throw new SqlError('54000', `a transaction may hold at most ${MAX_LOCKS} locks, not counting those on rows`);
      this.wanted = { resource, mode, granted: false };
      try {
        const waited = await this.claims.lock(resource, mode, wait);
        checkRunning();
        this.granted.push([resource, this.held.get(resource)]);
        this.held.set(resource, mode);
        return waited;
      } finally {
        this.wanted = undefined;
      }
    });
  }

  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    return (this.turn ??= new Semaphore(1)).run(work);
  }

  watchLocks(lost: (reason: SqlError) => void): void {
    this.claims.watch(lost);
  }

  get lockStates(): LockState[] {
    const held = Array.from(this.held, ([resource, mode]) => ({ resource, mode, granted: true }));
    return this.wanted ? [...held, this.wanted] : held;
  }

  /** Whether it has written segments of its own. */
  get hasFiles(): boolean {
    return [...this.writers.values()].some(({ files }) => files.length > 0);
  }

  holds(resource: Resource, mode: LockMode): boolean {
    const held = this.held.get(resource);
    return held === mode || held === 'exclusive';
  }

  changeCatalog(changes: readonly CatalogChange[]): void {
    this.changed = { base: this.history.catalog, catalog: this.catalog.apply(changes) };
    for (const change of changes) this.changes.push(change);
  }

  progress(subscription: number): Progress {
    const own = this.progressChanges.findLast(([oid]) => oid === subscription);
    return own?.[1] ?? this.history.progress.get(subscription) ?? NO_PROGRESS;
  }

  setProgress(subscription: number, progress: Progress): void {
    this.progressChanges.push([subscription, progress]);
  }

  guard(): () => void {
    const { rollbacks } = this;
    return () => {
      if (this.state !== 'active' || this.rollbacks !== rollbacks) throw transactionEnded();
    };
  }

  writerOf(filenode: number): Writer {
    if (!this.writers.has(filenode)) this.writers.set(filenode, new Writer(filenode, this.services.writers));
    return this.writers.get(filenode)!;
  }

  restarting(filenode: number): void {
    if (++this.restarts >= RESTARTS_BEFORE_PRIORITY && this.state === 'active') this.claims.goFirst(filenode);
  }

  statementEnded(): void {
    if (this.restarts >= RESTARTS_BEFORE_PRIORITY) this.claims.giveWay();
    this.restarts = 0;
  }

  savepoint(): LocalSavepoint {
    const { changes, granted, claims } = this;
    const progress = this.progressChanges.length;
    return {
      position: changes.length,
      progress,
      locks: granted.length,
      claims: claims.mark(),
      staged: this.stagedNow(),
    };
  }

  rollbackTo(savepoint: Savepoint): void {
    if (this.state !== 'active') return;
    const { position, progress, locks, claims, staged } = savepoint as LocalSavepoint;
    if (position < this.changes.length) this.changed = undefined;
    this.changes.length = position;
    this.progressChanges.length = progress;
    for (const [filenode, writer] of this.writers) writer.restore(staged.get(filenode) ?? NOTHING_STAGED);
    this.rollbacks++;
    this.forgetLocksFrom(locks);
    this.claims.rollBackTo(claims);
  }

  get onlyRead(): boolean {
    const changes = this.writers.size + this.changes.length + this.progressChanges.length;
    return this.state === 'active' && changes === 0 && !this.route.needsConfirming;
  }

  async commit(): Promise<void> {
    this.guard()();
    this.state = 'committing';
    try {
      const writers = await this.readyWriters();
      if (writers.length + this.changes.length + this.progressChanges.length > 0) await this.publish(writers);
      else await this.route.confirm();
    } finally {
      this.end();
    }
  }

  rollback(): void {
    if (this.state !== 'active') return;
    this.discardRows();
    this.end();
  }

  private stagedNow(): ReadonlyMap<number, Staged> {
    if (this.writers.size === 0) return NO_TABLES;
    return new Map(Array.from(this.writers, ([filenode, { staged }]) => [filenode, staged]));
  }

  private forgetLocksFrom(position: number): void {
    for (const [resource, before] of this.granted.splice(position).reverse()) {
      if (before) this.held.set(resource, before);
      else this.held.delete(resource);
    }
  }

  private discardRows(): void {
    for (const writer of this.writers.values()) writer.restore(NOTHING_STAGED);
  }

  /** The writers that have something to commit, once their files are durable. */
  private async readyWriters(): Promise<Writer[]> {
    if (this.changes.length > 0) {
      const named = new Set(this.catalog.all('table').map(({ filenode }) => filenode));
      for (const [filenode, writer] of this.writers) if (!named.has(filenode)) writer.restore(NOTHING_STAGED);
    }
    const writers = [...this.writers.values()].filter(({ staged }) => staged.tablets.length + staged.deleted.count > 0);
    try {
      for (const writer of writers) await writer.finishFiles();
    } catch (error) {
      this.discardRows();
      throw error;
    }
    return writers;
  }

  private publish(writers: readonly Writer[]): Promise<void> {
    const prepare = (logTablet: (filenode: number) => number): Commit => ({
      catalog: this.changes.length > 0 ? this.changes : undefined,
      progress: this.progressChanges.length > 0 ? this.progressChanges : undefined,
      tables: writers.flatMap((writer) => writer.change(() => logTablet(writer.filenode)) ?? []),
    });
    const proposal = { files: writers.flatMap(({ files }) => files), prepare, applied: () => this.end() };
    const logRows = writers.some(({ staged }) => staged.tablets.length > 0);
    return this.route.commit(proposal, { segments: this.hasFiles, logRows });
  }

  private end(): void {
    if (this.state === 'ended') return;
    this.state = 'ended';
    for (const writer of this.writers.values()) writer.leave();
    this.writers.clear();
    this.changes.length = 0;
    if (this.snapshot) this.history.unpin(this.snapshot);
    this.snapshot = undefined;
    this.forgetLocksFrom(0);
    this.claims.end();
  }
}
