/** All that only the writer of the commit log does: it orders commits, hands out sequences, and keeps the files in shape. */
import type { MergedFiles } from '../storage/index/merged-files.ts';
import { ioError } from '../storage/io-error.ts';
import { Checkpointer, type CheckpointServices } from './checkpointer.ts';
import { partsOf, type CommitLog } from '../txn/commit-log.ts';
import { Committer, type Additions, type CommitRoute, type Proposal } from '../txn/committer.ts';
import { Compactor } from './compactor.ts';
import { Flusher } from './flusher.ts';
import { Publisher, type PublisherServices } from './iceberg/publisher.ts';
import { IndexMerger } from './index-merger.ts';
import type { Limits } from '../txn/limits.ts';
import { Scheduler } from './scheduler.ts';
import type { Rewriter } from './move-rows.ts';
import { Sequences } from '../txn/sequences.ts';

export interface CommitManagerServices extends CheckpointServices, PublisherServices {
  readonly log: Pick<CommitLog, 'append' | 'trim'>;
  readonly rewriter: Rewriter;
  readonly merged: MergedFiles;
  readonly limits: Limits;
  readonly report: (error: unknown) => void;
}

class LocalRoute implements CommitRoute {
  private readonly sequenceUses: number;

  constructor(
    private readonly manager: CommitManager,
    private readonly report: (error: unknown) => void,
  ) {
    this.sequenceUses = manager.sequences.uses;
  }

  get needsConfirming(): boolean {
    return this.manager.sequences.uses !== this.sequenceUses;
  }

  commit(proposal: Proposal, additions: Additions): Promise<void> {
    return this.manager.commit(proposal, additions);
  }

  /** A client may keep a value that it drew. The use may as well be another transaction's, so this never fails. */
  async confirm(): Promise<void> {
    const { sequences, committer } = this.manager;
    if (this.needsConfirming && sequences.pending.length > 0) await committer.sync().catch(this.report);
  }
}

export class CommitManager {
  readonly sequences: Sequences;
  readonly committer: Committer;
  readonly scheduler: Scheduler;
  readonly checkpointer: Checkpointer;
  readonly flusher: Flusher;
  readonly publisher: Publisher;
  private readonly compactor: Compactor;
  private readonly merger: IndexMerger;

  constructor(private readonly services: CommitManagerServices) {
    const { history, log, rewriter, garbage, limits, report, archive, reserve } = services;
    const append: CommitLog['append'] = async (first, records) => {
      await log.append(first, records);
      if (archive) for (const record of records) archive.add(partsOf(record));
    };
    this.sequences = new Sequences(history);
    this.committer = new Committer({ append }, history, this.sequences, garbage, reserve);
    this.publisher = new Publisher(services, this.committer);
    this.checkpointer = new Checkpointer(services, this.publisher);
    const mover = { history, committer: this.committer, rewriter, reserve };
    this.compactor = new Compactor(mover, limits);
    this.flusher = new Flusher(mover, this.compactor, limits, report);
    this.merger = new IndexMerger(history, this.committer, services.merged, limits);
    this.scheduler = new Scheduler({
      ...services,
      checkpointer: this.checkpointer,
      flusher: this.flusher,
      compactor: this.compactor,
      merger: this.merger,
      publisher: this.publisher,
    });
  }

  /** A transaction's record. If it adds rows, it first waits for room in the zones that take them. */
  async commit(proposal: Proposal, { segments, logRows }: Additions): Promise<void> {
    try {
      if (segments) await this.compactor.admit();
      if (logRows) await this.flusher.admit();
      if (logRows) await this.services.archive?.admit(this.services.limits.logZone);
    } catch (error) {
      this.services.garbage.abandon(proposal.files ?? []);
      throw ioError('make room for the commit', error);
    }
    const committed = await this.committer.propose(proposal);
    for (const change of committed?.tables ?? []) this.flusher.afterCommit(change);
  }

  /** Returns the route of a transaction that begins now. */
  route(): CommitRoute {
    return new LocalRoute(this, this.services.report);
  }

  /** Resolves when the rows committed before the call are in segments, and in their tables' Iceberg snapshots. */
  async checkpoint(): Promise<void> {
    await this.checkpointer.watch(this.flusher.flushNow());
    await this.publisher.publishAll().finally(() => this.checkpointer.checkpoint());
  }

  async vacuum(filenode: number): Promise<void> {
    await this.flusher.flushNow(filenode);
    await this.compactor.vacuum(filenode);
    await this.merger.vacuum(filenode);
    await this.checkpointer.checkpoint();
  }
}
