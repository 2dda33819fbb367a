/** One transaction's dealings with the coordinator. A transaction that only reads has none. */
import { Interrupt } from '../runtime/interrupt.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import { encodeBatch } from '../storage/batch-codec.ts';
import { OUTCOME_UNKNOWN } from '../storage/log/log-files.ts';
import type { RowSet } from '../storage/zones/row-set.ts';
import type { Claims, Wanted } from '../txn/claims.ts';
import { encodeCommit } from '../txn/commit.ts';
import type { Proposal } from '../txn/committer.ts';
import type { Garbage } from '../txn/garbage.ts';
import type { Resource } from '../txn/locks.ts';
import type { LockMode } from '../txn/transaction.ts';
import type { Patience } from '../txn/waits.ts';
import { SqlError } from '../types/errors.ts';
import {
  CLAIM,
  COMMIT,
  END,
  GO_FIRST,
  LOCK,
  RELEASE,
  WATCH,
  type Asking,
  type CoordinatorCall,
  type NamedRows,
} from './coordinator/calls.ts';
import type { CoordinatorClient, Office } from './coordinator/client.ts';
import { claimsLost } from './coordinator/fencing.ts';
import type { Follower } from './follower.ts';
import { Unavailable } from './patience.ts';
import type { State } from './state.ts';

/** The coordinator puts the log zone's open tablet in its place. */
const ANY_TABLET = 0;

export interface ClaimServices {
  /** Transactions of one party never wait for each other. */
  readonly party: string;
  readonly client: CoordinatorClient;
  readonly state: State;
  readonly follower: Follower;
  readonly garbage: Garbage;
  readonly newId: () => string;
  /** Awaited before a lock that DDL takes. */
  readonly readyForDdl: () => Promise<void>;
}

export class RemoteClaims implements Claims {
  private opened: { readonly office: Office; readonly transaction: string } | undefined;
  /** The numbers of the claims that are held or asked for, in order. */
  private readonly held: number[] = [];
  private lastClaim = 0;
  private ended = false;
  /** A transaction waits for one thing at a time. */
  private readonly turn = new Semaphore(1);

  constructor(private readonly services: ClaimServices) {}

  get count(): number {
    return this.held.length;
  }

  async lock(resource: Resource, mode: LockMode, patience: Patience): Promise<boolean> {
    if (mode === 'exclusive') await patience.interrupt.race(this.services.readyForDdl());
    return (await this.ask(LOCK, () => ({ resource, mode }), patience)).output;
  }

  async claim(storage: number, wanted: Wanted, patience: Patience): Promise<(() => void) | undefined> {
    const { claim, output: granted } = await this.ask(
      CLAIM,
      () => {
        const [deleted, locked, watched] = [wanted.deleted, wanted.locked, wanted.watched].map((rows) =>
          this.name(storage, rows),
        );
        return { storage, keys: wanted.keys, deleted, locked, watched };
      },
      patience,
    );
    if (granted) return () => this.release(claim);
    this.release(claim);
    return undefined;
  }

  keep(count: number): void {
    const claims = this.held.splice(count);
    if (claims.length > 0) this.tell(RELEASE, { claims });
  }

  goFirst(storage: number): void {
    this.tell(GO_FIRST, { storage });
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
    const forget = state.expect(files);
    try {
      if (!this.opened) await this.touch();
      while (!(await this.offer(proposal)));
      this.opened = undefined;
      proposal.applied?.();
    } catch (error) {
      // The next coordinator sees whether a record names them.
      if ((error as SqlError).code !== OUTCOME_UNKNOWN) garbage.abandon(files);
      throw error;
    } finally {
      forget();
    }
  }

  end(): void {
    if (this.opened) this.services.client.tell(this.opened.office, END, this.opened.transaction);
    this.opened = undefined;
    this.ended = true;
  }

  /** Takes a lock that nobody opposes. */
  private touch(): Promise<boolean> {
    return this.lock('commit', 'shared', { interrupt: new Interrupt(), lockTimeout: 0 });
  }

  private name(storage: number, rows: RowSet | undefined): NamedRows {
    if (!rows?.count) return [];
    const committed = this.services.state.history.version(storage).byId();
    return [...rows.upToDate().latest].flatMap(([tablet, offsets]) =>
      committed.get(tablet.id)?.tablet === tablet ? [[tablet.id, offsets.toJSON()] as const] : [],
    );
  }

  private release(claim: number): void {
    const at = this.held.lastIndexOf(claim);
    if (at >= 0) this.tell(RELEASE, { claims: this.held.splice(at, 1) });
  }

  private tell<Input>(call: CoordinatorCall<Input & { transaction: string }, unknown>, input: Input): void {
    if (this.opened)
      this.services.client.tell(this.opened.office, call, { ...input, transaction: this.opened.transaction });
  }

  /** Only a transaction that holds nothing yet can start again with another coordinator. */
  private ask<Input, Output>(
    call: CoordinatorCall<Asking & Input, Output>,
    input: () => Input,
    { interrupt, lockTimeout }: Patience,
  ): Promise<{ claim: number; output: Output }> {
    const { client, newId, party } = this.services;
    const claim = ++this.lastClaim;
    const send = async (office: Office): Promise<Output> => {
      if (this.ended || !this.held.includes(claim, -1)) throw claimsLost();
      const opens = !this.opened;
      const { transaction } = (this.opened ??= { office, transaction: newId() });
      try {
        return await client.askAt(
          office,
          call,
          { ...input(), transaction, party, opens, claim, lockTimeout },
          interrupt,
        );
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        if (!opens) throw claimsLost();
        client.tell(office, END, transaction);
        this.opened = undefined;
        throw error;
      }
    };
    return this.turn.run(async () => {
      this.held.push(claim);
      try {
        return { claim, output: await (this.opened ? send(this.opened.office) : client.withOffice(send, interrupt)) };
      } catch (error) {
        this.release(claim);
        throw error;
      }
    });
  }

  /** Resolves with false if the record has to be prepared again. */
  private async offer(proposal: Proposal): Promise<boolean> {
    const { client, follower } = this.services;
    const { office, transaction } = this.opened!;
    const { body, batches } = encodeCommit({ ...proposal.prepare(() => ANY_TABLET), transaction });
    const input = { transaction, body, batches: batches.map(encodeBatch) };
    follower.awaited.set(transaction, false);
    try {
      return await client.askAt(office, COMMIT, input);
    } catch (error) {
      return await this.findOutcome(transaction, error);
    } finally {
      follower.awaited.delete(transaction);
    }
  }

  /** A failure may have come after the record was made, so only the history says that there is none. */
  private async findOutcome(transaction: string, failure: unknown): Promise<true> {
    const { client, follower } = this.services;
    const isSettled = await client.ask(END, transaction).then(
      () => true,
      () => false,
    );
    if (follower.awaited.get(transaction)) return true;
    if (!isSettled) {
      throw new SqlError(OUTCOME_UNKNOWN, 'the outcome of the commit is unknown: this node has lost the cluster');
    }
    throw failure instanceof Unavailable || (failure as SqlError).code === OUTCOME_UNKNOWN ? claimsLost() : failure;
  }
}
