/** Finds the rows that hold a batch's keys in the newest state. */
import { allEnded } from '../runtime/promises.ts';
import type { FoundRow } from '../storage/zones/fetch-rows.ts';
import type { KeySearch } from '../storage/zones/key-search.ts';
import type { TableVersion } from '../storage/zones/table-version.ts';
import { follow, type RowAddress } from '../storage/zones/tablet.ts';
import type { History } from './history.ts';
import type { Writer } from './writer.ts';

/** A live row with a wanted key. */
export interface KeyHolder extends FoundRow {
  /** Where it is now, which may differ from where it was found. */
  readonly address: RowAddress;
  readonly committed: boolean;
}

/** It is keyed by the position of the row that wants the key. It is empty when no key is taken. */
export type Holders = readonly (KeyHolder | undefined)[];

/** It has an entry for each unique index. */
export type TakenKeys = readonly Holders[];

/** Both sources are taken at one instant, so a key whose row is being moved is in one of them. */
export async function findHolders(
  history: History,
  writer: Writer,
  searches: readonly KeySearch[],
): Promise<TakenKeys> {
  const sources = [history.version(writer.filenode), writer.searchable];
  const found = await allEnded(sources.map((source) => allEnded(searches.map((search) => search.in(source)))));
  const taken = searches.map((): (KeyHolder | undefined)[] => []);
  if (found.flat().every((hits) => hits.length === 0)) return taken;
  const newest = history.version(writer.filenode);
  const { deleted } = writer.staged;
  for (const [index, holders] of taken.entries()) {
    for (const committed of [true, false]) {
      for (const { row, state, offset } of found[committed ? 0 : 1][index]) {
        const address = follow({ tablet: state.tablet, offset });
        if (!address || deleted.has(address) || (committed && !newest.isLive(address))) continue;
        if (holders.length === 0) holders.length = searches[index].keys.length;
        holders[row] = { state, offset, address, committed };
      }
    }
  }
  return taken;
}

/** The address by which a snapshot knows the committed holder of a row's key; undefined if it does not see it. */
export type OldAddress = (index: number, row: number, holder: KeyHolder) => RowAddress | undefined;

export async function findInVersion(version: TableVersion, searches: readonly KeySearch[]): Promise<OldAddress> {
  const hits = await allEnded(searches.map((search) => search.in(version)));
  const visible = hits.map((found) => {
    const addresses = found.map(({ row, state, offset }) => [row, { tablet: state.tablet, offset }] as const);
    return new Map(addresses.filter(([, address]) => version.isLive(address)));
  });
  return (index, row, { address }) => {
    const old = visible[index].get(row);
    const now = old && follow(old);
    return now?.tablet === address.tablet && now.offset === address.offset ? old : undefined;
  };
}
