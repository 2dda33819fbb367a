/**
 * Puts changes in order. All that is proposed while one append is under way goes into the next, and shares its fsync.
 *
 * Say that the history ends at record 10, and that transactions A, B and C commit at about the same time:
 *
 *   1. A proposes first. Its `prepare` turns its staged rows and deletes into record 11, and the append begins.
 *   2. B and C propose during that fsync, and wait in the queue.
 *   3. The append succeeds. Record 11 is applied, so A's rows are visible, and in the same tick A gives up its claims.
 *   4. B and C are prepared against that state, as records 12 and 13, and share one frame and one fsync.
 *   5. Had that append failed, both would have been rolled back, and the next record would again be number 12.
 *
 * Invariant: a group is prepared only when the one before it has been applied or has failed, and it is applied only
 * when durable.
 */
import { isDiskFull } from '../storage/io-error.ts';
import { OUTCOME_UNKNOWN } from '../storage/log/log-files.ts';
import { RESERVE_SHARES, type Reserve } from '../storage/reserve.ts';
import type { StoredFiles, StoredTablet } from '../storage/zones/stored-tablet.ts';
import type { SqlError } from '../types/errors.ts';
import type { CommitLog } from './commit-log.ts';
import { encodeCommit, type Commit } from './commit.ts';
import type { FileDisposal } from './file-disposal.ts';
import type { History } from './history.ts';
import type { Sequences } from './sequences.ts';

export interface Proposal<Files extends StoredFiles = StoredTablet> {
  /** It shares its group with no other. */
  readonly alone?: boolean;
  /** The filenode of the table whose rows it moves. It shares its group only with moves of other tables. */
  readonly moves?: number;
  /** Files written for it, which are removed if it comes to nothing. */
  readonly files?: readonly Files[];
  /**
   * The record, given the state now; undefined if there is no longer a point in one. `logTablet` names the log zone's
   * tablet that takes a table's appends.
   */
  prepare(logTablet: (filenode: number) => number): Commit | undefined;
  /** It is called in the same tick as the record becomes visible. */
  applied?(): void;
}

/** The zones in which a record needs room. */
export interface Additions {
  readonly segments: boolean;
  readonly logRows: boolean;
}

/** Takes one transaction to its end: on a single node to the committer, and in a cluster to the coordinator. */
export interface CommitRoute {
  /** The proposal may be prepared more than once. */
  commit(proposal: Proposal, additions: Additions): Promise<void>;
  /** Commits a transaction that has changed nothing. Fails with 40001 if its claims have been lost. */
  confirm(): Promise<void>;
  /** It is false when `confirm` would do nothing. */
  readonly needsConfirming: boolean;
}

interface Queued {
  readonly proposal: Proposal<StoredFiles>;
  readonly alone: boolean;
  readonly resolve: (commit: Commit | undefined) => void;
  readonly reject: (error: unknown) => void;
}

export class Committer {
  private queue: Queued[] = [];
  private draining = false;
  private refusal: Error | undefined;
  private underWay: Promise<void> = Promise.resolve();
  /** The log zone's tablet that takes each table's appends, by filenode. */
  private readonly openTablets = new Map<number, number>();

  constructor(
    private readonly log: Pick<CommitLog, 'append'>,
    private readonly history: History,
    private readonly sequences: Sequences,
    private readonly garbage: FileDisposal,
    private readonly reserve?: Reserve,
  ) {}

  /** Resolves with the record, if one was made. */
  propose(proposal: Proposal<StoredFiles>): Promise<Commit | undefined> {
    return new Promise((resolve, reject) => {
      this.queue.push({ proposal, alone: !!proposal.alone, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  /** Writes a record with no change of its own. It carries the sequences' reservations, as any record does. */
  async sync(): Promise<void> {
    await this.propose({ prepare: () => ({}) });
  }

  /** Resolves when the group under way has been applied or has failed. */
  settled(): Promise<void> {
    return this.underWay;
  }

  /** Fails every proposal that is not under way, without preparing it. */
  stop(reason: Error): void {
    this.refusal = reason;
  }

  /** Sends later appends to a new tablet. Resolves when this one has all its rows. */
  seal(filenode: number, tablet: number): Promise<void> {
    if (this.openTablets.get(filenode) === tablet) this.openTablets.delete(filenode);
    return this.underWay;
  }

  private readonly openTablet = (filenode: number): number => {
    if (!this.openTablets.has(filenode)) this.openTablets.set(filenode, this.history.allocateTablets(filenode, 1));
    return this.openTablets.get(filenode)!;
  };

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.queue.length > 0) {
      this.underWay = this.commit(this.nextGroup());
      await this.underWay;
    }
    this.draining = false;
  }

  /** A record that names rows by TSN must not be prepared beside one that moves them. */
  private nextGroup(): Queued[] {
    const { queue } = this;
    if (queue[0].alone) return queue.splice(0, 1);
    const isMove = queue[0].proposal.moves !== undefined;
    const moved = new Set<number | undefined>();
    const end = queue.findIndex(({ alone, proposal: { moves } }) => {
      if (alone || (moves !== undefined) !== isMove) return true;
      return isMove && moved.size === moved.add(moves).size;
    });
    return queue.splice(0, end < 0 ? Infinity : end);
  }

  /** Rejects only if a durable record cannot be applied. That ends the process, and recovery starts afresh. */
  private async commit(group: readonly Queued[]): Promise<void> {
    let commits: (Commit | undefined)[] = [];
    try {
      if (this.refusal) throw this.refusal;
      commits = group.map(({ proposal }) => proposal.prepare(this.openTablet));
      await this.append(commits);
    } catch (error) {
      // Those that may use the reserve must not fail with the others of their group.
      const retried = group.filter((_, at) => group.length > 1 && isDiskFull(error) && this.shareOf(commits[at]) > 0);
      this.queue.unshift(...retried.map((queued) => ({ ...queued, alone: true })));
      for (const { proposal, reject } of group.filter((queued) => !retried.includes(queued))) {
        // The next start sees whether the record is there, and removes the files if it is not.
        if ((error as SqlError).code !== OUTCOME_UNKNOWN) this.garbage.abandon(proposal.files ?? []);
        reject(error);
      }
      return;
    }
    group.forEach(({ proposal, resolve }, at) => {
      const commit = commits[at];
      if (commit) {
        const isMove = !!commit.tables?.some(({ removed, added, merged }) => merged || (removed && added?.length));
        this.garbage.retire(this.history.apply(commit), isMove ? 'replaced' : 'discarded');
        if (commit.moves) this.garbage.retireObjects([commit.moves.key]);
        proposal.applied?.();
      } else {
        this.garbage.abandon(proposal.files ?? []);
      }
      resolve(commit);
    });
  }

  /** The share of the reserve that a record may use on a full disk, by how surely it frees room. */
  private shareOf(commit: Commit | undefined): number {
    const { catalog = [], tables = [] } = commit ?? {};
    const dropsRows = catalog.some((change) => {
      if ('drop' in change) return true;
      const old = this.history.catalog.getAs('table', change.put.oid);
      return old && change.put.kind === 'table' && change.put.filenode !== old.filenode;
    });
    if (dropsRows) return RESERVE_SHARES.drop;
    const removesRows = tables.some(({ removed, deleted }) => removed?.length || deleted?.length);
    return removesRows && !tables.some(({ appended }) => appended) ? RESERVE_SHARES.upkeep : RESERVE_SHARES.none;
  }

  /** Adds what lives outside transactions to the first of `commits`. */
  private async append(commits: (Commit | undefined)[]): Promise<void> {
    const first = commits.findIndex((commit) => commit);
    if (first < 0) return;
    const sequences = this.sequences.pending;
    commits[first] = { ...commits[first], sequences, nextOid: this.history.nextOid };
    const records = commits.flatMap((commit) => (commit ? [encodeCommit(commit)] : []));
    const append = (): Promise<void> => this.log.append(this.history.number + 1, records);
    await (this.reserve?.spend(commits.length === 1 ? this.shareOf(commits[0]) : 0, append) ?? append());
    this.sequences.logged(sequences);
  }
}
