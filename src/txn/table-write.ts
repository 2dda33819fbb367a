/** One call of a statement that changes or locks rows of one table: it claims what it needs, and then stages. */
import type { Table, TableColumn } from '../catalog/objects.ts';
import { compareBytes } from '../storage/index/keys.ts';
import { fetchRows, fetchScanned, type FoundRow } from '../storage/zones/fetch-rows.ts';
import { KeySearch } from '../storage/zones/key-search.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import type { TableVersion } from '../storage/zones/table-version.ts';
import { follow, type RowAddress } from '../storage/zones/tablet.ts';
import { keyColumns, keyPositions, keysOf, uniqueIndexes } from '../storage/zones/unique-keys.ts';
import type { Batch } from '../types/vector.ts';
import type { KeyedBatch } from './claims/claim-keys.ts';
import type { ClaimOutcome, Claims, KeyClaim, KeyMode, RowMode, Wanted } from './claims/claims.ts';
import type { History } from './history.ts';
import { findHolders, type TakenKeys } from './key-conflicts.ts';
import type { WaitOptions } from './waits.ts';
import type { Writer } from './writer.ts';

export interface WriteContext {
  readonly table: Table;
  readonly history: History;
  readonly writer: Writer;
  /** It is undefined while the transaction has the table to itself. */
  readonly claims: Claims | undefined;
  readonly wait: WaitOptions;
  /** Fails once the transaction has rolled anything back, or has ended. */
  readonly checkRunning: () => void;
  /** Gives the committed rows that the statement's snapshot shows. */
  readonly seen: () => TableVersion;
}

/** The rows that an update deletes, in three forms. Making their addresses takes an object for each. */
interface UpdatedRows {
  readonly rowIds: BigInt64Array;
  readonly all: RowSet;
  readonly addresses: () => RowAddress[];
}

function sameBytes(...both: [ArrayBufferView, ArrayBufferView]): boolean {
  const [left, right] = both.map((view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength));
  return Buffer.compare(left, right) === 0;
}

function addressesIn(rows: RowSet): RowAddress[] {
  const addresses: RowAddress[] = [];
  for (const [tablet, offsets] of rows.latest) offsets.forEach((offset) => addresses.push({ tablet, offset }));
  return addresses;
}

export class TableWrite {
  constructor(readonly context: WriteContext) {}

  /** Names the keys of the rows that it would remove, where the arbiter needs them. */
  async claim(wanted: Wanted, instead?: unknown): Promise<Exclude<ClaimOutcome, 'keys needed'>> {
    const { table, claims, writer, wait, checkRunning } = this.context;
    checkRunning();
    if (!claims) return 'granted';
    const removed = wanted.rows?.find(([mode]) => mode === 'delete' || mode === 'update')?.[1];
    // Others know a row that this transaction has updated only by its old address, or by its keys.
    const mayBeUpdated = removed && writer.hasUpdated && writer.isOwn(removed);
    let outcome = mayBeUpdated ? 'keys needed' : await claims.claim(table.filenode, wanted, wait, instead);
    if (outcome === 'keys needed') {
      const keys = await this.keyClaims('remove', addressesIn(removed!));
      checkRunning();
      if (!keys) return 'changed';
      outcome = await claims.claim(
        table.filenode,
        { ...wanted, keys: [...(wanted.keys ?? []), ...keys] },
        wait,
        instead,
      );
    }
    checkRunning();
    return outcome as Exclude<ClaimOutcome, 'keys needed'>;
  }

  mark(): ReturnType<KeyedBatch['mark']> {
    const { claims, checkRunning } = this.context;
    const mark = claims?.mark();
    return {
      replace: (wanted) => this.claim(wanted, mark),
      giveBack() {
        checkRunning();
        claims?.rollBackTo(mark);
      },
    };
  }

  look(searches: readonly KeySearch[]): Promise<TakenKeys> {
    return findHolders(this.context.history, this.context.writer, searches);
  }

  /**
   * Locks the rows, or the versions that committed updates have made of them, FOR KEY SHARE. Says whether they are all
   * still there.
   */
  async shareKeys(addresses: readonly RowAddress[]): Promise<boolean> {
    const { table } = this.context;
    const found = await this.fetchKeyColumns(addresses);
    if (!found) return false;
    const searches = uniqueIndexes(table).map((index) => new KeySearch(table, index, found));
    const keys = searches.map(({ index, keys }): KeyClaim => ({ mode: 'share', index: index.oid, keys }));
    while ((await this.claim({ keys, rows: [['key share', RowSet.at(addresses)]] })) !== 'granted') {
      const taken = await this.look(searches);
      const successors = addresses.map((address, row) => {
        const holders = taken.filter((_, at) => !searches[at].keys.nulls?.[row]).map((rows) => rows[row]?.address);
        if (holders.length === 0) return this.isLive(address) ? address : undefined;
        const [first] = holders;
        return holders.every((each) => each?.tablet === first?.tablet && each?.offset === first?.offset)
          ? first
          : undefined;
      });
      if (successors.includes(undefined)) return false;
      addresses = successors as RowAddress[];
    }
    return true;
  }

  /** Splits rows that an update deletes by whether their new versions, row for row, keep all their unique keys. */
  async modesOfUpdate({ rowIds, addresses, all }: UpdatedRows, versions: Batch): Promise<[RowMode, RowSet][]> {
    const { table, claims, seen } = this.context;
    const columns = this.keyColumns();
    if (!claims || columns.length === 0) return [['replace', all]];
    const scanned = await fetchScanned(rowIds, (id) => seen().find(id), columns);
    const old = scanned ? this.inTableOrder(scanned, columns) : await this.fetchKeyColumns(addresses());
    if (!old) return [['delete', all]];
    const changed = new Set<number>();
    for (const index of uniqueIndexes(table)) {
      const positions = keyPositions(table, index);
      const [before, after] = [old, versions].map((rows) =>
        keysOf(
          table,
          index,
          positions.map((at) => rows.columns[at]),
        ),
      );
      if (sameBytes(before.data, after.data) && sameBytes(before.offsets, after.offsets)) continue;
      for (let row = 0; row < after.length; row++) if (compareBytes(before, row, after, row) !== 0) changed.add(row);
    }
    if (changed.size === 0) return [['replace', all]];
    const rows = addresses();
    return [
      ['delete', RowSet.at(rows.filter((_, row) => changed.has(row)))],
      ['replace', RowSet.at(rows.filter((_, row) => !changed.has(row)))],
    ];
  }

  private keyColumns(): TableColumn[] {
    const { table } = this.context;
    return [...new Set(uniqueIndexes(table).flatMap((index) => keyColumns(table, index)))];
  }

  private inTableOrder({ length, columns: vectors }: Batch, columns: readonly TableColumn[]): Batch {
    return { length, columns: this.context.table.columns.map((column) => vectors[columns.indexOf(column)]) };
  }

  private isLive(address: RowAddress): boolean {
    const { table, history } = this.context;
    const now = follow(address);
    return !!now && !history.version(table.filenode).stateOf(now.tablet)?.deleted.has(now.offset);
  }

  private async keyClaims(mode: KeyMode, addresses: readonly RowAddress[]): Promise<KeyClaim[] | undefined> {
    const { table } = this.context;
    const found = await this.fetchKeyColumns(addresses);
    return (
      found &&
      uniqueIndexes(table).map((index) => ({ mode, index: index.oid, keys: new KeySearch(table, index, found).keys }))
    );
  }

  /** The batch is in table order, with only the columns of unique keys filled in. It is undefined if a row is gone. */
  private async fetchKeyColumns(addresses: readonly RowAddress[]): Promise<Batch | undefined> {
    const columns = this.keyColumns();
    if (columns.length === 0) return { length: addresses.length, columns: [] };
    const rows = this.locate(addresses);
    return rows && this.inTableOrder(await fetchRows(rows, columns), columns);
  }

  /** The transaction holds the rows, so none is gone. */
  fetch(addresses: readonly RowAddress[], columns: readonly TableColumn[]): Promise<Batch> {
    return fetchRows(this.locate(addresses)!, columns);
  }

  /** A row is read from the snapshot where that has it, since the statement has just brought those blocks into the cache. */
  private locate(addresses: readonly RowAddress[]): FoundRow[] | undefined {
    const { table, history, writer, seen } = this.context;
    const rows: FoundRow[] = [];
    let last: FoundRow['state'] | undefined;
    for (const address of addresses) {
      if (last?.tablet !== address.tablet) last = seen().stateOf(address.tablet);
      if (last && address.offset < last.rows) {
        rows.push({ state: last, offset: address.offset });
        continue;
      }
      const now = follow(address);
      last = now && (writer.stateOf(now.tablet) ?? history.version(table.filenode).stateOf(now.tablet));
      if (!last) return undefined;
      rows.push({ state: last, offset: now!.offset });
    }
    return rows;
  }
}
