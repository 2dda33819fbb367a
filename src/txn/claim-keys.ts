/**
 * Decides a batch's keys where other nodes write too. A decision is made on this node's state, the keys and rows that
 * it depends on are claimed, and it stands if the state that the claim brought gives the same decision.
 */
import type { KeySearch } from '../storage/zones/key-search.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import { follow, type RowAddress } from '../storage/zones/tablet.ts';
import { plainBytes, takeVector } from '../types/vector-ops.ts';
import type { BytesVector } from '../types/vector.ts';
import type { Wanted } from './claims.ts';
import { DuplicateKey, type OnDuplicate, type Verdict } from './duplicates.ts';
import type { KeyHolder, TakenKeys } from './key-conflicts.ts';

export interface Placed extends Verdict {
  /** For each conflict, the other row as this transaction knows it. */
  readonly addresses: readonly RowAddress[];
}

export interface Contender {
  readonly searches: readonly KeySearch[];
  readonly action: OnDuplicate['action'] | undefined;
  /** The table's newest version, or anything else that changes with it. */
  version(): unknown;
  look(): Promise<TakenKeys>;
  /** Fails with `DuplicateKey`. */
  place(taken: TakenKeys): Placed;
  claim(wanted: Wanted): Promise<(() => void) | undefined>;
  /** Called each time that another writer was quicker. */
  lost(): void;
}

function holdersOf(taken: TakenKeys): RowAddress[] {
  return taken.flatMap((holders) => holders.flatMap((holder) => holder?.address ?? []));
}

function sameHolders(before: TakenKeys, now: TakenKeys): boolean {
  const isSame = (old: KeyHolder | undefined, holder: KeyHolder | undefined): boolean => {
    if (!old || !holder) return old === holder;
    const moved = follow(old.address);
    return moved?.tablet === holder.address.tablet && moved.offset === holder.address.offset;
  };
  return now.every(
    (holders, index) =>
      holders.length === before[index].length &&
      Array.from(holders).every((holder, row) => isSame(before[index][row], holder)),
  );
}

function wantedFor(contender: Contender, taken: TakenKeys): Wanted {
  const watched = RowSet.at(holdersOf(taken));
  try {
    const { inserted, addresses } = contender.place(taken);
    const keys = contender.searches.map(({ index, keys: all }) => {
      return [
        index.oid,
        inserted.length === all.length ? all : plainBytes(takeVector(all, inserted) as BytesVector),
      ] as const;
    });
    const changed = (action: OnDuplicate['action']): RowSet | undefined =>
      contender.action === action ? RowSet.at(addresses) : undefined;
    return { keys, watched, deleted: changed('replace'), locked: changed('lock') };
  } catch (error) {
    // It is a duplicate only if nobody is deleting the other row.
    if (error instanceof DuplicateKey) return { watched };
    throw error;
  }
}

/** Resolves with the rows that hold the batch's keys, once no other transaction can change what follows from them. */
export async function claimKeys(contender: Contender): Promise<TakenKeys> {
  let version = contender.version();
  let taken = await contender.look();
  for (;;) {
    const giveBack = await contender.claim(wantedFor(contender, taken));
    if (giveBack && contender.version() === version) return taken;
    const before = taken;
    version = contender.version();
    taken = await contender.look();
    if (giveBack && sameHolders(before, taken)) return taken;
    giveBack?.();
    contender.lost();
  }
}
