/** Finds the rows that hold a batch's keys in the newest state, or the transactions that must end before that is known. */
import { allEnded } from '../runtime/promises.ts';
import type { FoundRow } from '../storage/zones/fetch-rows.ts';
import type { KeyHit, KeySearch } from '../storage/zones/key-search.ts';
import type { TableVersion } from '../storage/zones/table-version.ts';
import { follow, type RowAddress } from '../storage/zones/tablet.ts';
import type { History } from './history.ts';
import type { LockOwner } from './waits.ts';
import type { Writer } from './writer.ts';

/** A live row with a wanted key. */
export interface KeyHolder extends FoundRow {
  /** Where it is now, which may differ from where it was found. */
  readonly address: RowAddress;
  readonly committed: boolean;
}

/** By the position of the row that wants the key. Empty when no key is taken. */
export type Holders = readonly (KeyHolder | undefined)[];

/** For each unique index. */
export type TakenKeys = readonly Holders[];

/** Try again once `lockOwner` has let go of something, which it has if its count of releases has moved on. */
export interface Blocked {
  readonly lockOwner: LockOwner;
  readonly releases: number;
}

export interface Probe {
  /** Of the batch. */
  readonly rows: number;
  /** Another transaction that had staged one of the keys. */
  readonly rival: Blocked | undefined;
  readonly committed: readonly KeyHit[][];
  readonly own: readonly KeyHit[][];
}

/**
 * The caller holds the table's key latch, so no key is staged meanwhile. Every source is taken at one instant, so a
 * key that is being committed or moved is in one of them.
 */
export async function probe(history: History, writer: Writer, searches: readonly KeySearch[]): Promise<Probe> {
  const { others } = writer;
  const before = others.map(({ lockOwner }) => ({ lockOwner, releases: lockOwner.releases }));
  const sources = [history.version(writer.filenode), writer.searchable, ...others.map(({ searchable }) => searchable)];
  const [committed, own, ...theirs] = await allEnded(
    sources.map((source) => allEnded(searches.map((search) => search.in(source)))),
  );
  const rival = before.find((_, at) => theirs[at].some((hits) => hits.length > 0));
  return { rows: searches[0].keys.length, rival, committed, own };
}

/**
 * Judges a probe's hits by the state now. A row that another transaction has deleted is in doubt; so is one that it
 * has only locked, if the caller means to change it.
 */
export function judge(found: Probe, newest: TableVersion, writer: Writer, toChange: boolean): TakenKeys | Blocked {
  if (found.rival) return found.rival;
  const taken = found.committed.map((): (KeyHolder | undefined)[] => []);
  if ([...found.committed, ...found.own].every((hits) => hits.length === 0)) return taken;
  const isLive = newest.liveness();
  const { deleted } = writer.staged;
  const others = writer.others.map(({ lockOwner, staged }) => ({ lockOwner, staged }));
  for (const [index, holders] of taken.entries()) {
    for (const committed of [true, false]) {
      for (const { row, state, offset } of (committed ? found.committed : found.own)[index]) {
        const address = follow({ tablet: state.tablet, offset });
        if (!address || deleted.has(address) || (committed && !isLive(address))) continue;
        const other = others.find(
          ({ staged }) => staged.deleted.has(address) || (toChange && staged.locked.has(address)),
        );
        if (other) return { lockOwner: other.lockOwner, releases: other.lockOwner.releases };
        if (holders.length === 0) holders.length = found.rows;
        holders[row] = { state, offset, address, committed };
      }
    }
  }
  return taken;
}

/** The address by which a snapshot knows the committed holder of a row's key; undefined if it does not see it. */
export type OldAddress = (index: number, row: number, holder: KeyHolder) => RowAddress | undefined;

export async function findInVersion(version: TableVersion, searches: readonly KeySearch[]): Promise<OldAddress> {
  const isLive = version.liveness();
  const hits = await allEnded(searches.map((search) => search.in(version)));
  const visible = hits.map((found) => {
    const addresses = found.map(({ row, state, offset }) => [row, { tablet: state.tablet, offset }] as const);
    return new Map(addresses.filter(([, address]) => isLive(address)));
  });
  return (index, row, { address }) => {
    const old = visible[index].get(row);
    const now = old && follow(old);
    return now?.tablet === address.tablet && now.offset === address.offset ? old : undefined;
  };
}
