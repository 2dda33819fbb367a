import type { AdvisoryLock, AdvisoryLocks } from '../functions/context.ts';
import { advisoryResource } from '../system/advisory-resource.ts';
import type { LockMode, Transaction } from '../txn/transaction.ts';
import { NO_WAIT } from '../txn/waits.ts';
import { SqlError } from '../types/errors.ts';
import type { Execution } from './execution.ts';

const MAX_SESSION_LOCKS = 10_000;

/** The advisory locks that outlast transactions. Each is held by a transaction of its own, which does nothing else. */
export class SessionLocks {
  /** The keys are mode and resource. A lock taken twice must be released twice. */
  private readonly held = new Map<string, { readonly holder: Transaction; count: number }>();
  private waiting: Transaction | undefined;

  /** `begin` gives a transaction that never waits for the connection's others. Only a cluster can lose a lock. */
  constructor(
    private readonly begin: () => Transaction,
    private readonly lost: (reason: SqlError) => void,
  ) {}

  get holders(): Transaction[] {
    return Array.from(this.held.values(), ({ holder }) => holder).concat(this.waiting ?? []);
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

  /** This returns false when the lock was not held. */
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

export function advisoryLocks(execution: Execution): AdvisoryLocks {
  const { owner, interrupt } = execution;
  const take = ({ key, mode }: AdvisoryLock, scope: 'session' | 'transaction', timeout: number): Promise<void> => {
    const resource = advisoryResource(owner.database, key);
    const wait = (holder: Transaction): Promise<void> => holder.lock(resource, mode, interrupt, timeout);
    return scope === 'session' ? owner.locks.lock(resource, mode, wait) : wait(execution.transaction);
  };
  return {
    lock: (lock, scope) => take(lock, scope, owner.settings.current.lockTimeout),
    async tryLock(lock, scope) {
      try {
        await take(lock, scope, NO_WAIT);
        return true;
      } catch (error) {
        if ((error as SqlError).code === '55P03') return false;
        throw error;
      }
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
