/** Transactions that wait for one another, and the deadlocks among them. */
import type { Interrupt } from '../runtime/interrupt.ts';
import { SqlError } from '../types/errors.ts';

/** The `lockTimeout` that fails at once. */
export const NO_WAIT = -1;

export interface WaitOptions {
  readonly interrupt: Interrupt;
  /** It is in milliseconds, and 0 waits for ever. */
  readonly lockTimeout: number;
}

export interface Obstacle {
  /** They hold what is wanted. */
  readonly holders: readonly LockOwner[];
  /** They only asked first. Where keeping to that order would deadlock, the waiter goes ahead. */
  readonly ahead?: readonly LockOwner[];
  /** An obstacle that took time to find says whether it may have gone meanwhile. */
  readonly isOutdated?: () => boolean;
}

interface Wait extends Obstacle {
  readonly end: (jumpQueue: boolean) => void;
}

/** A transaction, or all those of one connection, as others see it. */
export class LockOwner {
  /** Counts the times that it has let go of something. */
  releases = 0;
  private wait: Wait | undefined;
  private remoteRequests = 0;
  /** They are in order of arrival. */
  private readonly waiters = new Set<LockOwner>();

  get isWaiting(): boolean {
    return this.wait !== undefined || this.remoteRequests > 0;
  }

  /** In a cluster the waiting is done on another node, for as long as a request is unanswered. */
  awaitRemote<Result>(request: Promise<Result>): Promise<Result> {
    this.remoteRequests++;
    return request.finally(() => this.remoteRequests--);
  }

  /** Has those that wait for it look again. */
  release(): void {
    this.releases++;
    for (const waiter of this.waiters) waiter.wait?.end(false);
  }

  /** Ends its own wait early. */
  wake(): void {
    this.wait?.end(false);
  }

  /**
   * Calls `attempt` until it meets no obstacle, waiting in between for one of those in the way to release something.
   * `attempt` is told when it may ignore those that are only ahead.
   */
  async until(
    attempt: (jumpQueue: boolean) => Obstacle | undefined | Promise<Obstacle | undefined>,
    { interrupt, lockTimeout }: WaitOptions,
  ): Promise<void> {
    const deadline = lockTimeout > 0 ? performance.now() + lockTimeout : undefined;
    let jumpQueue = false;
    for (;;) {
      const found = attempt(jumpQueue);
      // Awaiting what is known already would let a release slip by before the wait begins.
      const obstacle = found instanceof Promise ? await found : found;
      if (!obstacle) return;
      interrupt.check();
      if (obstacle.isOutdated?.()) continue;
      if (lockTimeout === NO_WAIT) throw new SqlError('55P03', 'could not obtain lock');
      if (await this.waitOnce(obstacle, interrupt.signal, deadline)) jumpQueue = true;
    }
  }

  private waitOnce(obstacle: Obstacle, signal: AbortSignal, deadline: number | undefined): Promise<boolean> {
    const others = [...obstacle.holders, ...(obstacle.ahead ?? [])];
    return new Promise((resolve, reject) => {
      const stop = (): void => {
        this.wait = undefined;
        for (const other of others) other.waiters.delete(this);
        clearTimeout(timer);
        signal.removeEventListener('abort', cancel);
      };
      const fail = (error: unknown): void => {
        stop();
        reject(error);
      };
      const cancel = (): void => fail(signal.reason);
      const timeOut = (): void => fail(new SqlError('55P03', 'canceling statement due to lock timeout'));
      const timer = deadline === undefined ? undefined : setTimeout(timeOut, deadline - performance.now());
      signal.addEventListener('abort', cancel);
      for (const other of others) other.waiters.add(this);
      const end = (jumpQueue: boolean): void => {
        stop();
        resolve(jumpQueue);
      };
      this.wait = { ...obstacle, end };
      if (this.reachesItself(false)) return fail(deadlock());
      for (let queued; (queued = this.queuedInCycle());) queued.wait!.end(true);
    });
  }

  /** Says whether a chain of waits leads back here. `via` is filled with the owner from which each was reached. */
  private reachesItself(throughQueues: boolean, via = new Map<LockOwner, LockOwner>()): boolean {
    const reached: LockOwner[] = [this];
    for (const owner of reached) {
      const { holders = [], ahead = [] } = owner.wait ?? {};
      for (const next of throughQueues ? [...holders, ...ahead] : holders) {
        if (via.has(next)) continue;
        via.set(next, owner);
        if (next === this) return true;
        reached.push(next);
      }
    }
    return false;
  }

  /** A owner that is only queued behind the next one in a cycle of waits through this one. */
  private queuedInCycle(): LockOwner | undefined {
    const via = new Map<LockOwner, LockOwner>();
    if (!this.reachesItself(true, via)) return undefined;
    for (const [next, waiter] of walkBack(via, this)) if (!waiter.wait!.holders.includes(next)) return waiter;
    return undefined;
  }
}

function* walkBack(
  via: ReadonlyMap<LockOwner, LockOwner>,
  start: LockOwner,
): Generator<[next: LockOwner, waiter: LockOwner]> {
  let next = start;
  do {
    const waiter = via.get(next)!;
    yield [next, waiter];
    next = waiter;
  } while (next !== start);
}

function deadlock(): SqlError {
  return new SqlError('40P01', 'deadlock detected', {
    detail: 'This transaction and another each wait, directly or through others, for a lock that the other holds.',
  });
}
