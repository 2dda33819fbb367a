/** One transaction's dealings with the coordinator. A transaction that only reads has none. */
import type { Garbage } from '../maintenance/garbage.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import { encodeBatch } from '../storage/batch-codec.ts';
import { OUTCOME_UNKNOWN } from '../storage/log/log-files.ts';
import type { RowSet } from '../storage/zones/row-set.ts';
import type { ClaimOutcome, Claims, Wanted } from '../txn/claims/claims.ts';
import type { Resource } from '../txn/claims/locks.ts';
import { encodeCommit } from '../txn/commit.ts';
import type { CommitRoute, Proposal } from '../txn/committer.ts';
import type { LockMode } from '../txn/transaction.ts';
import type { WaitOptions, LockOwner } from '../txn/waits.ts';
import { SqlError } from '../types/errors.ts';
import {
  CLAIM,
  COMMIT,
  END,
  GO_FIRST,
  IN_OFFICE,
  LOCK,
  RELEASE,
  WATCH,
  type Asking,
  type CoordinatorCall,
  type LockWanted,
  type NamedRows,
  type RowsWanted,
  type Survivor,
} from './coordinator/calls.ts';
import type { CoordinatorClient, Office } from './coordinator/client.ts';
import { claimsLost } from './coordinator/fencing.ts';
import type { Follower } from './follower.ts';
import type { OpenTransaction, Handover } from './handover.ts';
import { Unavailable } from './retry.ts';
import type { State } from './state.ts';

/** The coordinator puts the log zone's open tablet in its place. */
const ANY_TABLET = 0;

export interface ClaimServices {
  /** Transactions of one lockOwner never wait for each other. */
  readonly lockOwner: string;
  readonly awaitRemote: LockOwner['awaitRemote'];
  readonly client: CoordinatorClient;
  readonly state: State;
  readonly follower: Follower;
  readonly handover: Handover;
  readonly garbage: Garbage;
  readonly newId: () => string;
  /** It is awaited before a lock that DDL takes. */
  readonly readyForDdl: () => Promise<void>;
  /** Segments are named for their term, so a transaction that has written any ends with it. */
  readonly hasFiles: () => boolean;
}

/** It is replaced when the transaction moves to another coordinator. What the old one answers then counts for nothing. */
interface Opened {
  readonly office: Office;
  readonly transaction: string;
}

/** Others may have deleted the rows that it only watched, and updated those whose keys it shares. */
function toRegain(held: LockWanted | RowsWanted): LockWanted | RowsWanted {
  if ('resource' in held) return held;
  const { filenode, keys, rows } = held;
  const kept = rows?.filter(([mode]) => mode !== 'watch' && !(mode === 'key share' && keys?.length));
  return { filenode, keys, rows: kept, regains: true };
}

export class RemoteClaims implements Claims<number>, CommitRoute, OpenTransaction {
  /** A commit must confirm that the claims were kept. */
  readonly needsConfirming = true;
  private opened: Opened | undefined;
  /** The numbers of the claims that are held or asked for, in order. */
  private readonly held: number[] = [];
  /** Describes each of those that are held. */
  private readonly granted = new Map<number, () => LockWanted | RowsWanted>();
  private lastClaim = 0;
  private ended = false;
  /** A transaction waits for one thing at a time. */
  private readonly turn = new Semaphore(1);

  constructor(private readonly services: ClaimServices) {}

  async lock(resource: Resource, mode: LockMode, wait: WaitOptions): Promise<boolean> {
    if (mode === 'exclusive') await wait.interrupt.race(this.services.readyForDdl());
    return (await this.ask(LOCK, () => ({ resource, mode }), wait)).output;
  }

  async claim(filenode: number, wanted: Wanted, wait: WaitOptions, mark?: number): Promise<ClaimOutcome> {
    const { keys, tentative, ifFree } = wanted;
    const instead = mark === undefined ? undefined : this.held[mark];
    const counts = wanted.rows?.map(([, rows]) => rows.count);
    const describe = (): RowsWanted => {
      const rows = wanted.rows?.map(([mode, set]) => [mode, this.name(filenode, set)] as const);
      return { filenode, rows, keys, tentative, ifFree, instead };
    };
    const { claim, output } = await this.ask(CLAIM, describe, wait);
    // A row that a move has left behind has no name, so the coordinator could not tell that it is gone.
    const isWhole = !wanted.rows?.some(([, rows], at) => rows.upToDate().count < counts![at]);
    if (output !== 'granted' || !isWhole) this.release(claim);
    return output === 'granted' && !isWhole ? 'changed' : output;
  }

  /** The coordinator cannot look among this node's staged rows, so it keeps the keys. */
  keysStaged(): void {}

  /** A mark is the number of claims held. */
  mark(): number {
    return this.held.length;
  }

  rollBackTo(count: number): void {
    const claims = this.held.splice(count);
    for (const claim of claims) this.granted.delete(claim);
    if (claims.length > 0) this.tell(RELEASE, { claims });
  }

  goFirst(filenode: number): void {
    this.tell(GO_FIRST, { filenode });
  }

  giveWay(): void {
    this.tell(GO_FIRST, {});
  }

  async confirm(): Promise<void> {
    if (this.held.length > 0) await this.touch();
  }

  watch(lost: (reason: SqlError) => void): void {
    const { office, transaction } = this.opened!;
    this.services.client.askAt(office, WATCH, transaction).catch(() => this.ended || lost(claimsLost()));
  }

  async commit(proposal: Proposal): Promise<void> {
    const { state, garbage } = this.services;
    const files = proposal.files ?? [];
    const stopExpecting = state.expect(files);
    try {
      if (this.granted.size === 0) await this.touch();
      while (!(await this.offer(proposal)));
      this.forget();
      proposal.applied?.();
    } catch (error) {
      // The next coordinator sees whether a record names them.
      if ((error as SqlError).code !== OUTCOME_UNKNOWN) garbage.abandon(files);
      throw error;
    } finally {
      stopExpecting();
    }
  }

  end(): void {
    this.close();
    this.ended = true;
  }

  moveTo(office: Office): Survivor | undefined {
    const { follower, lockOwner, hasFiles } = this.services;
    const { office: old, transaction } = this.opened!;
    if (old.term === office.term) return undefined;
    if (this.granted.size === 0) return void this.close();
    if (follower.fates.get(transaction) !== 'open' || hasFiles()) return undefined;
    this.opened = { office, transaction };
    const claims = Array.from(this.granted, ([claim, wanted]) => [claim, toRegain(wanted())] as const);
    return { transaction, lockOwner, term: old.term, claims };
  }

  forfeit(): void {
    const { fates } = this.services.follower;
    if (this.opened && fates.get(this.opened.transaction) === 'open') fates.set(this.opened.transaction, 'aborted');
  }

  /** Takes a lock that nobody opposes. */
  private touch(): Promise<boolean> {
    return this.lock('commit', 'shared', { interrupt: new Interrupt(), lockTimeout: 0 });
  }

  private name(filenode: number, rows: RowSet): NamedRows {
    const committed = this.services.state.history.version(filenode);
    return [...rows.upToDate().latest].flatMap(([tablet, offsets]) =>
      committed.find(tablet.id)?.tablet === tablet ? [[tablet.id, offsets.toJSON()] as const] : [],
    );
  }

  private release(claim: number): void {
    const at = this.held.lastIndexOf(claim);
    this.granted.delete(claim);
    if (at >= 0) this.tell(RELEASE, { claims: this.held.splice(at, 1) });
  }

  private tell<Input>(call: CoordinatorCall<Input & { transaction: string }, unknown>, input: Input): void {
    if (this.opened)
      this.services.client.tell(this.opened.office, call, { ...input, transaction: this.opened.transaction });
  }

  private open(office: Office): Opened {
    const { follower, handover, newId } = this.services;
    const transaction = newId();
    follower.fates.set(transaction, 'open');
    handover.claimants.add(this);
    return (this.opened = { office, transaction });
  }

  /** It is called when the coordinator has been told, or does not know the transaction any more. */
  private forget(): void {
    const { follower, handover } = this.services;
    if (this.opened) follower.fates.delete(this.opened.transaction);
    handover.claimants.delete(this);
    this.opened = undefined;
  }

  private close(): void {
    if (this.opened) this.services.client.tell(this.opened.office, END, this.opened.transaction);
    this.forget();
  }

  /** `wanted` is asked anew for each coordinator, since rows move. */
  private ask<Input extends LockWanted | RowsWanted, Output>(
    call: CoordinatorCall<Asking & Input, Output>,
    wanted: () => Input,
    { interrupt, lockTimeout }: WaitOptions,
  ): Promise<{ claim: number; output: Output }> {
    const { client, lockOwner } = this.services;
    const claim = ++this.lastClaim;
    /** It is undefined when it has to be sent again. */
    const send = async (office: Office): Promise<Output | undefined> => {
      if (this.ended || !this.held.includes(claim, -1)) throw claimsLost();
      const opens = !this.opened;
      const opened = this.opened ?? this.open(office);
      try {
        const asking = { ...wanted(), transaction: opened.transaction, lockOwner, opens, claim, lockTimeout };
        const output = await this.services.awaitRemote(client.askAt(opened.office, call, asking, interrupt));
        if (this.opened !== opened) return undefined;
        if (this.held.includes(claim, -1) && (output === 'granted' || 'resource' in asking)) {
          this.granted.set(claim, wanted);
          if ('instead' in asking && this.granted.delete(asking.instead!)) this.held.splice(-2, 1);
        }
        return output;
      } catch (error) {
        if (this.opened !== opened) return undefined;
        if (!(error instanceof Unavailable)) throw error;
        if (this.granted.size === 0) {
          this.close();
          // It may have been queued for longer than waitOptions lasts, so the wait for a coordinator starts now.
          await interrupt.race(client.ask(IN_OFFICE, undefined));
        } else if (!(await interrupt.race(this.settle(opened).catch(() => false)))) throw claimsLost();
        return undefined;
      }
    };
    return this.turn.run(async () => {
      this.held.push(claim);
      try {
        for (;;) {
          const output = await client.withOffice(send, interrupt);
          if (output !== undefined) return { claim, output };
        }
      } catch (error) {
        this.release(claim);
        throw error;
      }
    });
  }

  /**
   * For when a call has failed. Resolves once the history shows all that can come of it, with whether the transaction
   * goes on under a new coordinator. A coordinator that is still in office has refused the call or lost the link.
   */
  private async settle({ office, transaction }: Opened): Promise<boolean> {
    const { client, follower, handover } = this.services;
    await client.withOffice((now) =>
      now.term === office.term ? client.askAt(now, IN_OFFICE, undefined) : handover.follow(),
    );
    if (follower.fates.get(transaction) === 'open' && this.opened!.office.term !== office.term) return true;
    this.forfeit();
    await client.ask(END, transaction);
    return false;
  }

  /** Resolves with false if the record has to be prepared again. */
  private async offer(proposal: Proposal): Promise<boolean> {
    const { client, follower } = this.services;
    const opened = this.opened!;
    const { office, transaction } = opened;
    // A coordinator deletes the files of earlier terms that no table names.
    if (proposal.files?.some(({ entry }) => entry.term! < office.term)) throw claimsLost();
    const { body, batches } = encodeCommit({ ...proposal.prepare(() => ANY_TABLET), transaction });
    try {
      return await client.askAt(office, COMMIT, { transaction, body, batches: batches.map(encodeBatch) });
    } catch (error) {
      // The failure may have come after the record was made, so only the history says that there is none.
      const goesOn = await this.settle(opened).catch(() => undefined);
      if (follower.fates.get(transaction) === 'committed') return true;
      if (goesOn) return false;
      if (goesOn === undefined) {
        throw new SqlError(OUTCOME_UNKNOWN, 'the outcome of the commit is unknown: this node has lost the cluster');
      }
      throw error instanceof Unavailable || (error as SqlError).code === OUTCOME_UNKNOWN ? claimsLost() : error;
    }
  }
}
