/** The locks, keys and rows that the cluster's open transactions hold. All waits are here, so deadlocks are seen at once. */
import { Bitmap } from '../../storage/zones/bitmap.ts';
import { RowSet } from '../../storage/zones/row-set.ts';
import type { History } from '../../txn/history.ts';
import { Locks } from '../../txn/locks.ts';
import { changedSince } from '../../txn/row-conflicts.ts';
import { NO_WAIT, LockOwner, type Obstacle } from '../../txn/waits.ts';
import type { Request } from '../net/rpc.ts';
import type { Asking, LockWanted, NamedRows, RowsWanted, Survivor } from './calls.ts';
import { claimsLost, fence } from './fencing.ts';
import { TableClaims, type RowClaim } from './table-claims.ts';

interface Holder {
  readonly lockOwner: LockOwner;
  /** How to undo each claim, by its number. */
  readonly claims: Map<number, () => void>;
  /** By filenode. */
  readonly tables: Map<number, Contest>;
  readonly atEnd: (() => void)[];
  /** Never rejects. Its claims are kept until this settles, whatever becomes of its node. */
  committing?: Promise<unknown>;
  /** Its link has closed. */
  isCutOff?: boolean;
}

/** The transactions that want one table's rows. */
interface Contest {
  readonly holders: Map<LockOwner, TableClaims>;
  /** As in `TableWriters`. */
  readonly starved: Set<LockOwner>;
}

export class Arbiter {
  private readonly locks = new Locks();
  private readonly holders = new Map<string, Holder>();
  private readonly lockOwners = new Map<string, { readonly lockOwner: LockOwner; transactions: number }>();
  private readonly contests = new Map<number, Contest>();

  /** `logAbort` resolves when the history has the record, or the term is over. */
  constructor(
    private readonly history: History,
    private readonly logAbort: (transaction: string) => Promise<void>,
  ) {}

  async lock(asking: Asking & LockWanted, request: Request): Promise<boolean> {
    const holder = this.admit(asking, request);
    const { lockOwner } = holder;
    const { waits } = lockOwner;
    const claim = { lockOwner, resource: asking.resource, mode: asking.mode };
    holder.claims.set(asking.claim, () => this.locks.withdraw(claim));
    await this.wait(holder, asking, request, (jumpQueue) => this.locks.request(claim, jumpQueue));
    return lockOwner.waits !== waits;
  }

  async claim(asking: Asking & RowsWanted, request: Request): Promise<boolean> {
    const holder = this.admit(asking, request);
    const { filenode } = asking;
    const named = this.resolve(asking);
    if (!named) return false;
    const contest = this.enter(holder, filenode);
    const own = contest.holders.get(holder.lockOwner)!;
    let granted = false;
    holder.claims.set(asking.claim, () => {});
    await this.wait(holder, asking, request, (jumpQueue) => {
      const [deleted, locked, watched] = named.map((rows) => rows.upToDate());
      const newest = this.history.version(filenode);
      if ([deleted, locked, watched].some((rows, at) => changedSince(rows, named[at].count, newest))) return undefined;
      const claim = { keys: asking.keys ?? [], deleted, locked, watched };
      const obstacle = obstacleTo(claim, holder.lockOwner, contest, jumpQueue);
      if (obstacle) return obstacle;
      own.add(claim);
      holder.claims.set(asking.claim, () => own.remove(claim));
      granted = true;
      return undefined;
    });
    return granted;
  }

  /** Only before anything else is granted in the term, so that nothing is in the way. */
  async restore({ transaction, lockOwner, claims }: Survivor, request: Request): Promise<boolean> {
    const regained = claims.map(([claim, wanted]) => {
      const asking = { transaction, lockOwner, opens: true, claim, lockTimeout: NO_WAIT };
      return 'resource' in wanted
        ? this.lock({ ...asking, ...wanted }, request).then(() => true)
        : this.claim({ ...asking, ...wanted }, request);
    });
    const isWhole = (await Promise.all(regained.map((each) => each.catch(() => false)))).every(Boolean);
    if (!isWhole) this.drop(transaction);
    return isWhole;
  }

  release(transaction: string, claims: readonly number[]): void {
    const holder = this.holders.get(transaction);
    if (!holder) return;
    for (const claim of claims) {
      holder.claims.get(claim)?.();
      holder.claims.delete(claim);
    }
    holder.lockOwner.wake();
    holder.lockOwner.release();
  }

  goFirst(transaction: string, filenode: number | undefined): void {
    const holder = this.holders.get(transaction);
    if (!holder) return;
    if (filenode !== undefined) return void this.enter(holder, filenode).starved.add(holder.lockOwner);
    for (const { starved } of holder.tables.values()) starved.delete(holder.lockOwner);
    holder.lockOwner.release();
  }

  /** `publish` resolves with whether it made a record, which ends the transaction. */
  commit(transaction: string, request: Request, publish: () => Promise<boolean>): Promise<boolean> {
    const holder = this.admit({ transaction, lockOwner: transaction, opens: false }, request);
    const outcome = publish().then((published) => {
      if (published) this.drop(transaction);
      return published;
    });
    holder.committing = Promise.allSettled([outcome]);
    return outcome;
  }

  async end(transaction: string): Promise<void> {
    const committing = this.holders.get(transaction)?.committing;
    if (committing) await committing;
    this.drop(transaction);
  }

  ended(transaction: string): Promise<void> {
    const holder = this.holders.get(transaction);
    return new Promise((resolve, reject) => (holder ? holder.atEnd.push(resolve) : reject(claimsLost())));
  }

  /** For a term that is over. */
  endAll(): void {
    for (const transaction of this.holders.keys()) this.drop(transaction);
  }

  private admit(
    { transaction, lockOwner, opens }: Omit<Asking, 'claim' | 'lockTimeout'>,
    { onHangUp }: Request,
  ): Holder {
    const known = this.holders.get(transaction);
    fence(known ? !known.isCutOff : opens);
    if (known) return known;
    const shared = this.lockOwners.get(lockOwner) ?? { lockOwner: new LockOwner(), transactions: 0 };
    const abort = (): void => void this.abort(transaction);
    const forget = (): void => {
      onHangUp.delete(abort);
      if (--shared.transactions === 0) this.lockOwners.delete(lockOwner);
    };
    const holder = { lockOwner: shared.lockOwner, claims: new Map(), tables: new Map(), atEnd: [forget] };
    shared.transactions++;
    onHangUp.add(abort);
    this.lockOwners.set(lockOwner, shared);
    this.holders.set(transaction, holder);
    return holder;
  }

  /** Its node may still count on the claims and bring them to the next coordinator, so a record comes first. */
  private async abort(transaction: string): Promise<void> {
    const holder = this.holders.get(transaction)!;
    holder.isCutOff = true;
    await holder.committing;
    if (this.holders.has(transaction)) await this.logAbort(transaction);
    this.drop(transaction);
  }

  private drop(transaction: string): void {
    const holder = this.holders.get(transaction);
    if (!holder) return;
    for (const [filenode, { holders, starved }] of holder.tables) {
      holders.delete(holder.lockOwner);
      starved.delete(holder.lockOwner);
      if (holders.size === 0) this.contests.delete(filenode);
    }
    this.release(transaction, [...holder.claims.keys()].reverse());
    this.holders.delete(transaction);
    for (const action of holder.atEnd) action();
  }

  private async wait(
    holder: Holder,
    { transaction, claim, lockTimeout }: Asking,
    { interrupt }: Request,
    attempt: (jumpQueue: boolean) => Obstacle | undefined,
  ): Promise<void> {
    const checked = (jumpQueue: boolean): Obstacle | undefined => {
      if (!holder.claims.has(claim)) throw claimsLost();
      return attempt(jumpQueue);
    };
    try {
      await holder.lockOwner.until(checked, { interrupt, lockTimeout });
    } catch (error) {
      this.release(transaction, [claim]);
      throw error;
    }
  }

  private enter(holder: Holder, filenode: number): Contest {
    const contest = this.contests.get(filenode) ?? { holders: new Map(), starved: new Set() };
    this.contests.set(filenode, contest);
    holder.tables.set(filenode, contest);
    if (!contest.holders.has(holder.lockOwner)) contest.holders.set(holder.lockOwner, new TableClaims());
    return contest;
  }

  /** Undefined when a tablet is not in the newest version. */
  private resolve({ filenode, deleted, locked, watched }: RowsWanted): RowSet[] | undefined {
    const all = [deleted, locked, watched];
    if (all.every(({ length }) => length === 0)) return all.map(() => RowSet.EMPTY);
    const tablets = this.history.version(filenode).byId();
    if (!all.flat().every(([id]) => tablets.has(id))) return undefined;
    const resolved = (rows: NamedRows): RowSet =>
      RowSet.of(rows.map(([id, offsets]) => [tablets.get(id)!.tablet, Bitmap.fromJSON(offsets)]));
    return all.map(resolved);
  }
}

function obstacleTo(
  claim: RowClaim,
  lockOwner: LockOwner,
  { holders, starved }: Contest,
  jumpQueue: boolean,
): Obstacle | undefined {
  for (const [other, claims] of holders) if (other !== lockOwner && claims.opposes(claim)) return { holders: [other] };
  if (jumpQueue || claim.deleted.count + claim.locked.count === 0) return undefined;
  const queue = [...starved];
  const previous = queue[(starved.has(lockOwner) ? queue.indexOf(lockOwner) : queue.length) - 1];
  return previous && { holders: [], ahead: [previous] };
}
