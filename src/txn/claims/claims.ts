/**
 * A claim is a transaction's hold on a lock, or on some keys and rows of a table. Before a transaction changes
 * anything it claims it from the arbiter, and that is the only place where it waits for another transaction.
 *
 * Invariant: when a claim is granted, this node has applied every commit of those who held the same before.
 */
import type { KeySearch, Searchable } from '../../storage/zones/key-search.ts';
import type { RowSet } from '../../storage/zones/row-set.ts';
import type { SqlError } from '../../types/errors.ts';
import type { BytesVector } from '../../types/vector.ts';
import type { LockMode, RowLockMode } from '../transaction.ts';
import type { WaitOptions } from '../waits.ts';
import type { Resource } from './locks.ts';

/**
 * Besides PostgreSQL's four row locks, `delete` is held on a row that goes for good, and `replace` on one whose new
 * version has the same unique keys. `watch` waits for both of those, and holds nothing.
 */
export type RowMode = RowLockMode | 'delete' | 'replace' | 'watch';

/**
 * An update gives a row a new address, so FOR KEY SHARE also holds the row's unique keys, as `share`. They conflict
 * with the same keys as `remove`, and `insert` conflicts only with itself.
 */
export type KeyMode = 'insert' | 'share' | 'remove';

export interface KeyClaim {
  readonly mode: KeyMode;
  /** The OID of a unique index. */
  readonly index: number;
  readonly keys: BytesVector;
}

/** What a transaction wants of one table. It is granted all of it, or none. */
export interface Wanted<Rows = RowSet> {
  readonly rows?: readonly (readonly [RowMode, Rows])[];
  readonly keys?: readonly KeyClaim[];
  /** The keys are likely to be given back at once. */
  readonly tentative?: boolean;
  /** The answer is `held` where the claim would have to wait. */
  readonly ifFree?: boolean;
  /** It was granted before, by an arbiter that has gone. */
  readonly regains?: boolean;
  /** The keys to insert once more, in the form that can be looked for among another transaction's staged rows. */
  readonly searches?: readonly KeySearch[];
}

/**
 * `changed` means that one of the rows has been deleted, or has moved. `keys needed` means that another transaction
 * shares keys of the table, so the claim must name the keys of the rows that it would remove.
 */
export type ClaimOutcome = 'granted' | 'held' | 'changed' | 'keys needed';

/** One transaction's claims. It asks for one thing at a time, and gives back the latest first. */
export interface Claims<Mark = unknown> {
  /** Resolves with whether it had to wait. */
  lock(resource: Resource, mode: LockMode, wait: WaitOptions): Promise<boolean>;
  /** With `instead`, it takes the place of the one claim since that mark, which has all of its keys. */
  claim(filenode: number, wanted: Wanted, wait: WaitOptions, instead?: Mark): Promise<ClaimOutcome>;
  /** Says that every key that it has claimed to insert is now among these rows, so the arbiter need not keep them. */
  keysStaged(filenode: number, staged: { readonly searchable: Searchable }): void;
  mark(): Mark;
  /** Gives back all that was claimed since the mark, and fails the call that is waiting, if any. */
  rollBackTo(mark: Mark): void;
  /** The table's other writers let this one change rows first, until `giveWay`. */
  goFirst(filenode: number): void;
  giveWay(): void;
  /** Has `lost` called if a cluster takes the claims back before the transaction ends. */
  watch(lost: (reason: SqlError) => void): void;
  end(): void;
}
