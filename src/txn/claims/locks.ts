/** Shared and exclusive locks on OIDs and names, granted in order of arrival. */
import type { LockMode } from '../transaction.ts';
import type { Obstacle, LockOwner } from '../waits.ts';

export type Resource = number | string;

export interface LockRequest {
  readonly owner: LockOwner;
  readonly resource: Resource;
  readonly mode: LockMode;
}

interface Lock {
  readonly granted: Set<LockRequest>;
  readonly queued: Set<LockRequest>;
}

function opposing(requests: Iterable<LockRequest>, request: LockRequest): LockOwner[] {
  const owners: LockOwner[] = [];
  for (const other of requests) {
    if (other === request) break;
    if (other.owner !== request.owner && (other.mode === 'exclusive' || request.mode === 'exclusive')) {
      owners.push(other.owner);
    }
  }
  return owners;
}

export class Locks {
  private readonly locks = new Map<Resource, Lock>();

  /** Grants the request, or queues it and says who is in the way. */
  request(request: LockRequest, jumpQueue: boolean): Obstacle | undefined {
    if (!this.locks.has(request.resource)) this.locks.set(request.resource, { granted: new Set(), queued: new Set() });
    const { granted, queued } = this.locks.get(request.resource)!;
    const holders = opposing(granted, request);
    const ahead = jumpQueue ? [] : opposing(queued, request);
    if (holders.length + ahead.length > 0) {
      queued.add(request);
      return { holders, ahead };
    }
    queued.delete(request);
    granted.add(request);
    return undefined;
  }

  /** Takes back a request, whether granted or queued. The caller then wakes those that wait for its owner. */
  withdraw(request: LockRequest): void {
    const lock = this.locks.get(request.resource);
    if (!lock) return;
    lock.granted.delete(request);
    lock.queued.delete(request);
    if (lock.granted.size + lock.queued.size === 0) this.locks.delete(request.resource);
  }
}
