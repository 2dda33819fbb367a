/**
 * One node's time as coordinator. It alone appends to the commit log, so it is a single node's `CommitManager` with the
 * cluster's log under it. A term starts with a record, whose number names it, and is over as soon as another node
 * has appended, or may have.
 */
import type { Sequence } from '../../catalog/objects.ts';
import { decodeBatch } from '../../storage/batch-codec.ts';
import { LogArchive } from '../../storage/log/archive.ts';
import { OUTCOME_UNKNOWN } from '../../storage/log/log-files.ts';
import { SEGMENT_PREFIX, termOfKey } from '../../storage/zones/stored-tablet.ts';
import type { TableChange } from '../../storage/zones/table-version.ts';
import { CheckpointWriter } from '../../txn/checkpoint-files.ts';
import type { Checkpoint } from '../../txn/checkpoint.ts';
import type { LogRecord } from '../../txn/commit-log.ts';
import type { Commit } from '../../txn/commit.ts';
import type { Proposal } from '../../txn/committer.ts';
import { Garbage } from '../../maintenance/garbage.ts';
import type { Limits } from '../../txn/limits.ts';
import { CommitManager } from '../../maintenance/commit-manager.ts';
import { SqlError } from '../../types/errors.ts';
import type { Appender, Follower } from '../follower.ts';
import type { Lease } from '../lease.ts';
import { Superseded, type SharedLog } from '../log/shared-log.ts';
import { withRole, type Member } from '../members.ts';
import { HEARTBEAT_MS, type Membership } from '../membership.ts';
import type { Handler, Request, Rpc } from '../net/rpc.ts';
import { pause, Unavailable } from '../retry.ts';
import { epochsAfter } from '../placement.ts';
import type { State } from '../state.ts';
import { ClaimService } from './claim-service.ts';
import * as calls from './calls.ts';
import { ReclaimPeriod } from './reclaim-period.ts';
import { OwnersRewriter } from './rewrites.ts';
import { RoleLedger } from './role-ledger.ts';

export interface TermServices {
  readonly state: State;
  readonly follower: Follower;
  readonly log: SharedLog;
  readonly lease: Lease;
  readonly membership: Membership;
  readonly rpc: Rpc;
  readonly limits: Limits;
  readonly confirmOwner: () => Promise<void>;
  readonly report: (error: unknown) => void;
}

function outOfOffice(): Unavailable {
  return new Unavailable('this node is no longer the coordinator');
}

export class Term implements Appender {
  readonly number: number;
  over = false;
  private readonly claims: ClaimService;
  private readonly garbage: Garbage;
  private readonly checkpoints: CheckpointWriter;
  private readonly manager: CommitManager;
  private readonly reclaim: ReclaimPeriod;
  /** The ingest nodes as they were when the members were last followed. */
  private ingestNodes: readonly Member[];

  constructor(private readonly services: TermServices) {
    const { state, rpc, membership, limits } = services;
    const { history, files } = state;
    this.number = history.number + 1;
    this.claims = new ClaimService(history, (transaction) => this.logAbort(transaction));
    this.reclaim = new ReclaimPeriod(history.placement?.term, membership.members);
    this.ingestNodes = withRole(membership.members, 'ingest');
    this.checkpoints = new CheckpointWriter(state.objects, services.confirmOwner);
    this.garbage = new Garbage(history, files, async () => (await services.lease.slowest()).horizon);
    this.manager = new CommitManager({
      history,
      objects: state.objects,
      pool: state.pool,
      limits,
      report: (error) => this.report(error),
      garbage: this.garbage,
      archive: new LogArchive(state.objects, services.confirmOwner, this.number),
      merged: files.merged,
      log: { append: (first, records) => this.append(first, records), trim: (before) => this.trim(before) },
      save: (checkpoint) => this.save(checkpoint),
      rewriter: new OwnersRewriter(this, state, rpc, () => membership.members),
    });
  }

  /** Other nodes may see the term's record before this one does, so their calls are taken first. */
  async start(): Promise<void> {
    this.serveCalls();
    await this.place();
    this.check();
    this.reclaim.start(this.services.membership.silenceMs);
    this.inBackground(this.maintain());
  }

  /** Places the partitions on the ingest nodes that there are now. */
  async followMembers(): Promise<void> {
    const { membership, state } = this.services;
    const before = this.ingestNodes;
    this.ingestNodes = withRole(membership.members, 'ingest');
    this.reclaim.waitOnlyFor(membership.members);
    // One that is back under the same id may have lost its disk meanwhile.
    if (before.some((node) => !this.ingestNodes.includes(node))) this.inBackground(this.secure());
    if (String(state.history.placement!.owners) !== String(this.owners())) await this.place();
  }

  /** Leaves nothing that only the replicas have. No row moves while nodes are still naming those that they hold. */
  async secure(): Promise<void> {
    await this.reclaim.ended;
    this.check();
    await this.manager.checkpoint();
  }

  settled(): Promise<void> {
    return this.manager.committer.settled();
  }

  end(): void {
    if (this.over) return;
    this.over = true;
    this.manager.committer.stop(outOfOffice());
    this.claims.endAll();
    this.reclaim.end();
    void this.manager.scheduler.stop();
  }

  check(): void {
    if (this.over) throw outOfOffice();
  }

  private async maintain(): Promise<void> {
    await this.reclaim.ended;
    this.check();
    this.manager.scheduler.start();
    await this.secure();
    await this.sweep();
  }

  private inBackground(work: Promise<void>): void {
    work.catch((error: unknown) => this.report(error));
  }

  private report(error: unknown): void {
    if (!this.over) this.services.report(error);
  }

  private owners(): string[] {
    return withRole(this.services.membership.members, 'ingest')
      .map(({ id }) => id)
      .sort();
  }

  private async place(): Promise<void> {
    const { state, rpc } = this.services;
    const prepare = (): Commit => {
      const owners = this.owners();
      const epochs = epochsAfter(state.history.placement, owners, state.history.catalog);
      return { placement: { term: this.number, coordinator: rpc.address, owners, epochs } };
    };
    await this.manager.committer.propose({ alone: true, prepare });
  }

  private async append(first: number, records: readonly LogRecord[]): Promise<void> {
    try {
      await this.services.log.append(first, records);
    } catch (error) {
      if (error instanceof Superseded || (error as SqlError).code === OUTCOME_UNKNOWN) this.end();
      throw error;
    }
  }

  private async trim(before: number): Promise<void> {
    const { applied } = await this.services.lease.slowest();
    if (applied > 0) await this.services.log.trim(Math.min(before, applied + 1));
  }

  /** An ended term's state follows the next coordinator's, who may be saving the same checkpoint. */
  private async save(checkpoint: Checkpoint): Promise<void> {
    this.check();
    await this.checkpoints.save(checkpoint);
  }

  /** A file of an earlier term that no table names now never will be named. */
  private async sweep(): Promise<void> {
    const { history, objects } = this.services.state;
    const earlier = (await objects.list(SEGMENT_PREFIX)).filter((key) => termOfKey(key) < this.number);
    const named = new Set(history.files().map(({ key }) => key));
    this.garbage.retireObjects(earlier.filter((key) => !named.has(key)));
  }

  /** Every call waits alike, so they keep their order. */
  private serve<Input, Output>(call: calls.CoordinatorCall<Input, Output>, handler: Handler<Input, Output>): void {
    this.serveAtOnce(call, async (input, request) => {
      await this.reclaim.ended;
      this.check();
      if (request.hasHungUp()) throw new Unavailable('the caller has gone');
      return handler(input, request);
    });
  }

  private serveAtOnce<Input, Output>(
    call: calls.CoordinatorCall<Input, Output>,
    handler: Handler<Input, Output>,
  ): void {
    const { rpc, state } = this.services;
    rpc.serve(call, async ({ term, input }, request) => {
      this.check();
      if (term !== this.number) throw new Unavailable('the coordinator has changed');
      const output = await handler(input, request);
      return { number: state.history.number, output };
    });
  }

  private serveCalls(): void {
    const { claims, manager } = this;
    const { history } = this.services.state;
    this.serveAtOnce(calls.RESUME, ({ node, survivors }, request) => this.resume(node, survivors, request));
    this.serve(calls.LOCK, (asking, request) => this.whileInOffice(claims.lock(asking, request)));
    this.serve(calls.CLAIM, (asking, request) => this.whileInOffice(claims.claim(asking, request)));
    this.serve(calls.RELEASE, ({ transaction, claims: numbers }) => claims.release(transaction, numbers));
    this.serve(calls.GO_FIRST, ({ transaction, filenode }) => claims.goFirst(transaction, filenode));
    this.serve(calls.COMMIT, ({ transaction, body, batches }, request) => {
      const record = { body, batches: batches.map((parts) => decodeBatch(Buffer.concat(parts))) };
      return claims.commit(transaction, request, () => this.publish(record));
    });
    this.serve(calls.WATCH, (transaction) => this.whileInOffice(claims.ended(transaction)));
    this.serve(calls.END, (transaction) => this.whileInOffice(claims.end(transaction)));
    this.serve(calls.IN_OFFICE, () => {});
    this.serve(calls.ALLOCATE_TABLETS, ({ filenode, count }) => history.allocateTablets(filenode, count));
    this.serve(calls.ALLOCATE_OIDS, (count) => this.logged((history.nextOid += count) - count));
    this.serve(calls.DRAW, ({ sequence, count }) => this.logged(this.draw(sequence, count)));
    this.serve(calls.SET_VALUE, ({ sequence, last, called }) =>
      this.logged(manager.sequences.set(sequence, last, called)),
    );
    this.serve(calls.CHECKPOINT, () => this.whileInOffice(manager.checkpoint()));
    this.serve(calls.VACUUM, (filenode) => this.whileInOffice(manager.vacuum(filenode)));
    const roles = new RoleLedger();
    this.serve(calls.ENTER, ({ role, limits, ticket }, request) => roles.enter(role, limits, ticket, request));
    this.serve(calls.LEAVE, (ticket) => roles.leave(ticket));
    this.serve(calls.WROTE, ({ role, limits, rows }, { interrupt }) =>
      roles.usageOf(role).wrote(rows, limits, interrupt),
    );
  }

  private resume(node: string, survivors: readonly calls.Survivor[], request: Request): Promise<boolean[]> {
    const restored = survivors.map((each) => this.reclaim.admits(each.term) && this.claims.restore(each, request));
    this.reclaim.came(node);
    return Promise.all(restored);
  }

  private async logAbort(aborted: string): Promise<void> {
    const proposal = { prepare: () => ({ aborted }) };
    while (!this.over && !(await this.manager.committer.propose(proposal).catch(() => pause(HEARTBEAT_MS))));
  }

  /** What ends together with the term says nothing, and the caller goes to the next coordinator. */
  private whileInOffice<Result>(work: Promise<Result>): Promise<Result> {
    return work.finally(() => this.check());
  }

  /** Every record carries the counters, so one that follows makes `handedOut` final. */
  private async logged<Result>(handedOut: Result): Promise<Result> {
    await this.whileInOffice(this.manager.committer.sync());
    return handedOut;
  }

  /** Nothing is reserved ahead, so the history has each sequence's exact state for every node to show. */
  private draw(sequence: Sequence, count: number): calls.Drawn {
    const { sequences } = this.manager;
    const values = new BigInt64Array(count);
    let drawn = 0;
    try {
      for (; drawn < count; drawn++) values[drawn] = sequences.next(sequence);
      return { values };
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      return { values: values.slice(0, drawn), exhausted: { code: error.code, message: error.message } };
    } finally {
      sequences.unreserve();
    }
  }

  private async publish(record: LogRecord): Promise<boolean> {
    const { state, follower } = this.services;
    const commit = await state.open(record);
    const { tables = [] } = commit;
    let published = false;
    // It names no `files`: the gateway offers them again if no record is made.
    const proposal: Proposal = {
      prepare: (logTablet) => {
        if (!tables.every((change) => this.stillApplies(change))) return undefined;
        const placed = tables.map(({ appended, ...change }) => ({
          ...change,
          appended: appended && { ...appended, tablet: logTablet(change.filenode) },
        }));
        return { ...commit, tables: placed };
      },
      applied: () => {
        published = true;
        follower.noteFate(commit);
      },
    };
    await this.manager.commit(proposal, {
      segments: tables.some(({ added }) => added?.length),
      logRows: tables.some(({ appended }) => appended),
    });
    return published;
  }

  private stillApplies({ filenode, deleted = [], added = [] }: TableChange): boolean {
    if (deleted.length === 0) return true;
    const present = this.services.state.history.version(filenode);
    const own = new Set(added.map(({ id }) => id));
    return deleted.every(([id]) => present.find(id) || own.has(id));
  }
}
