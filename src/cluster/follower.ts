/** Applies the commit log to this node's state, in order. While the node is the coordinator, its term does so instead. */
import { Semaphore } from '../runtime/semaphore.ts';
import type { Move } from '../storage/zones/tablet.ts';
import type { Commit } from '../txn/commit.ts';
import type { SharedLog } from './log/shared-log.ts';
import { loadMoves } from './move-maps.ts';
import { retryUnavailable } from './retry.ts';
import type { State } from './state.ts';

/** Something else that appends to the log and applies what it appends. */
export interface Appender {
  /** Resolves when the append under way has been applied or has failed. */
  settled(): Promise<void>;
  /** Starts no more appends. */
  end(): void;
}

export class Follower {
  /** What the history says of each transaction that this node has open at a coordinator. */
  readonly fates = new Map<string, 'open' | 'committed' | 'aborted'>();
  private readonly turn = new Semaphore(1);
  private appender: Appender | undefined;

  constructor(
    private readonly state: State,
    private readonly log: SharedLog,
  ) {}

  /** `number` is known to be committed. */
  async reach(number: number): Promise<void> {
    if (this.state.history.number < number) await retryUnavailable(() => this.advanceTo(number));
  }

  /** It is like `reach`, but it tries once. */
  advanceTo(number: number): Promise<void> {
    const { history } = this.state;
    return this.turn.run(async () => {
      if (history.number < number) await this.appender?.settled();
      if (history.number < number) await this.takeBack();
      while (history.number < number) await this.applyGroup();
    });
  }

  /** The appender is ended as soon as the log is found to have a record that it did not apply. */
  handOver<Made extends Appender>(make: () => Made): Promise<Made> {
    return this.turn.run(async () => {
      await this.takeBack();
      return (this.appender = make());
    });
  }

  /** It is called in the same tick as a record is applied, by whoever applies it. */
  noteFate({ transaction, aborted }: Commit): void {
    if (transaction && this.fates.has(transaction)) this.fates.set(transaction, 'committed');
    if (aborted && this.fates.has(aborted)) this.fates.set(aborted, 'aborted');
  }

  private async takeBack(): Promise<void> {
    this.appender?.end();
    await this.appender?.settled();
    this.appender = undefined;
  }

  /** All that can fail comes first, since a group is applied whole. */
  private async applyGroup(): Promise<void> {
    const records = await this.log.read(this.state.history.number + 1);
    const commits = await Promise.all(records.map((record) => this.state.open(record)));
    const moves = await Promise.all(
      commits.map(async ({ moves, tables }) => moves && loadMoves(this.state.objects, moves, tables![0].added ?? [])),
    );
    commits.forEach((commit, at) => this.apply(commit, moves[at]));
  }

  private apply(commit: Commit, moves: readonly Move[] | undefined): void {
    const { history } = this.state;
    if (moves) {
      const [{ filenode, removed }] = commit.tables!;
      const tablets = history.version(filenode);
      removed!.forEach((id, at) => (tablets.find(id)!.tablet.moved = moves[at]));
    }
    for (const tablet of history.apply(commit)) tablet.evict();
    this.noteFate(commit);
  }
}
