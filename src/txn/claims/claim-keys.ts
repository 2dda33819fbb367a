/**
 * Decides what becomes of a batch's rows in a table with unique keys, such that no other transaction can change it.
 *
 * All of the batch's keys are claimed first, so nobody else can commit one, and a single look then finds the rows that
 * have them. Mostly there are none. Otherwise that claim is traded for those rows and the keys that do go in.
 */
import type { KeySearch } from '../../storage/zones/key-search.ts';
import { RowSet } from '../../storage/zones/row-set.ts';
import type { RowAddress } from '../../storage/zones/tablet.ts';
import { SqlError } from '../../types/errors.ts';
import { plainBytes, takeVector } from '../../types/vector-ops.ts';
import type { BytesVector } from '../../types/vector.ts';
import { DuplicateKey, type OnDuplicate, type Verdict } from '../duplicates.ts';
import type { TakenKeys } from '../key-conflicts.ts';
import type { ClaimOutcome, KeyClaim, RowMode, Wanted } from './claims.ts';

export interface Placed extends Verdict {
  /** For each conflict, it has the other row as this transaction knows it. */
  readonly addresses: readonly RowAddress[];
}

export interface KeyedBatch {
  readonly searches: readonly KeySearch[];
  readonly action: OnDuplicate['action'] | undefined;
  /** Finds the live rows that have the batch's keys, in the newest state. */
  look(): Promise<TakenKeys>;
  /** Fails with `DuplicateKey`, or with 40001. */
  place(taken: TakenKeys): Placed;
  /** Returns the means to replace or give back the next claim. */
  mark(): { replace(wanted: Wanted): Promise<ClaimOutcome>; giveBack(): void };
  claim(wanted: Wanted): Promise<ClaimOutcome>;
  /** Is called each time that another writer was quicker. */
  lost(): void;
}

function keysToInsert(searches: readonly KeySearch[], inserted?: Int32Array): KeyClaim[] {
  return searches.map(({ index, keys }) => ({
    mode: 'insert',
    index: index.oid,
    keys: !inserted || inserted.length === keys.length ? keys : plainBytes(takeVector(keys, inserted) as BytesVector),
  }));
}

/** The mode in which the rows that conflict are held. With a second unique index, a replacement may change that key. */
function modeOfConflicts({ action, searches }: KeyedBatch): RowMode {
  if (action === 'replace') return searches.length > 1 ? 'delete' : 'replace';
  return action === 'lock' ? 'no key update' : 'watch';
}

function tryPlacing(batch: KeyedBatch, taken: TakenKeys): Placed | Error {
  try {
    return batch.place(taken);
  } catch (error) {
    if (error instanceof DuplicateKey || error instanceof SqlError) return error;
    throw error;
  }
}

export async function claimKeys(batch: KeyedBatch): Promise<Placed> {
  const { searches, action } = batch;
  for (;;) {
    const first = batch.mark();
    await batch.claim({ keys: keysToInsert(searches), searches, tentative: action !== undefined });
    const taken = await batch.look();
    if (taken.every(({ length }) => length === 0)) return batch.place(taken);

    // Even an error stands only if nobody is deleting the rows that cause it.
    const holders = taken.flatMap((rows) => rows.flatMap((holder) => holder?.address ?? []));
    const placed = tryPlacing(batch, taken);
    const isPlaced = !(placed instanceof Error);
    const rows: [RowMode, RowSet][] = [];
    if (isPlaced) rows.push([modeOfConflicts(batch), RowSet.at(placed.addresses)]);
    if (!isPlaced || placed.addresses.length < holders.length) rows.push(['watch', RowSet.at(holders)]);
    const keys = isPlaced ? keysToInsert(searches, placed.inserted) : [];
    let outcome = await first.replace({ rows, keys, ifFree: true });
    if (outcome === 'granted') {
      if (isPlaced) return placed;
      throw placed;
    }

    // Whoever holds the rows may go on to update them, and would then need the keys.
    first.giveBack();
    if (outcome === 'held') outcome = await batch.claim({ rows: rows.map(([mode, set]) => [asLock(mode), set]) });
    if (outcome === 'changed') batch.lost();
  }
}

/** Rows that are waited for are locked and not yet deleted, since the next look may decide otherwise. */
function asLock(mode: RowMode): RowMode {
  return mode === 'replace' ? 'no key update' : mode === 'delete' ? 'update' : mode;
}
