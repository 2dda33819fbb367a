/**
 * Moves the log zone's rows to pre-shared segments, and holds writers back when that falls behind.
 *
 * The log has made those rows durable already, so files follow volume and not the clock: a table is flushed when it has
 * enough rows, when memory or the log needs the room, or after minutes.
 */
import { allEnded } from '../runtime/promises.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import type { MemoryRows } from '../storage/zones/memory-rows.ts';
import type { TableChange } from '../storage/zones/table-version.ts';
import type { Tablet } from '../storage/zones/tablet.ts';
import type { Limits } from '../txn/limits.ts';
import { SqlError } from '../types/errors.ts';
import type { Compactor } from './compactor.ts';
import { moveRows, type Mover } from './move-rows.ts';

/** A tablet that is not full takes rows for at least this long. */
const LEAST_AGE_MS = 3000;
/** From either size on, sorted rows are quicker to query and are worth a file. */
const ENOUGH_ROWS = 16_384;
const ENOUGH_BYTES = 4 * 2 ** 20;
/** Smaller tablets wait between this and twice as long, so that tables which began together are not flushed together. */
const SLOW_AGE_MS = 6 * 60_000;
/** Flushes start for the largest tablets once the log zone is so full, before writers have to wait. */
const CROWDED = 1 / 2;
const PARALLEL_FLUSHES = 2;
/** A small flush mostly waits for the storage, so many run at once. */
const PARALLEL_SMALL_FLUSHES = 16;
const SMALL_BYTES = 256 * 2 ** 10;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

interface Unflushed {
  readonly filenode: number;
  readonly state: MemoryRows;
}

export class Flusher {
  /** When a tablet last filled up or a transaction brought files, by `performance.now()`: the sign of a bulk load. */
  lastFull = -Infinity;
  private readonly running = new Map<Tablet, Promise<void>>();
  private readonly slots = new Semaphore(PARALLEL_FLUSHES);
  private readonly smallSlots = new Semaphore(PARALLEL_SMALL_FLUSHES);
  private isCancelled = false;

  constructor(
    private readonly mover: Mover,
    private readonly compactor: Pick<Compactor, 'admit'>,
    private readonly limits: Limits,
    private readonly report: (error: unknown) => void,
  ) {}

  /** Starts on the changed table's tablets that are full. */
  afterCommit({ filenode, added }: TableChange): void {
    if (added?.length) this.lastFull = performance.now();
    for (const state of this.mover.history.version(filenode).memory) {
      if (state.bytes < this.limits.tablet || this.running.has(state.tablet)) continue;
      this.lastFull = performance.now();
      this.flush({ filenode, state }).catch(this.report);
    }
  }

  /** Starts on the tablets that are due. That includes those whose flush has failed. */
  flushDue(): void {
    const now = performance.now();
    const waiting: Unflushed[] = [];
    for (const each of this.unflushed()) {
      if (this.running.has(each.state.tablet)) continue;
      if (this.isDue(each, now)) this.flush(each).catch(this.report);
      else waiting.push(each);
    }
    for (const flush of this.flushLargest(waiting)) flush.catch(this.report);
  }

  /** Resolves when the rows committed before the call, to one table or to all, are in segments. */
  async flushNow(filenode?: number): Promise<void> {
    const chosen = this.unflushed().filter((each) => filenode === undefined || each.filenode === filenode);
    // If a stop cuts this short, it is the oldest tablets that decide how much of the log the next start replays.
    chosen.sort((a, b) => a.state.tablet.firstCommit - b.state.tablet.firstCommit);
    await allEnded(chosen.map((each) => this.flush(each)));
  }

  /** Resolves when the log zone has room. Fails if no flush can make any. */
  async admit(): Promise<void> {
    while (this.mover.history.logBytes > this.limits.logZone) {
      const flushes = this.running.size > 0 ? [...this.running.values()] : this.flushLargest(this.unflushed());
      await Promise.any(flushes).catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
    }
  }

  /** Drops the flushes that have not begun, now and later. Their rows stay in the log. */
  cancel(): void {
    this.isCancelled = true;
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.running.values());
  }

  private unflushed(): Unflushed[] {
    const { history } = this.mover;
    return [...history.unflushed].flatMap((filenode) =>
      history.version(filenode).memory.map((state) => ({ filenode, state })),
    );
  }

  private isDue({ filenode, state: { tablet, rows, bytes } }: Unflushed, now: number): boolean {
    const { history } = this.mover;
    const age = now - tablet.createdAt;
    if (age < LEAST_AGE_MS) return false;
    const keptLog = { records: history.number - tablet.firstCommit, bytes: history.appendedBytes - tablet.logPosition };
    return (
      rows >= ENOUGH_ROWS ||
      bytes >= Math.min(ENOUGH_BYTES, this.limits.tablet) ||
      age >= SLOW_AGE_MS * (1 + ((filenode * GOLDEN_RATIO) % 1)) ||
      keptLog.records > this.limits.log.records ||
      keptLog.bytes > this.limits.log.bytes
    );
  }

  /** Flushes as many of the tablets as leave the others under half of the log zone. */
  private flushLargest(tablets: Unflushed[]): Promise<void>[] {
    let excess = tablets.reduce((sum, { state }) => sum + state.bytes, 0) - CROWDED * this.limits.logZone;
    const flushes: Promise<void>[] = [];
    for (const each of excess > 0 ? tablets.sort((a, b) => b.state.bytes - a.state.bytes) : []) {
      if (excess <= 0) break;
      flushes.push(this.flush(each));
      excess -= each.state.bytes;
    }
    return flushes;
  }

  private flush({ filenode, state: { tablet, bytes } }: Unflushed): Promise<void> {
    if (!this.running.has(tablet)) {
      const slots = bytes < SMALL_BYTES ? this.smallSlots : this.slots;
      const move = async (): Promise<void> => {
        if (this.isCancelled) throw new SqlError('57P03', 'the rows were not flushed, since the server is stopping');
        await moveRows(this.mover, filenode, [tablet], 'pre-shared');
      };
      const flush = this.mover.committer
        .seal(filenode, tablet.id)
        .then(() => this.compactor.admit())
        .then(() => slots.run(move))
        .finally(() => this.running.delete(tablet));
      this.running.set(tablet, flush);
    }
    return this.running.get(tablet)!;
  }
}
