/** A connection's transaction: whether there is one, its savepoints, and all that ends or is undone with it. */
import type { Catalog } from '../catalog/catalog.ts';
import type { StatementContext } from '../statements/context.ts';
import { DeferredChecks, NOTHING_DEFERRED, type DeferredState } from '../statements/foreign-keys/deferred.ts';
import type { SettingsState } from '../statements/settings/settings.ts';
import { OUTCOME_UNKNOWN } from '../storage/log/log-files.ts';
import type { LockState, Savepoint, Transaction } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import { Execution } from './execution.ts';
import type { Session } from './session.ts';

type CommitHook = (context: StatementContext) => Promise<boolean>;

interface NamedSavepoint {
  readonly name: string;
  readonly savepoint: Savepoint;
  readonly settings: SettingsState;
  readonly portalMark: number;
  readonly hooks: readonly CommitHook[];
  readonly deferred: DeferredState;
}

export class TransactionBlock {
  /** `implicit` is several statements that share a transaction without BEGIN. */
  state: 'none' | 'implicit' | 'explicit' | 'failed' = 'none';
  startedAt: bigint | undefined;
  queried = false;
  readonly deferredChecks = new DeferredChecks();
  private current: Transaction | undefined;
  private savepoints: NamedSavepoint[] = [];
  private hooks: readonly CommitHook[] = [];
  private committedHooks = this.hooks;

  constructor(private readonly session: Session) {}

  get nested(): boolean {
    return this.savepoints.length > 0;
  }

  get transaction(): Transaction {
    return (this.current ??= this.session.resources.store.begin(this.session.lockOwner));
  }

  get lockStates(): readonly LockState[] {
    return this.current?.lockStates ?? [];
  }

  get catalog(): Catalog {
    return (this.current ?? this.session.resources.store).catalog;
  }

  /** The transaction, whose isolation level is settled from here on. */
  forQuery(): Transaction {
    if (!this.queried) {
      const isRepeatable = this.session.settings.value('transaction_isolation') === 'repeatable read';
      this.transaction.isolation = isRepeatable ? 'repeatable read' : 'read committed';
      this.queried = true;
    }
    return this.transaction;
  }

  beforeCommit(hook: CommitHook): void {
    this.hooks = [...this.hooks, hook];
  }

  /** Commits if there is nothing to make durable or to wait for, and says whether it did. */
  commitAtOnce(): boolean {
    const { session, hooks, current } = this;
    if (session.portals.size > 0 || hooks.length > 0 || !this.deferredChecks.isEmpty || current?.onlyRead === false)
      return false;
    session.checkAlive();
    this.end(true);
    return true;
  }

  async commit(): Promise<void> {
    let committed = false;
    try {
      if (this.session.portals.size > 0) await this.session.portals.beforeCommit();
      if (!this.deferredChecks.isEmpty) await this.atCommit((context) => this.deferredChecks.run(context, true));
      if (this.hooks.length > 0 && this.current) await this.runHooks();
      this.session.checkAlive();
      if (this.current) await this.current.commit();
      committed = true;
    } catch (error) {
      // The record may yet appear, and an error alone would be taken for a rollback.
      if (this.session.resources.cluster && (error as SqlError).code === OUTCOME_UNKNOWN)
        this.session.terminate(error as SqlError);
      throw error;
    } finally {
      this.end(committed);
    }
  }

  private atCommit<Result>(work: (context: StatementContext) => Promise<Result>): Promise<Result> {
    const execution = new Execution(this.session);
    return this.session.watch(execution.interrupt, () => work(execution)).finally(() => execution.release());
  }

  private async runHooks(): Promise<void> {
    const kept: CommitHook[] = [];
    for (const hook of this.hooks) if (await this.atCommit(hook)) kept.push(hook);
    this.hooks = kept;
  }

  rollback(): void {
    this.end(false);
  }

  private end(committed: boolean): void {
    this.session.portals.afterTransaction(committed);
    this.current?.rollback();
    this.session.settings.endTransaction(committed);
    this.hooks = this.committedHooks = committed ? this.hooks : this.committedHooks;
    this.state = 'none';
    this.current = this.startedAt = undefined;
    this.queried = false;
    this.savepoints = [];
    this.deferredChecks.state = NOTHING_DEFERRED;
  }

  /** After an error. What cannot be saved is undone now, so that its locks do not wait for the client's ROLLBACK. */
  fail(): void {
    const { state, startedAt } = this;
    if (this.nested) this.restore(this.savepoints.length - 1);
    else this.rollback();
    if (state === 'explicit' || state === 'failed') [this.state, this.startedAt] = ['failed', startedAt];
  }

  savepoint(name: string): void {
    const { settings, portals } = this.session;
    const savepoint = this.transaction.savepoint();
    this.savepoints.push({
      name,
      savepoint,
      settings: settings.state,
      portalMark: portals.mark,
      hooks: this.hooks,
      deferred: this.deferredChecks.state,
    });
  }

  /** Sets a savepoint that SQL cannot name, and returns a function that ends it. */
  subtransaction(): (keep: boolean) => void {
    const index = this.savepoints.length;
    this.savepoint('');
    return (keep) => {
      // The session may have been ended in the meantime.
      if (this.savepoints.length <= index) return;
      if (!keep) this.restore(index);
      this.savepoints.length = index;
    };
  }

  release(name: string): void {
    const index = this.indexOf(name);
    // READ ONLY lasts only as long as the savepoint that it was set in.
    const { settings } = this.session;
    settings.state = { ...settings.state, modes: this.savepoints[index].settings.modes };
    this.savepoints.length = index;
  }

  rollbackTo(name: string): void {
    this.restore(this.indexOf(name));
    this.state = 'explicit';
  }

  private restore(index: number): void {
    const { savepoint, settings, portalMark, hooks, deferred } = this.savepoints[index];
    this.savepoints.length = index + 1;
    this.session.portals.closeSince(portalMark);
    this.transaction.rollbackTo(savepoint);
    this.session.settings.state = settings;
    this.hooks = hooks;
    this.deferredChecks.state = deferred;
  }

  private indexOf(name: string): number {
    const index = this.savepoints.findLastIndex((savepoint) => savepoint.name === name);
    if (index < 0) throw new SqlError('3B001', `savepoint "${name}" does not exist`);
    return index;
  }
}
