/**
 * A node's life under one lease. All that it knows of the cluster is here, so a node whose lease has run out throws
 * this away and joins again like a new one.
 */
import { loadCheckpoint } from '../txn/checkpoint-files.ts';
import { Garbage } from '../maintenance/garbage.ts';
import type { Limits } from '../txn/limits.ts';
import { LocalTransaction } from '../txn/local-transaction.ts';
import { recover } from '../txn/recovery.ts';
import type { Transaction } from '../txn/transaction.ts';
import { LockOwner } from '../txn/waits.ts';
import { Writers } from '../txn/writer.ts';
import { ALLOCATE_TABLETS } from './coordinator/calls.ts';
import { CoordinatorClient } from './coordinator/client.ts';
import { Election } from './election.ts';
import { Follower } from './follower.ts';
import { Handover } from './handover.ts';
import { leaseLost, type Keeper } from './keeper/keeper.ts';
import { Lease } from './lease.ts';
import type { ReplicaStore } from './log/replica-store.ts';
import { Replication } from './log/replication.ts';
import { SharedLog, type Entry } from './log/shared-log.ts';
import { elected, type Member } from './members.ts';
import { HEARTBEAT_MS, Membership } from './membership.ts';
import { defineCall, type Rpc } from './net/rpc.ts';
import { Oids } from './oids.ts';
import { serveRewrites } from './owner.ts';
import { inRounds, RETRY_LIMIT_MS, retryUnavailable, Unavailable } from './retry.ts';
import { RemoteClaims } from './remote-claims.ts';
import type { ClusterKeys } from './secret.ts';
import { State, type Resources } from './state.ts';

const ANNOUNCE = defineCall<Entry>('announce');

export interface NodeServices extends Resources {
  readonly self: Omit<Member, 'incarnation' | 'slot'>;
  readonly rpc: Rpc;
  readonly replicaStore: ReplicaStore;
  readonly replicas: number;
  /** `Membership` explains it. */
  readonly silenceMs: number;
  readonly keys: ClusterKeys;
  readonly limits: Limits;
  readonly newId: () => string;
  readonly report: (error: unknown) => void;
}

export class Incarnation {
  readonly state: State;
  readonly membership: Membership;
  readonly follower: Follower;
  readonly client: CoordinatorClient;
  readonly election: Election;
  readonly oids: Oids;
  ended = false;
  /** When this node last knew that it had the whole history, by `performance.now()`. */
  currentAt = performance.now();
  private readonly log: SharedLog;
  private readonly handover: Handover;
  private readonly writers: Writers;
  /** The files that this node's transactions wrote and did not commit. */
  private readonly garbage: Garbage;
  private readonly heartbeat = setInterval(() => this.beat(), HEARTBEAT_MS);
  private readonly attend = inRounds(() => this.followMembership());
  private readonly lockOwners = new WeakMap<LockOwner, string>();
  private loaded = false;

  private constructor(
    private readonly services: NodeServices,
    readonly keeper: Keeper,
    readonly lease: Lease,
    incarnation: string,
  ) {
    const { rpc, keys, newId, limits } = services;
    const self = { ...services.self, incarnation, slot: lease.slot };
    const membership = new Membership(keeper, lease, rpc, self, services.silenceMs, () =>
      this.inBackground(this.attend()),
    );
    const members = (): readonly Member[] => membership.members;
    const replication = new Replication(rpc, services.replicaStore, members, services.replicas);
    const log = new SharedLog({
      keeper,
      replication,
      sealer: keys.entries,
      newId,
      appended: (entry) => this.announce(entry),
    });
    const state = new State(services, (filenode, count) =>
      this.client.withOffice(async (office) => {
        return { term: office.term, first: await this.client.askAt(office, ALLOCATE_TABLETS, { filenode, count }) };
      }),
    );
    const { history, files } = state;
    const follower = new Follower(state, log);
    [this.membership, this.log, this.state, this.follower] = [membership, log, state, follower];
    this.client = new CoordinatorClient({ rpc, history, follower, members, checkLease: () => this.checkLease() });
    this.election = new Election({ ...services, state, follower, log, lease, membership });
    this.handover = new Handover(incarnation, this.client);
    this.oids = new Oids(this.client);
    this.garbage = new Garbage(history, files);
    this.writers = new Writers(files, this.garbage, limits);
    void keeper.ended.then(() => this.end());
  }

  /** Closes the session if it fails. */
  static async join(services: NodeServices, keeper: Keeper): Promise<Incarnation> {
    try {
      const id = services.newId();
      const incarnation = new Incarnation(services, keeper, await Lease.take(keeper, id), id);
      await retryUnavailable(() => incarnation.membership.join());
      await incarnation.load();
      return incarnation;
    } catch (error) {
      await keeper.close();
      throw error;
    }
  }

  /** Resolves once every commit that was acknowledged before the call is applied here. Tries once. */
  async catchUp(): Promise<void> {
    const head = await this.lease.renew();
    if (head > this.state.history.number) await this.follower.advanceTo(head);
    this.currentAt = performance.now();
  }

  begin(lockOwner = new LockOwner()): Transaction {
    const { client, state, follower, handover, writers, oids } = this;
    const { newId } = this.services;
    if (!this.lockOwners.has(lockOwner)) this.lockOwners.set(lockOwner, newId());
    const remote = new RemoteClaims({
      lockOwner: this.lockOwners.get(lockOwner)!,
      awaitRemote: (request) => lockOwner.awaitRemote(request),
      client,
      state,
      follower,
      handover,
      garbage: this.garbage,
      newId,
      readyForDdl: () => oids.topUp(),
      hasFiles: () => transaction.hasFiles,
    });
    const transaction: LocalTransaction = new LocalTransaction({ history: state.history, writers }, remote, remote);
    return transaction;
  }

  private checkLease(): void {
    if (this.ended) throw leaseLost();
  }

  /** The lease came first and holds everything back, so the checkpoint's log and files are still there. */
  private async load(): Promise<void> {
    const { history, files, objects } = this.state;
    const { rpc } = this.services;
    const checkpoint = await loadCheckpoint(objects);
    // This node's ZooKeeper server may be behind the checkpoint.
    await retryUnavailable(this.lease.renew);
    await recover(history, checkpoint, this.log);
    await files.open(history.storedTablets());
    files.merged.open(history.mergedRuns());
    this.lease.progress = () => ({ applied: history.number, horizon: Math.min(history.horizon, history.number) });
    this.loaded = true;
    serveRewrites(rpc, this.state, this.follower);
    rpc.serve(ANNOUNCE, (entry) => {
      this.log.learn(entry);
      this.inBackground(this.follower.advanceTo(entry.last).then(this.handover.follow));
    });
    await this.attend();
    await this.oids.topUp();
  }

  private announce(entry: Entry): void {
    const { rpc } = this.services;
    for (const { address } of this.membership.members) if (address !== rpc.address) rpc.tell(address, ANNOUNCE, entry);
  }

  private beat(): void {
    this.inBackground(this.attend());
    if (!this.loaded) return this.inBackground(this.lease.renew());
    this.inBackground(this.catchUp().catch((error: unknown) => this.giveUpIfStuck(error)));
    this.inBackground(this.oids.topUp());
    this.inBackground(this.garbage.collect());
  }

  /** A node that has ZooKeeper and still cannot follow would keep the log from being trimmed. */
  private async giveUpIfStuck(error: unknown): Promise<void> {
    await this.lease.renew();
    if (performance.now() - this.currentAt < 2 * RETRY_LIMIT_MS) return;
    this.services.report(error);
    await this.keeper.close();
  }

  /** The coordinator watches every node, and every node watches the coordinator. */
  private async followMembership(): Promise<void> {
    const { membership } = this;
    await membership.refresh();
    const leader = elected(membership.members);
    const watched = leader?.incarnation === membership.self.incarnation ? membership.members : [leader];
    for (const member of watched) if (member) this.inBackground(membership.probe(member));
    if (!this.loaded) return;
    await this.election.follow();
    this.inBackground(this.handover.follow());
  }

  private inBackground(work: Promise<unknown>): void {
    work.catch((error: unknown) => this.ended || error instanceof Unavailable || this.services.report(error));
  }

  private end(): void {
    this.ended = true;
    clearInterval(this.heartbeat);
    this.election.close();
    for (const tablet of this.state.history.storedTablets()) tablet.evict();
    for (const run of this.state.history.mergedRuns()) run.evict();
  }
}
