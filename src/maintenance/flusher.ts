/** Moves the log zone's rows to pre-shared segments, and holds writers back when that falls behind. */
import { allEnded } from '../runtime/promises.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import type { MemoryRows } from '../storage/zones/memory-rows.ts';
import { inMemory, type TableChange } from '../storage/zones/table-version.ts';
import type { Tablet } from '../storage/zones/tablet.ts';
import type { Compactor } from './compactor.ts';
import type { Limits } from '../txn/limits.ts';
import { moveRows, type Mover } from './move-rows.ts';

const FLUSH_AFTER_MS = 3000;
const PARALLEL_FLUSHES = 2;

export class Flusher {
  /** When a tablet last filled up or a transaction brought files, by `performance.now()`: the sign of a bulk load. */
  lastFull = -Infinity;
  private readonly running = new Map<Tablet, Promise<void>>();
  private readonly slots = new Semaphore(PARALLEL_FLUSHES);

  constructor(
    private readonly mover: Mover,
    private readonly compactor: Pick<Compactor, 'admit'>,
    private readonly limits: Limits,
    private readonly report: (error: unknown) => void,
  ) {}

  /** Starts on the changed table's tablets that are full. */
  afterCommit({ filenode, added }: TableChange): void {
    if (added?.length) this.lastFull = performance.now();
    for (const { tablet, bytes } of inMemory(this.mover.history.version(filenode).tablets)) {
      if (bytes < this.limits.tablet || this.running.has(tablet)) continue;
      this.lastFull = performance.now();
      this.flush(filenode, tablet).catch(this.report);
    }
  }

  /** Starts on the tablets that have waited long enough. That includes those whose flush has failed. */
  flushOld(): void {
    const due = performance.now() - FLUSH_AFTER_MS;
    const flushes = this.flushWhere(({ tablet }) => tablet.createdAt <= due && !this.running.has(tablet));
    for (const flush of flushes) flush.catch(this.report);
  }

  /** Resolves when the rows committed before the call, to one table or to all, are in segments. */
  async flushNow(filenode?: number): Promise<void> {
    await allEnded(this.flushWhere((_, other) => filenode === undefined || other === filenode));
  }

  /** Resolves when the log zone has room. Fails if no flush can make any. */
  async admit(): Promise<void> {
    while (this.mover.history.logBytes > this.limits.logZone) {
      const flushes = this.running.size > 0 ? [...this.running.values()] : this.flushWhere(() => true);
      await Promise.any(flushes).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
    }
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.running.values());
  }

  private flushWhere(wanted: (state: MemoryRows, filenode: number) => boolean): Promise<void>[] {
    return [...this.mover.history.tables].flatMap(([filenode, { tablets }]) =>
      inMemory(tablets).flatMap((state) => (wanted(state, filenode) ? [this.flush(filenode, state.tablet)] : [])),
    );
  }

  private flush(filenode: number, tablet: Tablet): Promise<void> {
    if (!this.running.has(tablet)) {
      const flush = this.mover.committer
        .seal(filenode, tablet.id)
        .then(() => this.compactor.admit())
        .then(() => this.slots.run(() => moveRows(this.mover, filenode, [tablet], 'pre-shared')))
        .finally(() => this.running.delete(tablet));
      this.running.set(tablet, flush);
    }
    return this.running.get(tablet)!;
  }
}
