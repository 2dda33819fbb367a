/** Shared and exclusive locks on OIDs and names, granted in order of arrival. */
import type { LockMode } from './transaction.ts';
import type { Obstacle, LockOwner } from './waits.ts';

export type Resource = number | string;

export interface Claim {
  readonly lockOwner: LockOwner;
  readonly resource: Resource;
  readonly mode: LockMode;
}

interface Lock {
  readonly granted: Set<Claim>;
  readonly queued: Set<Claim>;
}

function opposing(claims: Iterable<Claim>, claim: Claim): LockOwner[] {
  const lockOwners: LockOwner[] = [];
  for (const other of claims) {
    if (other === claim) break;
    if (other.lockOwner !== claim.lockOwner && (other.mode === 'exclusive' || claim.mode === 'exclusive')) {
      lockOwners.push(other.lockOwner);
    }
  }
  return lockOwners;
}

export class Locks {
  private readonly locks = new Map<Resource, Lock>();

  /** Grants the claim, or queues it and says who is in the way. */
  request(claim: Claim, jumpQueue: boolean): Obstacle | undefined {
    if (!this.locks.has(claim.resource)) this.locks.set(claim.resource, { granted: new Set(), queued: new Set() });
    const { granted, queued } = this.locks.get(claim.resource)!;
    const holders = opposing(granted, claim);
    const ahead = jumpQueue ? [] : opposing(queued, claim);
    if (holders.length + ahead.length > 0) {
      queued.add(claim);
      return { holders, ahead };
    }
    queued.delete(claim);
    granted.add(claim);
    return undefined;
  }

  /** Takes back a claim, whether granted or queued. The caller then wakes those that wait for its lockOwner. */
  withdraw(claim: Claim): void {
    const lock = this.locks.get(claim.resource);
    if (!lock) return;
    lock.granted.delete(claim);
    lock.queued.delete(claim);
    if (lock.granted.size + lock.queued.size === 0) this.locks.delete(claim.resource);
  }
}
