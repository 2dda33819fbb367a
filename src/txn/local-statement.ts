/** One statement's reads and writes. It reads its snapshot, but its writes are checked against the newest state. */
import { isDeepStrictEqual } from 'node:util';
import type { Table } from '../catalog/objects.ts';
import type { TableSnapshot } from '../storage/block.ts';
import { everyRow } from '../storage/index/keys.ts';
import { Bitmap } from '../storage/zones/bitmap.ts';
import { fetchRows } from '../storage/zones/fetch-rows.ts';
import { KeySearch } from '../storage/zones/key-search.ts';
import type { Pace } from '../storage/zones/merge/pace.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import { snapshotOf, type TableVersion, type TabletRows } from '../storage/zones/table-version.ts';
import type { RowAddress, Tablet } from '../storage/zones/tablet.ts';
import { uniqueIndexes } from '../storage/zones/unique-keys.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import { takeBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';
import { claimKeys, type Placed } from './claim-keys.ts';
import type { Claims, Wanted } from './claims.ts';
import { affectedTwice, decide, DuplicateKey, type OnDuplicate } from './duplicates.ts';
import type { History, Snapshot } from './history.ts';
import { findInVersion, judge, probe, type Blocked, type OldAddress, type TakenKeys } from './key-conflicts.ts';
import type { Resource } from './locks.ts';
import { changedSince, holderOfAny, undeletedRows } from './row-conflicts.ts';
import { RestartStatement, type LockMode, type Statement, type Transaction, type Upserted } from './transaction.ts';
import { NO_WAIT, type LockOwner, type WaitOptions } from './waits.ts';
import type { Staged, Writer } from './writer.ts';

export interface StatementOwner extends Pick<Transaction, 'isolation' | 'catalog' | 'lock'> {
  readonly history: History;
  readonly lockOwner: LockOwner;
  readonly pace: Pace;
  readonly remote: Claims | undefined;
  holds(resource: Resource, mode: LockMode): boolean;
  writerOf(filenode: number): Writer;
  /** Returns a check that fails once the transaction has rolled anything back, or has ended. */
  guard(): () => void;
  restarting(writer: Writer): void;
  statementEnded(): void;
}

interface View {
  readonly committed: TableVersion;
  /** The committed ones, then the transaction's own. */
  readonly tablets: readonly TabletRows[];
  readonly snapshot: TableSnapshot;
}

/** One call that changes a table. */
interface Write {
  readonly table: Table;
  readonly writer: Writer;
  readonly checkRunning: () => void;
  /** Where the table's other writers are kept off, if they can be on other nodes. */
  readonly remote: Claims | undefined;
}

function serializationFailure(cause: string): SqlError {
  return new SqlError('40001', `could not serialize access due to concurrent ${cause}`);
}

function placeRows(
  searches: readonly KeySearch[],
  taken: TakenKeys,
  onDuplicate: OnDuplicate | undefined,
  oldAddress: OldAddress | undefined,
): Placed {
  const { inserted, conflicts } = decide(searches, taken, onDuplicate);
  const addresses = conflicts.map(({ row, index, holder }) => {
    const address = oldAddress && holder.committed ? oldAddress(index, row, holder) : holder.address;
    if (!address) throw serializationFailure('update');
    return address;
  });
  return { inserted, conflicts, addresses };
}

export class LocalStatement implements Statement {
  /** By filenode, as is the next. */
  private readonly views = new Map<number, View>();
  /** The tablets that the row ids given out refer to, by id. */
  private known: Map<number, Map<number, Tablet>> | undefined;
  /** The rows that it has staged since it began to upsert. */
  private written: RowSet | undefined;
  private outcome: 'running' | 'restarting' | 'released' = 'running';

  constructor(
    private readonly owner: StatementOwner,
    private readonly snapshot: Snapshot,
    private readonly staged: ReadonlyMap<number, Staged>,
    private readonly waitOptions: WaitOptions,
    private readonly format: FormatContext,
  ) {}

  read(table: Table): TableSnapshot {
    this.owner.pace.noteRead();
    return this.viewOf(table).snapshot;
  }

  async lockForWriting(table: Table): Promise<void> {
    const { waits } = this.owner.lockOwner;
    await this.beginWrite(table);
    if (this.owner.lockOwner.waits !== waits && !this.repeatable) throw new RestartStatement();
  }

  async insert(table: Table, rows: Batch): Promise<void> {
    const replaces = table.options.on_duplicate === 'replace';
    const primary = replaces ? table.indexes.find(({ constraint }) => constraint?.kind === 'primary') : undefined;
    await this.stage(table, rows, primary && { action: 'replace', arbiters: [primary.oid] });
  }

  async reinsert(table: Table, rows: Batch): Promise<void> {
    await this.stage(table, rows);
  }

  async insertMissing(table: Table, rows: Batch, arbiters: readonly number[]): Promise<Int32Array> {
    return (await this.stage(table, rows, { action: 'skip', arbiters }))?.inserted ?? everyRow(rows.length);
  }

  async insertOrLock(table: Table, rows: Batch, arbiters: readonly number[]): Promise<Upserted> {
    this.written ??= RowSet.EMPTY;
    const placed = await this.stage(table, rows, { action: 'lock', arbiters });
    const { inserted = everyRow(rows.length), conflicts = [], addresses = [] } = placed ?? {};
    const known = this.tabletsOf(table);
    for (const { tablet } of addresses) known.set(tablet.id, tablet);
    const holders = conflicts.map(({ holder }) => holder);
    return {
      inserted,
      conflicting: Int32Array.from(conflicts, ({ row }) => row),
      rowIds: BigInt64Array.from(addresses, ({ tablet, offset }) => tablet.rowId(offset)),
      existing: await fetchRows(holders, table.columns),
    };
  }

  async delete(table: Table, rowIds: BigInt64Array): Promise<Int32Array> {
    return this.takeRows(await this.beginWrite(table), rowIds, 'delete', this.waitOptions);
  }

  async lockRows(table: Table, rowIds: BigInt64Array, wait: boolean): Promise<boolean> {
    const write = await this.beginWrite(table);
    try {
      await this.takeRows(
        write,
        rowIds,
        'lock',
        wait ? this.waitOptions : { ...this.waitOptions, lockTimeout: NO_WAIT },
      );
      return true;
    } catch (error) {
      if (!wait && error instanceof SqlError && error.code === '55P03') return false;
      throw error;
    }
  }

  /** Every wait for the rows is under `waitOptions`, not the statement's own. */
  private async takeRows(
    write: Write,
    rowIds: BigInt64Array,
    action: 'delete' | 'lock',
    waitOptions: WaitOptions,
  ): Promise<Int32Array> {
    const { table, writer } = write;
    if (waitOptions.lockTimeout !== NO_WAIT) await this.letStarvedGoFirst(write);
    const undeleted = (): ReturnType<typeof undeletedRows> => {
      write.checkRunning();
      const found = undeletedRows(rowIds, this.tabletsOf(table), writer.staged.deleted);
      if (!changedSince(found.rows, found.positions.length, this.owner.history.version(table.filenode))) return found;
      throw this.stale(writer);
    };
    const wanted = (): Wanted => ({ [action === 'lock' ? 'locked' : 'deleted']: undeleted().rows });
    while (write.remote && !(await write.remote.claim(table.filenode, wanted(), waitOptions)));
    let deleted!: Int32Array;
    await this.owner.lockOwner.until(() => {
      const { positions, rows } = undeleted();
      const holder = holderOfAny(rows, writer.others);
      if (holder) return { holders: [holder] };
      writer[action](rows);
      deleted = positions;
      return undefined;
    }, waitOptions);
    return deleted;
  }

  release(): void {
    if (this.outcome === 'released') return;
    if (this.outcome === 'running') this.owner.statementEnded();
    this.outcome = 'released';
    this.owner.history.unpin(this.snapshot);
  }

  private get repeatable(): boolean {
    return this.owner.isolation === 'repeatable read';
  }

  private committedVersion({ oid, filenode }: Table): TableVersion {
    const { owner, snapshot } = this;
    if (owner.holds(oid, 'exclusive')) return owner.history.version(filenode);
    const then = snapshot.catalog.getAs('table', oid);
    if (then?.filenode === filenode) return owner.history.version(filenode, snapshot);
    // The rows that the snapshot saw are under another definition; to show none would be a wrong answer.
    if (owner.catalog.getAs('table', oid)?.filenode !== filenode || (then && this.repeatable)) {
      throw serializationFailure('rewrite of the table');
    }
    return owner.history.version(filenode, this.repeatable ? snapshot : undefined);
  }

  private viewOf(table: Table): View {
    let view = this.views.get(table.filenode);
    if (!view) {
      const committed = this.committedVersion(table);
      const own = this.staged.get(table.filenode);
      const tablets = own ? committed.tablets.concat(own.tablets) : committed.tablets;
      const snapshot = own
        ? snapshotOf(tablets, committed.indexes.over(tablets), own.deleted.upToDate())
        : committed.snapshot;
      view = { committed, tablets, snapshot };
      this.views.set(table.filenode, view);
    }
    return view;
  }

  private tabletsOf(table: Table): Map<number, Tablet> {
    this.known ??= new Map();
    if (!this.known.has(table.filenode)) {
      this.known.set(table.filenode, new Map(this.viewOf(table).tablets.map(({ tablet }) => [tablet.id, tablet])));
    }
    return this.known.get(table.filenode)!;
  }

  private stale(writer: Writer): Error {
    if (this.repeatable) return serializationFailure('update');
    this.outcome = 'restarting';
    this.owner.restarting(writer);
    return new RestartStatement();
  }

  private async beginWrite(table: Table): Promise<Write> {
    const { owner, waitOptions } = this;
    const checkRunning = owner.guard();
    await owner.lock(table.oid, 'shared', waitOptions.interrupt, waitOptions.lockTimeout);
    checkRunning();
    if (!owner.holds(table.oid, 'exclusive') && !isDeepStrictEqual(owner.catalog.get(table.oid), table)) {
      throw new RestartStatement();
    }
    const remote = owner.holds(table.oid, 'exclusive') ? undefined : owner.remote;
    return { table, writer: owner.writerOf(table.filenode), checkRunning, remote };
  }

  private async letStarvedGoFirst({ writer, checkRunning }: Write): Promise<void> {
    const { lockOwner } = this.owner;
    if (writer.peers.starved.size === 0) return;
    await lockOwner.until((jumpQueue) => {
      checkRunning();
      const queue = [...writer.peers.starved];
      const previous = queue[(queue.includes(lockOwner) ? queue.indexOf(lockOwner) : queue.length) - 1];
      return previous && !jumpQueue ? { holders: [], ahead: [previous] } : undefined;
    }, this.waitOptions);
  }

  /** Undefined for a table without unique keys, where every row goes in. */
  private async stage(table: Table, rows: Batch, onDuplicate?: OnDuplicate): Promise<Placed | undefined> {
    const write = await this.beginWrite(table);
    const searches = rows.length > 0 ? uniqueIndexes(table).map((index) => new KeySearch(table, index, rows)) : [];
    let placed: Placed | undefined;
    if (searches.length > 0) placed = await this.placeByKeys(write, rows, searches, onDuplicate);
    else this.append(write, rows);
    await write.writer.boundMemory();
    return placed;
  }

  /** `searches` are of exactly these rows. */
  private append({ table, writer, checkRunning }: Write, rows: Batch, searches: readonly KeySearch[] = []): void {
    checkRunning();
    if (rows.length === 0) return;
    const { tablet, offset } = writer.append(table, rows);
    for (const search of searches) tablet.noteKeys(search.index, offset, () => search.hashed);
    this.written &&= this.written.union(
      RowSet.of([[tablet, Bitmap.of(everyRow(rows.length).map((row) => offset + row))]]),
    );
  }

  private async placeByKeys(
    write: Write,
    rows: Batch,
    searches: readonly KeySearch[],
    onDuplicate?: OnDuplicate,
  ): Promise<Placed> {
    if (onDuplicate && onDuplicate.action !== 'skip') await this.letStarvedGoFirst(write);
    try {
      for (;;) {
        const result = await write.writer.peers.keyLatch.run(() => this.tryKeys(write, rows, searches, onDuplicate));
        if ('inserted' in result) return result;
        await this.owner.lockOwner.until(() => {
          write.checkRunning();
          return result.lockOwner.releases === result.releases ? { holders: [result.lockOwner] } : undefined;
        }, this.waitOptions);
      }
    } catch (error) {
      throw error instanceof DuplicateKey ? error.toSqlError(write.table, this.owner.catalog, this.format) : error;
    }
  }

  private async tryKeys(
    write: Write,
    rows: Batch,
    searches: readonly KeySearch[],
    onDuplicate?: OnDuplicate,
  ): Promise<Placed | Blocked> {
    const { table, writer, remote } = write;
    const { history } = this.owner;
    const oldAddress =
      onDuplicate && this.repeatable ? await findInVersion(this.viewOf(table).committed, searches) : undefined;
    const place = (taken: TakenKeys): Placed => placeRows(searches, taken, onDuplicate, oldAddress);
    const toChange = !!onDuplicate && onDuplicate.action !== 'skip';
    const version = (): TableVersion => history.version(table.filenode);
    const taken = remote
      ? await claimKeys({
          searches,
          action: onDuplicate?.action,
          version,
          place,
          look: async () => judge(await probe(history, writer, searches), version(), writer, toChange) as TakenKeys,
          claim: (wanted) => remote.claim(table.filenode, wanted, this.waitOptions),
          lost: () => this.owner.restarting(writer),
        })
      : judge(await probe(history, writer, searches), version(), writer, toChange);
    // Nothing waits from here on, so what is judged is what is staged against.
    write.checkRunning();
    if ('lockOwner' in taken) return taken;
    const placed = place(taken);
    const { inserted, addresses } = placed;
    if (onDuplicate?.action === 'replace') writer.delete(RowSet.at(addresses));
    if (onDuplicate?.action === 'lock') this.lockForUpsert(writer, addresses);
    if (inserted.length === rows.length) this.append(write, rows, searches);
    else this.append(write, takeBatch(rows, inserted));
    return placed;
  }

  private lockForUpsert(writer: Writer, addresses: readonly RowAddress[]): void {
    const rows = RowSet.at(addresses).upToDate();
    this.written = this.written!.upToDate();
    if (rows.intersects(this.written)) throw affectedTwice();
    writer.lock(rows);
  }
}
