/**
 * Makes statements wait for memory before they take it, in order of arrival.
 *
 * A session says how much it expects to need, and starts when that fits beside what the others expect. One that needs
 * more than there is starts when it is alone. A session that is itself waiting, for a lock or for its client, is not
 * waited for: whoever would release that lock may be in this queue.
 */
import type { Interrupt } from './interrupt.ts';
import type { MemoryBudget } from './memory.ts';

/** Nothing tells the queue when a session begins to wait for something else, so it looks this often. */
const LOOK_EVERY_MS = 50;

/**
 * A statement starts again for want of memory at most this often. Once is not enough, since statements that were
 * expected to be small have no place in the queue, and may still be growing beside it.
 */
export const MOST_MEMORY_RESTARTS = 8;

/** These are the steps of a statement that can need much memory. */
export type Purpose = 'message' | 'tree' | 'plan';

interface Waiter {
  readonly ticket: Ticket;
  readonly bytes: number;
  readonly admit: () => void;
}

export class AdmissionQueue {
  private readonly holders = new Set<Ticket>();
  private waiters: Waiter[] = [];
  private timer: NodeJS.Timeout | undefined;

  constructor(readonly memory: MemoryBudget) {}

  get length(): number {
    return this.waiters.length;
  }

  /** `admit` is called when the ticket may take `bytes` more. */
  enqueue(waiter: Waiter): void {
    // A session that holds memory already goes ahead of those that hold none, so that it can finish and give it back.
    const firstNew = this.holders.has(waiter.ticket) ? this.waiters.findIndex(({ ticket }) => ticket.bytes === 0) : -1;
    this.waiters.splice(firstNew < 0 ? this.waiters.length : firstNew, 0, waiter);
    this.advance();
  }

  /** Call this when a ticket has given memory back, or has stopped waiting. */
  update(ticket: Ticket): void {
    this.waiters = this.waiters.filter((waiter) => waiter.ticket !== ticket);
    if (ticket.bytes === 0) this.holders.delete(ticket);
    this.advance();
  }

  private advance(): void {
    while (this.waiters.length > 0 && this.fits(this.waiters[0])) {
      const { ticket, admit } = this.waiters.shift()!;
      this.holders.add(ticket);
      admit();
    }
    clearTimeout(this.timer);
    if (this.waiters.length > 0) this.timer = setTimeout(() => this.advance(), LOOK_EVERY_MS);
  }

  private fits({ ticket, bytes }: Waiter): boolean {
    const working = [...this.holders].filter((holder) => holder !== ticket && holder.isWorking);
    const expected = working.reduce((sum, holder) => sum + holder.bytes, ticket.bytes);
    return working.length === 0 || bytes <= Math.min(this.memory.limit - expected, this.memory.available);
  }
}

/** One session's place in the queue. */
export class Ticket {
  private readonly held = new Map<Purpose, { readonly expected: number; readonly charged: MemoryBudget }>();
  private isQueued = false;

  constructor(
    private readonly queue: AdmissionQueue,
    private readonly isBlocked: () => boolean,
  ) {}

  /** The session expects to need this much. */
  get bytes(): number {
    let bytes = 0;
    for (const { expected } of this.held.values()) bytes += expected;
    return bytes;
  }

  get isWorking(): boolean {
    return !this.isQueued && !this.isBlocked();
  }

  holds(purpose: Purpose): boolean {
    return this.held.has(purpose);
  }

  /**
   * Waits until `expected` bytes fit, and then takes `charged` bytes from the budget. What cannot fit even alone is
   * refused at once. This replaces whatever was held for the same purpose.
   */
  async acquire(purpose: Purpose, expected: number, charged: number, interrupt: Interrupt): Promise<void> {
    const { queue } = this;
    this.release(purpose);
    queue.memory.refuseAbove(charged);
    const holding = { expected: Math.min(expected, queue.memory.limit), charged: queue.memory.share() };
    const admitted = new Promise<void>((resolve) => {
      const admit = (): void => {
        this.isQueued = false;
        this.held.set(purpose, holding);
        resolve();
      };
      this.isQueued = true;
      queue.enqueue({ ticket: this, bytes: holding.expected, admit });
    });
    try {
      await interrupt.race(admitted);
      holding.charged.reserve(charged);
    } catch (error) {
      this.isQueued = false;
      this.held.delete(purpose);
      queue.update(this);
      throw error;
    }
  }

  /** Waits until no other session that has a place is working. */
  acquireAll(interrupt: Interrupt): Promise<void> {
    return this.acquire('plan', Infinity, 0, interrupt);
  }

  /** Without a purpose, this gives back everything. */
  release(purpose?: Purpose): void {
    if (purpose ? !this.held.has(purpose) : this.held.size === 0) return;
    for (const each of purpose ? [purpose] : [...this.held.keys()]) {
      this.held.get(each)!.charged.release();
      this.held.delete(each);
    }
    this.queue.update(this);
  }
}
