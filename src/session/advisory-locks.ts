import type { AdvisoryLocks } from '../functions/context.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import { advisoryResource } from '../system/advisory-resource.ts';
import type { LockMode, Transaction } from '../txn/transaction.ts';
import { NO_WAIT } from '../txn/waits.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { Execution } from './execution.ts';

const MAX_SESSION_LOCKS = 10_000;

/** The advisory locks that outlast transactions. Each is held by a transaction of its own, which does nothing else. */
export class SessionLocks {
  /** By mode and resource. A lock taken twice must be released twice. */
  private readonly held = new Map<string, { readonly holder: Transaction; count: number }>();
  private waiting: Transaction | undefined;

  /** `begin` gives a transaction that never waits for the connection's others. Only a cluster can lose a lock. */
  constructor(
    readonly begin: () => Transaction,
    private readonly lost: (reason: SqlError) => void,
  ) {}

  get holders(): Transaction[] {
    return Array.from(this.held.values(), ({ holder }) => holder).concat(this.waiting ?? []);
  }

  tryLock(resource: string, mode: LockMode): boolean {
    const holder = this.holderFor(resource, mode);
    const isTaken = holder.tryLock(resource, mode);
    if (isTaken) this.count(resource, mode, holder);
    return isTaken;
  }

  async lock(resource: string, mode: LockMode, wait: (holder: Transaction) => Promise<void>): Promise<void> {
    const holder = this.holderFor(resource, mode);
    if (holder.lockStates.length === 0) {
      try {
        await wait((this.waiting = holder));
      } catch (error) {
        holder.rollback();
        throw error;
      } finally {
        this.waiting = undefined;
      }
      holder.watchLocks(this.lost);
    }
    this.count(resource, mode, holder);
  }

  /** False when the lock was not held. */
  unlock(resource: string, mode: LockMode): boolean {
    const entry = this.held.get(`${mode} ${resource}`);
    if (entry && --entry.count === 0) {
      entry.holder.rollback();
      this.held.delete(`${mode} ${resource}`);
    }
    return entry !== undefined;
  }

  unlockAll(): void {
    for (const holder of this.holders) holder.rollback();
    this.held.clear();
  }

  private holderFor(resource: string, mode: LockMode): Transaction {
    const entry = this.held.get(`${mode} ${resource}`);
    if (!entry && this.held.size >= MAX_SESSION_LOCKS)
      throw new SqlError('54000', `a connection may hold at most ${MAX_SESSION_LOCKS} session-level advisory locks`);
    return entry?.holder ?? this.begin();
  }

  private count(resource: string, mode: LockMode, holder: Transaction): void {
    const key = `${mode} ${resource}`;
    this.held.set(key, { holder, count: (this.held.get(key)?.count ?? 0) + 1 });
  }
}

/**
 * A cluster cannot answer a try at once. So the locks that a batch may try are taken beforehand by a transaction of
 * their own, which keeps others off until the connection has taken those that it did try.
 */
export class TriedLocks {
  /** Whether each was free, by mode and resource. */
  private readonly outcomes = new Map<string, boolean>();

  constructor(private readonly holder: Transaction) {}

  async attempt(resource: string, mode: LockMode, interrupt: Interrupt): Promise<void> {
    try {
      await this.holder.lock(resource, mode, interrupt, NO_WAIT);
      this.outcomes.set(`${mode} ${resource}`, true);
    } catch (error) {
      if ((error as SqlError).code !== '55P03') throw error;
      this.outcomes.set(`${mode} ${resource}`, false);
    }
  }

  outcome(resource: string, mode: LockMode): boolean | undefined {
    return this.outcomes.get(`${mode} ${resource}`);
  }

  release(): void {
    this.holder.rollback();
  }
}

export function advisoryLocks(execution: Execution): AdvisoryLocks {
  const { owner, session, interrupt } = execution;
  const lock: AdvisoryLocks['lock'] = ({ key, mode }, scope) => {
    const resource = advisoryResource(owner.database, key);
    const wait = (holder: Transaction): Promise<void> =>
      holder.lock(resource, mode, interrupt, owner.settings.current.lockTimeout);
    session.defer(() => (scope === 'session' ? owner.locks.lock(resource, mode, wait) : wait(execution.transaction)));
  };
  return {
    lock,
    async tryAhead(locks) {
      const tried = (execution.triedLocks ??= new TriedLocks(owner.locks.begin()));
      for (const { key, mode } of locks) await tried.attempt(advisoryResource(owner.database, key), mode, interrupt);
    },
    tryLock({ key, mode }, scope) {
      const resource = advisoryResource(owner.database, key);
      if (!execution.cluster)
        return (scope === 'session' ? owner.locks : execution.transaction).tryLock(resource, mode);
      const isFree = execution.triedLocks?.outcome(resource, mode);
      if (isFree === undefined)
        throw unsupported('in a cluster, trying a lock in a join condition or on a volatile key');
      if (isFree) lock({ key, mode }, scope);
      return isFree;
    },
    unlock({ key, mode }) {
      if (owner.locks.unlock(advisoryResource(owner.database, key), mode)) return true;
      const message = `you don't own a lock of type ${mode === 'shared' ? 'ShareLock' : 'ExclusiveLock'}`;
      owner.notice({ severity: 'WARNING', code: '01000', message });
      return false;
    },
    unlockAll: () => owner.locks.unlockAll(),
  };
}
