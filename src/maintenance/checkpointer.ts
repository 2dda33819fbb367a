/**
 * Saves checkpoints and archives the log, and then lets go of what they have made needless.
 *
 * Invariant: where the log is archived, the archive has every record that the newest checkpoint needs, and no file
 * goes before the archive has the record that removed it. So the storage alone always gives a whole committed state.
 */
import { Semaphore } from '../runtime/semaphore.ts';
import { ioError, isDiskFull } from '../storage/io-error.ts';
import type { LogArchive } from '../storage/log/archive.ts';
import { RESERVE_SHARES, type Reserve } from '../storage/reserve.ts';
import { checkpointOf, type Checkpoint } from '../txn/checkpoint.ts';
import type { CommitLog } from '../txn/commit-log.ts';
import type { Garbage, Holder } from './garbage.ts';
import type { History } from '../txn/history.ts';

export interface CheckpointServices {
  readonly history: History;
  readonly log: Pick<CommitLog, 'trim'>;
  readonly save: (checkpoint: Checkpoint) => Promise<void>;
  readonly garbage: Garbage;
  readonly archive?: LogArchive;
  readonly reserve?: Reserve;
  /** The record of the checkpoint that this process started from, if the archive has all that it needs. */
  readonly startedFrom?: number;
}

export class Checkpointer {
  /** The last checkpoint's record, its `performance.now()`, and the history's `appendedBytes` then. */
  saved = { number: 0, at: performance.now(), appendedBytes: 0 };
  private isFull = false;
  private readonly turn = new Semaphore(1);

  constructor(
    private readonly services: CheckpointServices,
    private readonly holder: Holder,
  ) {
    this.saved.number = services.startedFrom ?? 0;
  }

  async checkpoint(): Promise<void> {
    try {
      await this.turn.run(() => this.save());
      await this.collect();
    } catch (error) {
      throw ioError('write a checkpoint', error);
    }
  }

  async archive(): Promise<void> {
    await this.watch(this.services.archive?.write());
  }

  /** Deletes the files that are no longer needed. */
  collect(): Promise<void> {
    const { garbage, archive } = this.services;
    // Until a new coordinator has saved a checkpoint, the archive may have a gap before its own records.
    return garbage.collect(
      archive && { number: this.saved.number > 0 ? archive.through : 0, isFull: this.isFull },
      this.holder,
    );
  }

  /** Awaits a write to the storage, and notes whether that is full. */
  async watch(write: Promise<void> | undefined): Promise<void> {
    try {
      await write;
    } catch (error) {
      this.isFull ||= isDiskFull(error);
      throw error;
    }
  }

  private async save(): Promise<void> {
    const { history, save, log, archive, reserve } = this.services;
    if (history.number === this.saved.number) return;
    const [checkpoint, { appendedBytes }] = [checkpointOf(history), history];
    const needed = checkpoint.flushedThrough + 1;
    // A new coordinator has not seen the earlier records go by, so it waits until their rows are flushed.
    if (archive && needed < archive.start) return;
    await this.archive();
    await this.watch(reserve?.spend(RESERVE_SHARES.upkeep, () => save(checkpoint)) ?? save(checkpoint));
    this.isFull = false;
    await log.trim(needed);
    await archive?.trim(needed);
    this.saved = { number: checkpoint.number, at: performance.now(), appendedBytes };
  }
}
