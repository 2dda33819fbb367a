/** A transaction: its snapshot, its locks, its changes to the catalog and a writer for each table that it changes. */
import type { Catalog } from '../catalog/catalog.ts';
import type { CatalogChange } from '../catalog/objects.ts';
import { NO_PROGRESS, type Progress, type ProgressChange } from '../catalog/progress.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Pace } from '../storage/zones/merge/pace.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Claims } from './claims.ts';
import type { Commit } from './commit.ts';
import type { CommitRoute } from './committer.ts';
import type { History, Snapshot } from './history.ts';
import { LocalStatement, type StatementOwner } from './local-statement.ts';
import type { Claim, Locks, Resource } from './locks.ts';
import type { Isolation, LockMode, LockState, Savepoint, Statement, Transaction } from './transaction.ts';
import { LockOwner } from './waits.ts';
import { NOTHING_STAGED, Writer, type Staged, type Writers } from './writer.ts';

/** After so many restarts of one statement, the table's other writers let it go first. */
const RESTARTS_BEFORE_PRIORITY = 3;
const MAX_LOCKS = 100_000;
const NO_TABLES: ReadonlyMap<number, Staged> = new Map();

export type TransactionServices = {
  readonly history: History;
  readonly locks: Locks;
  readonly writers: Writers;
} & (
  | { readonly manager: CommitRoute; readonly remote?: undefined }
  /** In a cluster, where `locks` is the transaction's own. */
  | { readonly manager?: undefined; readonly remote: Claims }
);

interface LocalSavepoint extends Savepoint {
  readonly progress: number;
  readonly claims: number;
  readonly remoteClaims: number;
  readonly staged: ReadonlyMap<number, Staged>;
}

export class LocalTransaction implements Transaction, StatementOwner {
  isolation: Isolation = 'read committed';
  readonly history: History;
  readonly pace: Pace;
  readonly remote: Claims | undefined;
  private state: 'active' | 'committing' | 'ended' = 'active';
  private rollbacks = 0;
  private restarts = 0;
  private snapshot: Snapshot | undefined;
  private readonly changes: CatalogChange[] = [];
  private readonly progressChanges: ProgressChange[] = [];
  private changed: { readonly base: Catalog; readonly catalog: Catalog } | undefined;
  /** In the order granted, each with the mode held before it. */
  private readonly claims: (readonly [Claim, LockMode | undefined])[] = [];
  private readonly held = new Map<Resource, LockMode>();
  private wanted: Claim | undefined;
  /** By filenode. */
  private readonly writers = new Map<number, Writer>();
  private readonly sequenceUses: number;

  constructor(
    private readonly services: TransactionServices,
    readonly lockOwner = new LockOwner(),
  ) {
    this.history = services.history;
    this.pace = services.writers.files.pace;
    this.remote = services.remote;
    this.sequenceUses = services.manager?.sequences.uses ?? 0;
  }

  get catalog(): Catalog {
    const base = this.history.catalog;
    if (this.changes.length === 0) return base;
    if (this.changed?.base !== base) this.changed = { base, catalog: base.apply(this.changes) };
    return this.changed.catalog;
  }

  beginStatement(interrupt: Interrupt, lockTimeout: number, format: FormatContext): Statement {
    if (this.isolation === 'repeatable read' && this.state === 'active') this.snapshot ??= this.history.pin();
    const snapshot = this.history.pin(this.snapshot);
    return new LocalStatement(this, snapshot, this.stagedNow(), { interrupt, lockTimeout }, format);
  }

  async lock(resource: Resource, mode: LockMode, interrupt: Interrupt, lockTimeout: number): Promise<void> {
    if (this.holds(resource, mode)) return;
    const { locks } = this.services;
    const claim = this.claimOn(resource, mode);
    const checkRunning = this.guard();
    try {
      this.wanted = claim;
      if (this.remote && (await this.remote.lock(resource, mode, { interrupt, lockTimeout }))) this.lockOwner.waits++;
      await this.lockOwner.until(
        (jumpQueue) => {
          checkRunning();
          const obstacle = locks.request(claim, jumpQueue);
          if (!obstacle) this.take(claim);
          return obstacle;
        },
        { interrupt, lockTimeout },
      );
    } catch (error) {
      locks.withdraw(claim);
      this.lockOwner.release();
      throw error;
    } finally {
      this.wanted = undefined;
    }
  }

  tryLock(resource: Resource, mode: LockMode): boolean {
    if (this.holds(resource, mode)) return true;
    const { locks } = this.services;
    const claim = this.claimOn(resource, mode);
    const obstacle = locks.request(claim, false);
    if (obstacle) locks.withdraw(claim);
    else this.take(claim);
    return !obstacle;
  }

  watchLocks(lost: (reason: SqlError) => void): void {
    this.remote?.watch(lost);
  }

  get lockStates(): LockState[] {
    const held = Array.from(this.held, ([resource, mode]) => ({ resource, mode, granted: true }));
    return this.wanted ? [...held, { ...this.wanted, granted: false }] : held;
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
      if (this.state === 'active' && this.rollbacks === rollbacks) return;
      throw new SqlError('57014', 'canceling statement because its transaction has been rolled back or has ended');
    };
  }

  writerOf(filenode: number): Writer {
    if (!this.writers.has(filenode))
      this.writers.set(filenode, new Writer(this.lockOwner, filenode, this.services.writers));
    return this.writers.get(filenode)!;
  }

  restarting(writer: Writer): void {
    if (++this.restarts < RESTARTS_BEFORE_PRIORITY) return;
    if (this.remote) this.remote.goFirst(writer.filenode);
    else writer.peers.starved.add(this.lockOwner);
  }

  statementEnded(): void {
    if (this.restarts === 0) return;
    if (this.restarts >= RESTARTS_BEFORE_PRIORITY) this.remote?.giveWay();
    this.restarts = 0;
    for (const { peers } of this.writers.values()) if (peers.starved.delete(this.lockOwner)) this.lockOwner.release();
  }

  savepoint(): LocalSavepoint {
    return {
      position: this.changes.length,
      progress: this.progressChanges.length,
      claims: this.claims.length,
      remoteClaims: this.remote?.count ?? 0,
      staged: this.stagedNow(),
    };
  }

  rollbackTo(savepoint: Savepoint): void {
    if (this.state !== 'active') return;
    const { position, progress, claims, remoteClaims, staged } = savepoint as LocalSavepoint;
    if (position < this.changes.length) this.changed = undefined;
    this.changes.length = position;
    this.progressChanges.length = progress;
    for (const [filenode, writer] of this.writers) writer.restore(staged.get(filenode) ?? NOTHING_STAGED);
    this.rollbacks++;
    this.unlockFrom(claims);
    this.remote?.keep(remoteClaims);
  }

  /** Never in a cluster, where there is no manager here and a commit must confirm that its locks were kept. */
  get onlyRead(): boolean {
    const drewNothing = this.services.manager?.sequences.uses === this.sequenceUses;
    return (
      this.state === 'active' &&
      this.writers.size + this.changes.length + this.progressChanges.length === 0 &&
      drewNothing
    );
  }

  async commit(): Promise<void> {
    this.guard()();
    this.state = 'committing';
    try {
      const writers = await this.readyWriters();
      if (writers.length + this.changes.length + this.progressChanges.length > 0) await this.publish(writers);
      else await (this.remote?.confirm() ?? this.services.manager?.secureSequences(this.sequenceUses));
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

  private claimOn(resource: Resource, mode: LockMode): Claim {
    if (this.claims.length >= MAX_LOCKS)
      throw new SqlError('54000', `a transaction may hold at most ${MAX_LOCKS} locks, not counting those on rows`);
    return { lockOwner: this.lockOwner, resource, mode };
  }

  private take(claim: Claim): void {
    this.claims.push([claim, this.held.get(claim.resource)]);
    this.held.set(claim.resource, claim.mode);
  }

  private unlockFrom(position: number): void {
    for (const [claim, before] of this.claims.splice(position).reverse()) {
      this.services.locks.withdraw(claim);
      if (before) this.held.set(claim.resource, before);
      else this.held.delete(claim.resource);
    }
    this.lockOwner.wake();
    this.lockOwner.release();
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
    const { manager, remote } = this.services;
    const prepare = (logTablet: (filenode: number) => number): Commit => ({
      catalog: this.changes.length > 0 ? this.changes : undefined,
      progress: this.progressChanges.length > 0 ? this.progressChanges : undefined,
      tables: writers.flatMap((writer) => writer.change(() => logTablet(writer.filenode)) ?? []),
    });
    const proposal = { files: writers.flatMap(({ files }) => files), prepare, applied: () => this.end() };
    const logRows = writers.some(({ staged }) => staged.tablets.length > 0);
    return remote ? remote.commit(proposal) : manager.commit(proposal, { segments: this.hasFiles, logRows });
  }

  private end(): void {
    if (this.state === 'ended') return;
    this.state = 'ended';
    for (const writer of this.writers.values()) writer.leave();
    this.writers.clear();
    this.changes.length = 0;
    if (this.snapshot) this.history.unpin(this.snapshot);
    this.snapshot = undefined;
    this.unlockFrom(0);
    this.remote?.end();
  }
}
