/** One statement's reads and writes. It reads its snapshot, but its writes are checked against the newest state. */
import { isDeepStrictEqual } from 'node:util';
import type { Table, TableColumn } from '../catalog/objects.ts';
import type { TableSnapshot } from '../storage/block.ts';
import { everyRow } from '../storage/index/keys.ts';
import { Bitmap } from '../storage/zones/bitmap.ts';
import { fetchRows } from '../storage/zones/fetch-rows.ts';
import { KeySearch } from '../storage/zones/key-search.ts';
import type { Pace } from '../storage/zones/merge/pace.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import { snapshotOf, type TabletRows, type TableVersion } from '../storage/zones/table-version.ts';
import type { RowAddress, Tablet } from '../storage/zones/tablet.ts';
import { uniqueIndexes } from '../storage/zones/unique-keys.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import { takeArray, takeBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';
import { claimKeys, type Placed } from './claims/claim-keys.ts';
import type { Claims, RowMode } from './claims/claims.ts';
import type { Resource } from './claims/locks.ts';
import { affectedTwice, decide, DuplicateKey, type OnDuplicate } from './duplicates.ts';
import type { History, Snapshot } from './history.ts';
import { findInVersion, type OldAddress, type TakenKeys } from './key-conflicts.ts';
import { addressesAt, changedSince, undeletedRows } from './row-conflicts.ts';
import { TableWrite } from './table-write.ts';
import {
  RestartStatement,
  type LockMode,
  type RowLockMode,
  type Statement,
  type Transaction,
  type Upserted,
} from './transaction.ts';
import { NO_WAIT, type WaitOptions } from './waits.ts';
import type { Staged, Writer } from './writer.ts';

export interface StatementOwner extends Pick<Transaction, 'isolation' | 'catalog'> {
  readonly history: History;
  readonly pace: Pace;
  readonly claims: Claims;
  holds(resource: Resource, mode: LockMode): boolean;
  /** Takes a lock, and resolves with whether it had to wait. */
  acquire(resource: Resource, mode: LockMode, wait: WaitOptions): Promise<boolean>;
  /** Runs work that makes claims, one piece at a time. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result>;
  writerOf(filenode: number): Writer;
  /** Returns a check that fails once the transaction has rolled anything back, or has ended. */
  guard(): () => void;
  restarting(filenode: number): void;
  statementEnded(): void;
}

interface View {
  readonly committed: TableVersion;
  /** The committed ones, then the transaction's own. */
  readonly tablets: readonly TabletRows[];
  readonly snapshot: TableSnapshot;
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
    const { owner } = this;
    const waited = !owner.holds(table.oid, 'shared') && (await owner.acquire(table.oid, 'shared', this.waitOptions));
    await this.beginWrite(table);
    if (waited && !this.repeatable) throw new RestartStatement();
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

  async delete(table: Table, rowIds: BigInt64Array, newVersions?: Batch): Promise<Int32Array> {
    const write = await this.beginWrite(table);
    const { writer } = write.context;
    return this.owner.inTurn(async () => {
      const { positions, rows } = await this.claimRows(write, rowIds, async ({ positions, rows }) => {
        if (!newVersions) return [['delete', rows]];
        const isWhole = positions.length === rowIds.length;
        const addresses = (): RowAddress[] => addressesAt(rowIds, positions, this.tabletsOf(table));
        const updated = { rowIds: isWhole ? rowIds : takeArray(rowIds, positions), all: rows, addresses };
        return write.modesOfUpdate(updated, isWhole ? newVersions : takeBatch(newVersions, positions));
      });
      writer.delete(rows);
      writer.hasUpdated ||= newVersions !== undefined;
      return positions;
    });
  }

  async fetch(table: Table, rowIds: BigInt64Array, columns: readonly TableColumn[]): Promise<Batch> {
    const write = await this.beginWrite(table);
    return write.fetch(addressesAt(rowIds, everyRow(rowIds.length), this.tabletsOf(table)), columns);
  }

  async lockRows(table: Table, rowIds: BigInt64Array, wait: boolean, mode: RowLockMode = 'update'): Promise<boolean> {
    const write = await this.beginWrite(table, wait ? this.waitOptions : { ...this.waitOptions, lockTimeout: NO_WAIT });
    try {
      await this.owner.inTurn<unknown>(() =>
        mode === 'key share'
          ? this.shareKeys(write, rowIds)
          : this.claimRows(write, rowIds, async ({ rows }) => [[mode, rows]]),
      );
      return true;
    } catch (error) {
      if (!wait && error instanceof SqlError && error.code === '55P03') return false;
      throw error;
    }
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

  private stale({ filenode }: Table): Error {
    if (this.repeatable) return serializationFailure('update');
    this.outcome = 'restarting';
    this.owner.restarting(filenode);
    return new RestartStatement();
  }

  /** `wait` is for the rows. The table's lock is waited for as the statement says. */
  private async beginWrite(table: Table, wait = this.waitOptions): Promise<TableWrite> {
    const { owner } = this;
    const checkRunning = owner.guard();
    if (!owner.holds(table.oid, 'shared')) await owner.acquire(table.oid, 'shared', this.waitOptions);
    checkRunning();
    const isAlone = owner.holds(table.oid, 'exclusive');
    if (!isAlone && !isDeepStrictEqual(owner.catalog.get(table.oid), table)) throw new RestartStatement();
    const [writer, claims] = [owner.writerOf(table.filenode), isAlone ? undefined : owner.claims];
    const seen = (): TableVersion => this.viewOf(table).committed;
    return new TableWrite({ table, history: owner.history, writer, claims, wait, checkRunning, seen });
  }

  /** Claims those of the rows that the transaction has not deleted, in the modes that `modesOf` gives them. */
  private async claimRows(
    write: TableWrite,
    rowIds: BigInt64Array,
    modesOf: (found: ReturnType<typeof undeletedRows>) => Promise<[RowMode, RowSet][]>,
  ): Promise<ReturnType<typeof undeletedRows>> {
    const { table, writer, history, checkRunning } = write.context;
    for (;;) {
      checkRunning();
      const found = undeletedRows(rowIds, this.tabletsOf(table), writer.staged.deleted);
      if (changedSince(found.rows, found.positions.length, history.version(table.filenode))) throw this.stale(table);
      if (found.positions.length === 0) return found;
      if ((await write.claim({ rows: await modesOf(found) })) === 'granted') return found;
    }
  }

  private async shareKeys(write: TableWrite, rowIds: BigInt64Array): Promise<void> {
    const { table, writer, checkRunning } = write.context;
    checkRunning();
    const [tablets, { deleted, keyShared }] = [this.tabletsOf(table), writer.staged];
    const { positions } = undeletedRows(rowIds, tablets, deleted);
    const addresses = addressesAt(rowIds, positions, tablets).filter((address) => !keyShared.has(address));
    if (addresses.length === 0) return;
    if (!(await write.shareKeys(addresses))) throw this.stale(table);
    writer.noteKeyShared(RowSet.at(addresses));
  }

  /** Undefined for a table without unique keys, where every row goes in. */
  private async stage(table: Table, rows: Batch, onDuplicate?: OnDuplicate): Promise<Placed | undefined> {
    const write = await this.beginWrite(table);
    const searches = rows.length > 0 ? uniqueIndexes(table).map((index) => new KeySearch(table, index, rows)) : [];
    let placed: Placed | undefined;
    if (searches.length > 0)
      placed = await this.owner.inTurn(() => this.placeByKeys(write, rows, searches, onDuplicate));
    else this.append(write, rows);
    await write.context.writer.boundMemory();
    return placed;
  }

  /** `searches` are of exactly these rows. */
  private append(write: TableWrite, rows: Batch, searches: readonly KeySearch[] = []): void {
    const { table, writer, checkRunning } = write.context;
    checkRunning();
    if (rows.length === 0) return;
    const { tablet, offset } = writer.append(table, rows);
    for (const search of searches) tablet.noteKeys(search.index, offset, () => search.hashed);
    this.written &&= this.written.union(
      RowSet.of([[tablet, Bitmap.of(everyRow(rows.length).map((row) => offset + row))]]),
    );
  }

  private async placeByKeys(
    write: TableWrite,
    rows: Batch,
    searches: readonly KeySearch[],
    onDuplicate?: OnDuplicate,
  ): Promise<Placed> {
    const { table, writer, claims, checkRunning, seen } = write.context;
    const oldAddress = onDuplicate && this.repeatable ? await findInVersion(seen(), searches) : undefined;
    const placed = await claimKeys({
      searches,
      action: onDuplicate?.action,
      look: () => write.look(searches),
      place: (taken) => placeRows(searches, taken, onDuplicate, oldAddress),
      mark: () => write.mark(),
      claim: (wanted) => write.claim(wanted),
      lost: () => this.owner.restarting(table.filenode),
    }).catch((error: unknown) => {
      throw error instanceof DuplicateKey ? error.toSqlError(table, this.owner.catalog, this.format) : error;
    });
    checkRunning();
    const { inserted, addresses } = placed;
    if (onDuplicate?.action === 'replace' && addresses.length > 0) {
      writer.delete(RowSet.at(addresses));
      writer.hasUpdated = true;
    }
    if (onDuplicate?.action === 'lock') this.refuseWritten(addresses);
    if (inserted.length === rows.length) this.append(write, rows, searches);
    else this.append(write, takeBatch(rows, inserted));
    claims?.keysStaged(table.filenode, writer);
    return placed;
  }

  private refuseWritten(addresses: readonly RowAddress[]): void {
    this.written = this.written!.upToDate();
    if (RowSet.at(addresses).upToDate().intersects(this.written)) throw affectedTwice();
  }
}
