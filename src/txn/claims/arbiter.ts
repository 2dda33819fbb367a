/**
 * Grants claims. It is the one place where conflicts between transactions are found: a single node calls it directly,
 * and a cluster's nodes call it over the network. It knows each table apart from every other, and needs only the
 * committed state of the tables that it decides for.
 *
 * Say that A and B both run `UPDATE t SET n = n + 1 WHERE id = 7` under READ COMMITTED:
 *
 *   1. Each takes the table's shared lock, and finds the row in its snapshot.
 *   2. A claims the row as `replace`, and then the key 7 as `insert`. It stages the delete and the new version.
 *   3. B claims the row too, and waits, since A's holdings oppose it.
 *   4. A commits. Its claims go in the same tick as its record is applied.
 *   5. B's claim is tried again, and the answer is `changed`. B starts its statement again, on a new snapshot.
 */
import { allEnded } from '../../runtime/promises.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import { hashKeys, type HashedKeys } from '../../storage/index/hashed-keys.ts';
import type { KeySearch, Searchable } from '../../storage/zones/key-search.ts';
import type { History } from '../history.ts';
import { changedSince } from '../row-conflicts.ts';
import { transactionEnded, type LockMode } from '../transaction.ts';
import { NO_WAIT, type LockOwner, type Obstacle, type WaitOptions } from '../waits.ts';
import type { ClaimOutcome, Claims, RowMode, Wanted } from './claims.ts';
import { Holdings } from './holdings.ts';
import { Locks, type LockRequest, type Resource } from './locks.ts';

/** Past so many keys, a transaction's staged rows stand in for them. Those are indexed already, and can spill. */
const MAX_LISTED_KEYS = 1024;
const REMOVING: readonly RowMode[] = ['update', 'delete'];
const NOT_QUEUED: readonly RowMode[] = ['watch', 'key share'];

/** The transactions that want something of one table. */
class TableClaimants {
  readonly all = new Set<Claimant>();
  /**
   * These are the ones whose statement keeps having to start again, each with a rising ticket. Later claims let them go
   * first.
   */
  readonly starved = new Map<LockOwner, number>();
  nextTicket = 0;
  /** No keys are granted while staged rows are being searched, so that the search misses none. */
  readonly searchLatch = new Semaphore(1);
  searches = 0;

  starvedBefore(ticket: number, { rows = [] }: Wanted): Obstacle | undefined {
    if (this.starved.size === 0 || rows.every(([mode]) => NOT_QUEUED.includes(mode))) return undefined;
    const previous = [...this.starved].findLast(([, other]) => other < ticket);
    return previous && { holders: [], ahead: [previous[0]] };
  }
}

export class Arbiter {
  readonly locks = new Locks();
  /** It is keyed by filenode. */
  readonly tables = new Map<number, TableClaimants>();

  constructor(readonly history: History) {}
}

/** All that a transaction holds at one moment. */
export interface ClaimMark {
  readonly locks: number;
  /** It is keyed by filenode. */
  readonly tables: ReadonlyMap<number, Holdings>;
}

const NOTHING_HELD: ClaimMark = { locks: 0, tables: new Map() };

/** One transaction at an arbiter. Those of one `LockOwner` never wait for each other. */
export class Claimant implements Claims<ClaimMark> {
  private held = NOTHING_HELD;
  private readonly locks: LockRequest[] = [];
  private entered: Map<number, TableClaimants> | undefined;
  private rollbacks = 0;

  constructor(
    private readonly arbiter: Arbiter,
    private readonly owner: LockOwner,
  ) {}

  async lock(resource: Resource, mode: LockMode, wait: WaitOptions): Promise<boolean> {
    const { owner, rollbacks } = this;
    const { locks } = this.arbiter;
    const request = { owner, resource, mode };
    let waited = false;
    try {
      await owner.until((jumpQueue) => {
        if (this.rollbacks !== rollbacks) throw transactionEnded();
        const obstacle = locks.request(request, jumpQueue);
        if (obstacle) waited = true;
        else this.held = { ...this.held, locks: this.locks.push(request) };
        return obstacle;
      }, wait);
      return waited;
    } catch (error) {
      locks.withdraw(request);
      owner.release();
      throw error;
    }
  }

  async claim(filenode: number, wanted: Wanted, wait: WaitOptions, instead?: ClaimMark): Promise<ClaimOutcome> {
    const { rollbacks } = this;
    const table = this.enter(filenode);
    const ticket = table.starved.get(this.owner) ?? table.nextTicket;
    const unheld = instead ? { ...wanted, keys: wanted.keys?.filter(({ mode }) => mode !== 'insert') } : wanted;
    const hashed: HashedKeys[] = [];
    let outcome: ClaimOutcome = 'granted';
    const inTheWay = (jumpQueue: boolean): Obstacle | undefined => {
      if (this.rollbacks !== rollbacks) throw transactionEnded();
      const found = this.judge(filenode, unheld, hashed);
      if (typeof found === 'string') return void (outcome = found);
      if (found.length > 0) return { holders: found };
      // One that holds rows already may be what the starved are waiting for, so it goes on.
      const skipsQueue = jumpQueue || wait.lockTimeout === NO_WAIT || this.holdingsOf(filenode).hasRows;
      return skipsQueue ? undefined : table.starvedBefore(ticket, wanted);
    };
    const attempt = (jumpQueue: boolean): Obstacle | undefined => {
      const obstacle = inTheWay(jumpQueue);
      if (obstacle && wanted.ifFree) return void (outcome = 'held');
      if (!obstacle && outcome === 'granted') this.grant(filenode, wanted, instead);
      return obstacle;
    };
    const { searches } = wanted;
    await this.owner.until((jumpQueue) => {
      if (!searches || (table.searches === 0 && this.withStagedKeys(filenode).length === 0)) return attempt(jumpQueue);
      table.searches++;
      const searching = table.searchLatch.run(async () => {
        const hasReleased = this.watchReleases(table);
        const obstacle = inTheWay(jumpQueue) ?? (await this.searchStaged(filenode, searches)) ?? attempt(jumpQueue);
        return obstacle && { ...obstacle, isOutdated: () => this.rollbacks !== rollbacks || hasReleased(obstacle) };
      });
      return searching.finally(() => table.searches--);
    }, wait);
    return outcome;
  }

  keysStaged(filenode: number, staged: { readonly searchable: Searchable }): void {
    const holdings = this.holdingsOf(filenode);
    if (holdings.staged || holdings.insertedKeys > MAX_LISTED_KEYS) this.hold(filenode, holdings.withKeysIn(staged));
  }

  mark(): ClaimMark {
    return this.held;
  }

  rollBackTo(mark: ClaimMark): void {
    for (const request of this.locks.splice(mark.locks)) this.arbiter.locks.withdraw(request);
    this.held = mark;
    this.rollbacks++;
    this.owner.wake();
    this.owner.release();
  }

  goFirst(filenode: number): void {
    const table = this.enter(filenode);
    if (!table.starved.has(this.owner)) table.starved.set(this.owner, table.nextTicket++);
  }

  giveWay(): void {
    for (const { starved } of this.entered?.values() ?? []) starved.delete(this.owner);
    this.owner.release();
  }

  /** An arbiter takes nothing back. */
  watch(): void {}

  end(): void {
    for (const [filenode, { all, starved }] of this.entered ?? []) {
      all.delete(this);
      starved.delete(this.owner);
      if (all.size === 0) this.arbiter.tables.delete(filenode);
    }
    this.entered = undefined;
    this.rollBackTo(NOTHING_HELD);
  }

  private enter(filenode: number): TableClaimants {
    let table = this.arbiter.tables.get(filenode);
    if (!table) this.arbiter.tables.set(filenode, (table = new TableClaimants()));
    table.all.add(this);
    (this.entered ??= new Map()).set(filenode, table);
    return table;
  }

  private holdingsOf(filenode: number, held = this.held): Holdings {
    return held.tables.get(filenode) ?? Holdings.NONE;
  }

  private hold(filenode: number, holdings: Holdings): void {
    this.held = { ...this.held, tables: new Map(this.held.tables).set(filenode, holdings) };
  }

  private grant(filenode: number, wanted: Wanted, instead: ClaimMark | undefined): void {
    this.hold(filenode, this.holdingsOf(filenode, instead).with(wanted));
    if (instead) this.owner.release();
  }

  private rivals(filenode: number): Claimant[] {
    return [...(this.arbiter.tables.get(filenode)?.all ?? [])].filter(({ owner }) => owner !== this.owner);
  }

  /** Gives those who hold what is wanted, or else why it is refused. `hashed` keeps the hashes of the wanted keys. */
  private judge(filenode: number, wanted: Wanted, hashed: HashedKeys[]): LockOwner[] | ClaimOutcome {
    const { rows = [], keys = [], regains } = wanted;
    const newest = this.arbiter.history.version(filenode);
    const present = rows.map(([, named]) => named.upToDate());
    if (present.some((now, at) => changedSince(now, rows[at][1].count, newest))) return 'changed';
    const lacksKeys =
      !regains && rows.some(([mode]) => REMOVING.includes(mode)) && !keys.some(({ mode }) => mode === 'remove');
    const holders: LockOwner[] = [];
    for (const rival of this.rivals(filenode)) {
      const held = rival.holdingsOf(filenode);
      if (lacksKeys && held.sharesKeys) return 'keys needed';
      const opposes =
        present.some((now, at) => held.opposesRows(rows[at][0], now)) ||
        keys.some((claim, at) => held.opposesKeys(claim, () => (hashed[at] ??= hashKeys(claim.keys))));
      if (opposes) holders.push(rival.owner);
    }
    return holders;
  }

  private withStagedKeys(filenode: number): Claimant[] {
    return this.rivals(filenode).filter((rival) => rival.holdingsOf(filenode).staged);
  }

  private async searchStaged(filenode: number, searches: readonly KeySearch[]): Promise<Obstacle | undefined> {
    const rivals = this.withStagedKeys(filenode);
    const sources = rivals.map((rival) => rival.holdingsOf(filenode).staged!.searchable);
    const hits = await allEnded(sources.map((source) => allEnded(searches.map((search) => search.in(source)))));
    const holders = rivals.filter((_, at) => hits[at].some(({ length }) => length > 0)).map(({ owner }) => owner);
    return holders.length > 0 ? { holders } : undefined;
  }

  /** Returns a test of whether anyone in the way has let go of something since this call. */
  private watchReleases({ all }: TableClaimants): (obstacle: Obstacle) => boolean {
    const before = new Map(Array.from(all, ({ owner }) => [owner, owner.releases]));
    return ({ holders, ahead = [] }) => [...holders, ...ahead].some((owner) => before.get(owner) !== owner.releases);
  }
}
