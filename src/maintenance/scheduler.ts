/** The work in the background: flushes, compactions, merges of indexes, checkpoints and the collection of files. */
import type { LogArchive } from '../storage/log/archive.ts';
import type { Reserve } from '../storage/reserve.ts';
import type { History } from '../txn/history.ts';
import type { Checkpointer } from './checkpointer.ts';
import type { Compactor } from './compactor.ts';
import { DueTables } from './due-tables.ts';
import type { Flusher } from './flusher.ts';
import type { Publisher } from './iceberg/publisher.ts';
import type { IndexMerger } from './index-merger.ts';

const TICK_MS = 500;
/** A checkpoint only shortens the replay at the next start, and lets the log be trimmed. */
const CHECKPOINT_EVERY_MS = 60_000;
/** A bulk load fills the log quickly. */
const CHECKPOINT_EVERY_MS_WHILE_LOADING = 2000;
const CHECKPOINT_EVERY_BYTES = 64 * 2 ** 20;

export interface Upkeep {
  readonly history: History;
  readonly checkpointer: Checkpointer;
  readonly archive?: LogArchive;
  readonly reserve?: Reserve;
  readonly flusher: Flusher;
  readonly compactor: Compactor;
  readonly merger: IndexMerger;
  readonly publisher: Publisher;
  readonly report: (error: unknown) => void;
}

export class Scheduler {
  private timer: NodeJS.Timeout | undefined;
  private readonly running = new Map<string, Promise<void>>();

  constructor(private readonly upkeep: Upkeep) {}

  start(): void {
    const { history } = this.upkeep;
    const due = { compaction: new DueTables(history), indexes: new DueTables(history) };
    history.onSegmentsChanged = (filenode) => {
      due.compaction.changed(filenode);
      due.indexes.changed(filenode);
    };
    this.timer = setInterval(() => this.tick(due), TICK_MS).unref();
  }

  /** Resolves when nothing is running any more. */
  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    this.upkeep.history.onSegmentsChanged = undefined;
    await Promise.all(this.running.values());
    await this.upkeep.flusher.idle();
  }

  private tick(due: Record<'compaction' | 'indexes', DueTables>): void {
    const { flusher, merger, publisher, checkpointer, archive, reserve } = this.upkeep;
    flusher.flushDue();
    this.once('compact', () => this.compact(due.compaction));
    this.once('merge', () => merger.mergeDue(due.indexes, () => this.timer === undefined));
    this.once('publish', () => publisher.publishDue(() => this.timer === undefined));
    this.once('collect', () => checkpointer.collect().finally(() => reserve?.refill()));
    if (archive?.isDue) this.once('archive', () => checkpointer.archive());
    if (reserve?.ranOut) this.once('reclaim', () => this.reclaim(reserve));
    else if (this.isCheckpointDue()) this.once('checkpoint', () => checkpointer.checkpoint());
  }

  private isCheckpointDue(): boolean {
    const { history, flusher, checkpointer } = this.upkeep;
    const { at, appendedBytes } = checkpointer.saved;
    const isLoading = flusher.lastFull > at || history.appendedBytes - appendedBytes > CHECKPOINT_EVERY_BYTES;
    return performance.now() - at >= (isLoading ? CHECKPOINT_EVERY_MS_WHILE_LOADING : CHECKPOINT_EVERY_MS);
  }

  /** On a full disk the log is trimmed as soon as may be, since it can hold the rows of a table that was just dropped. */
  private async reclaim(reserve: Reserve): Promise<void> {
    const { flusher, checkpointer } = this.upkeep;
    reserve.ranOut = false;
    await flusher.flushNow().finally(() => checkpointer.checkpoint());
  }

  private async compact(due: DueTables): Promise<void> {
    const { compactor, flusher } = this.upkeep;
    while (await compactor.compactDue(due, flusher.lastFull, () => this.timer === undefined));
  }

  /** Starts a job unless it is still running from an earlier tick. */
  private once(name: string, job: () => Promise<void>): void {
    if (this.running.has(name)) return;
    const ended = job().catch(this.upkeep.report);
    this.running.set(
      name,
      ended.finally(() => this.running.delete(name)),
    );
  }
}
