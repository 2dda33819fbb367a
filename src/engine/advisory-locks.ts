import type { AdvisoryLock, AdvisoryLocks } from '../functions/context.ts';
import type { LockMode, Transaction } from '../txn/transaction.ts';
import { SqlError } from '../types/errors.ts';
import type { Execution } from './execution.ts';

const MAX_SESSION_LOCKS = 10_000;

/** Captures the key's one or two numbers. */
export const ADVISORY_RESOURCE = /^advisory \d+ (\S+)(?: (\S+))?$/;

function advisoryResource(database: number, key: AdvisoryLock['key']): string {
  return `advisory ${database} ${key.join(' ')}`;
}

/** The advisory locks that outlast transactions. Each is held by a transaction of its own, which does nothing else. */
export class SessionLocks {
  /** By mode and resource. A lock taken twice must be released twice. */
  private readonly held = new Map<string, { readonly holder: Transaction; count: number }>();
  private waiting: Transaction | undefined;

  /** `begin` gives a transaction that never waits for the connection's others. */
  constructor(private readonly begin: () => Transaction) {}

  get holders(): Transaction[] {
    return Array.from(this.held.values(), ({ holder }) => holder).concat(this.waiting ?? []);
  }

  tryLock(resource: string, mode: LockMode): boolean {
    const holder = this.holderFor(resource, mode);
    const isTaken = holder.tryLock(resource, mode);
    if (isTaken) this.count(resource, mode, holder);
    return isTaken;
  }

  /** Trying first also refuses the lock in a cluster, which could lose it without the connection ever knowing. */
  async lock(resource: string, mode: LockMode, wait: (holder: Transaction) => Promise<void>): Promise<void> {
    if (this.tryLock(resource, mode)) return;
    const holder = (this.waiting = this.holderFor(resource, mode));
    await wait(holder).finally(() => (this.waiting = undefined));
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

export function advisoryLocks(execution: Execution): AdvisoryLocks {
  const { owner, session, interrupt } = execution;
  return {
    tryLock: ({ key, mode }, scope) =>
      (scope === 'session' ? owner.locks : execution.transaction).tryLock(advisoryResource(owner.database, key), mode),
    lock({ key, mode }, scope) {
      const resource = advisoryResource(owner.database, key);
      const wait = (holder: Transaction): Promise<void> =>
        holder.lock(resource, mode, interrupt, owner.settings.current.lockTimeout);
      session.defer(() => (scope === 'session' ? owner.locks.lock(resource, mode, wait) : wait(execution.transaction)));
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
