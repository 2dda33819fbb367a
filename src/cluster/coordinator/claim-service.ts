/** Serves the arbiter to the cluster's nodes: it knows their transactions by name, and their claims by number. */
import { Bitmap } from '../../storage/zones/bitmap.ts';
import { RowSet } from '../../storage/zones/row-set.ts';
import { Arbiter, Claimant, type ClaimMark } from '../../txn/claims/arbiter.ts';
import type { ClaimOutcome, Wanted } from '../../txn/claims/claims.ts';
import type { History } from '../../txn/history.ts';
import { LockOwner, NO_WAIT, type WaitOptions } from '../../txn/waits.ts';
import type { Request } from '../net/rpc.ts';
import type { Asking, LockWanted, RowsWanted, Survivor } from './calls.ts';
import { claimsLost, fence } from './fencing.ts';

interface OpenTransaction {
  readonly claimant: Claimant;
  /** What it held before each claim, by the claim's number. */
  readonly marks: Map<number, ClaimMark>;
  readonly atEnd: (() => void)[];
  /** It never rejects. The claims are kept until it settles, whatever becomes of the transaction's node. */
  committing?: Promise<unknown>;
  /** The link to its node has closed. */
  isCutOff?: boolean;
}

export class ClaimService {
  private readonly arbiter: Arbiter;
  private readonly open = new Map<string, OpenTransaction>();
  private readonly owners = new Map<string, { readonly owner: LockOwner; transactions: number }>();

  /** `logAbort` resolves when the history has the record, or the term is over. */
  constructor(
    private readonly history: History,
    private readonly logAbort: (transaction: string) => Promise<void>,
  ) {
    this.arbiter = new Arbiter(history);
  }

  lock(asking: Asking & LockWanted, request: Request): Promise<boolean> {
    return this.ask(asking, request, ({ claimant }, wait) => claimant.lock(asking.resource, asking.mode, wait));
  }

  claim(asking: Asking & RowsWanted, request: Request): Promise<ClaimOutcome> {
    return this.ask(asking, request, async ({ claimant, marks }, wait) => {
      const wanted = this.resolve(asking);
      if (!wanted) return 'changed';
      const instead = asking.instead === undefined ? undefined : marks.get(asking.instead);
      // A claim that replaces another never waits, so nothing can come between the two.
      const outcome = await claimant.claim(asking.filenode, wanted, wait, instead);
      if (instead && outcome === 'granted' && marks.delete(asking.instead!)) marks.set(asking.claim, instead);
      return outcome;
    });
  }

  /** It is called only before anything else is granted in the term, so that nothing is in the way. */
  async restore({ transaction, lockOwner, claims }: Survivor, request: Request): Promise<boolean> {
    const regained = claims.map(([claim, wanted]) => {
      const asking = { transaction, lockOwner, opens: true, claim, lockTimeout: NO_WAIT };
      return 'resource' in wanted
        ? this.lock({ ...asking, ...wanted }, request).then(() => true)
        : this.claim({ ...asking, ...wanted }, request).then((outcome) => outcome === 'granted');
    });
    const isWhole = (await Promise.all(regained.map((each) => each.catch(() => false)))).every(Boolean);
    if (!isWhole) this.drop(transaction);
    return isWhole;
  }

  /** `claims` are the transaction's latest, in order. */
  release(transaction: string, claims: readonly number[]): void {
    const open = this.open.get(transaction);
    const first = claims.find((claim) => open?.marks.has(claim));
    if (!open || first === undefined) return;
    open.claimant.rollBackTo(open.marks.get(first)!);
    for (const claim of claims) open.marks.delete(claim);
  }

  goFirst(transaction: string, filenode: number | undefined): void {
    const claimant = this.open.get(transaction)?.claimant;
    if (filenode === undefined) claimant?.giveWay();
    else claimant?.goFirst(filenode);
  }

  /** `publish` resolves with whether it made a record, which ends the transaction. */
  commit(transaction: string, request: Request, publish: () => Promise<boolean>): Promise<boolean> {
    const open = this.admit({ transaction, lockOwner: transaction, opens: false }, request);
    const outcome = publish().then((published) => {
      if (published) this.drop(transaction);
      return published;
    });
    open.committing = Promise.allSettled([outcome]);
    return outcome;
  }

  async end(transaction: string): Promise<void> {
    const committing = this.open.get(transaction)?.committing;
    if (committing) await committing;
    this.drop(transaction);
  }

  ended(transaction: string): Promise<void> {
    const open = this.open.get(transaction);
    return new Promise((resolve, reject) => (open ? open.atEnd.push(resolve) : reject(claimsLost())));
  }

  /** Ends every transaction, for a term that is over. */
  endAll(): void {
    for (const transaction of this.open.keys()) this.drop(transaction);
  }

  private async ask<Result>(
    asking: Asking,
    request: Request,
    call: (open: OpenTransaction, wait: WaitOptions) => Promise<Result>,
  ): Promise<Result> {
    const open = this.admit(asking, request);
    open.marks.set(asking.claim, open.claimant.mark());
    try {
      return await call(open, { interrupt: request.interrupt, lockTimeout: asking.lockTimeout });
    } catch (error) {
      throw open.marks.delete(asking.claim) ? error : claimsLost();
    }
  }

  private admit(
    { transaction, lockOwner, opens }: Omit<Asking, 'claim' | 'lockTimeout'>,
    { onHangUp }: Request,
  ): OpenTransaction {
    const known = this.open.get(transaction);
    fence(known ? !known.isCutOff : opens);
    if (known) return known;
    const shared = this.owners.get(lockOwner) ?? { owner: new LockOwner(), transactions: 0 };
    const abort = (): void => void this.abort(transaction);
    const forget = (): void => {
      onHangUp.delete(abort);
      if (--shared.transactions === 0) this.owners.delete(lockOwner);
    };
    const open = { claimant: new Claimant(this.arbiter, shared.owner), marks: new Map(), atEnd: [forget] };
    shared.transactions++;
    onHangUp.add(abort);
    this.owners.set(lockOwner, shared);
    this.open.set(transaction, open);
    return open;
  }

  /** Its node may still count on the claims and bring them to the next coordinator, so a record comes first. */
  private async abort(transaction: string): Promise<void> {
    const open = this.open.get(transaction)!;
    open.isCutOff = true;
    await open.committing;
    if (this.open.has(transaction)) await this.logAbort(transaction);
    this.drop(transaction);
  }

  private drop(transaction: string): void {
    const open = this.open.get(transaction);
    if (!open) return;
    open.marks.clear();
    open.claimant.end();
    this.open.delete(transaction);
    for (const action of open.atEnd) action();
  }

  /** Gives undefined when a tablet is not in the newest version. */
  private resolve(wanted: RowsWanted): Wanted | undefined {
    if (!wanted.rows?.length) return { ...wanted, rows: [] };
    const tablets = this.history.version(wanted.filenode);
    if (!wanted.rows.every(([, named]) => named.every(([id]) => tablets.find(id)))) return undefined;
    const rows = wanted.rows.map(
      ([mode, named]) =>
        [mode, RowSet.of(named.map(([id, offsets]) => [tablets.find(id)!.tablet, Bitmap.fromJSON(offsets)]))] as const,
    );
    return { ...wanted, rows };
  }
}
