/** The work in the background: flushes, compactions, merges of indexes, checkpoints and the collection of files. */
import { Semaphore } from '../runtime/semaphore.ts';
import { ioError } from '../storage/io-error.ts';
import { checkpointOf, type Checkpoint } from './checkpoint.ts';
import type { CommitLog } from './commit-log.ts';
import type { Compactor } from './compactor.ts';
import type { Flusher } from './flusher.ts';
import type { Garbage } from './garbage.ts';
import type { History } from './history.ts';
import type { IndexMerger } from './index-merger.ts';

const TICK_MS = 500;
const CHECKPOINT_EVERY_MS = 10_000;
/** A bulk load fills the log quickly. */
const CHECKPOINT_EVERY_MS_WHILE_LOADING = 2000;

export interface Upkeep {
  readonly history: History;
  readonly log: Pick<CommitLog, 'trim'>;
  readonly save: (checkpoint: Checkpoint) => Promise<void>;
  readonly flusher: Flusher;
  readonly compactor: Compactor;
  readonly merger: IndexMerger;
  readonly garbage: Garbage;
  readonly report: (error: unknown) => void;
}

export class Maintenance {
  private timer: NodeJS.Timeout | undefined;
  private readonly running = new Map<string, Promise<void>>();
  private readonly saving = new Semaphore(1);
  private saved = { number: 0, at: performance.now() };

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

  /** Saves the state and lets go of the log and the files that it does not need. */
  async checkpoint(): Promise<void> {
    const { history, save, log, garbage } = this.upkeep;
    try {
      await this.saving.run(async () => {
        if (history.number === this.saved.number) return;
        const checkpoint = checkpointOf(history);
        await save(checkpoint);
        await log.trim(checkpoint.flushedThrough + 1);
        this.saved = { number: checkpoint.number, at: performance.now() };
      });
      await garbage.collect();
    } catch (error) {
      throw ioError('write a checkpoint', error);
    }
  }

  private tick(): void {
    const { flusher, merger, garbage } = this.upkeep;
    flusher.flushOld();
    this.once('compact', () => this.compact());
    this.once('merge', () => merger.mergeDue(() => this.timer === undefined));
    this.once('collect', () => garbage.collect());
    const interval = flusher.lastFull > this.saved.at ? CHECKPOINT_EVERY_MS_WHILE_LOADING : CHECKPOINT_EVERY_MS;
    if (performance.now() - this.saved.at >= interval) this.once('checkpoint', () => this.checkpoint());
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
