/** The work in the background: flushes, compactions, merges of indexes, checkpoints and the collection of files. */
import type { LogArchive } from '../storage/log/archive.ts';
import type { Reserve } from '../storage/reserve.ts';
import type { Checkpointer } from './checkpointer.ts';
import type { Compactor } from './compactor.ts';
import type { Flusher } from './flusher.ts';
import type { IndexMerger } from './index-merger.ts';

const TICK_MS = 500;
const CHECKPOINT_EVERY_MS = 10_000;
/** A bulk load fills the log quickly. */
const CHECKPOINT_EVERY_MS_WHILE_LOADING = 2000;

export interface Upkeep {
  readonly checkpointer: Checkpointer;
  readonly archive?: LogArchive;
  readonly reserve?: Reserve;
  readonly flusher: Flusher;
  readonly compactor: Compactor;
  readonly merger: IndexMerger;
  readonly report: (error: unknown) => void;
}

export class Scheduler {
  private timer: NodeJS.Timeout | undefined;
  private readonly running = new Map<string, Promise<void>>();

  constructor(private readonly upkeep: Upkeep) {}

  start(): void {
    this.timer = setInterval(() => this.tick(), TICK_MS).unref();
  }

  /** Resolves when nothing is running any more. */
  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    await Promise.all(this.running.values());
    await this.upkeep.flusher.idle();
  }

  private tick(): void {
    const { flusher, merger, checkpointer, archive, reserve } = this.upkeep;
    flusher.flushOld();
    this.once('compact', () => this.compact());
    this.once('merge', () => merger.mergeDue(() => this.timer === undefined));
    this.once('collect', () => checkpointer.collect().finally(() => reserve?.refill()));
    if (archive?.isDue) this.once('archive', () => checkpointer.archive());
    const { savedAt } = checkpointer;
    const interval = flusher.lastFull > savedAt ? CHECKPOINT_EVERY_MS_WHILE_LOADING : CHECKPOINT_EVERY_MS;
    if (performance.now() - savedAt >= interval) this.once('checkpoint', () => checkpointer.checkpoint());
  }

  private async compact(): Promise<void> {
    const { compactor, flusher } = this.upkeep;
    while (await compactor.compactDue(flusher.lastFull, () => this.timer === undefined));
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
