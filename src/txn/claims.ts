/**
 * Where other nodes write too, a transaction cannot see its rivals. It asks an arbiter for what it needs instead, and
 * does all its waiting there. Each call returns once this node has applied all that was committed before the answer.
 */
import type { RowSet } from '../storage/zones/row-set.ts';
import type { SqlError } from '../types/errors.ts';
import type { BytesVector } from '../types/vector.ts';
import type { Proposal } from './committer.ts';
import type { Resource } from './locks.ts';
import type { LockMode } from './transaction.ts';
import type { WaitOptions } from './waits.ts';

/** Of one table. Rows that are not committed are nobody else's concern, and are ignored. */
export interface Wanted {
  /** Keys to insert, with the OID of their index. */
  readonly keys?: readonly (readonly [index: number, keys: BytesVector])[];
  readonly deleted?: RowSet;
  readonly locked?: RowSet;
  /** Rows that are relied on to be there. This waits for whoever is deleting them, and holds nothing. */
  readonly watched?: RowSet;
}

export interface Claims {
  /** Counts the claims held. */
  readonly count: number;
  /** Resolves with whether it had to wait. */
  lock(resource: Resource, mode: LockMode, waitOptions: WaitOptions): Promise<boolean>;
  /** Resolves with a function that gives the claim back, or undefined if one of the rows has been deleted or moved. */
  claim(filenode: number, wanted: Wanted, waitOptions: WaitOptions): Promise<(() => void) | undefined>;
  /** Gives back all but the first so many. */
  keep(count: number): void;
  /** The table's other writers let this one change rows first, until `giveWay`. */
  goFirst(filenode: number): void;
  giveWay(): void;
  /** Fails with 40001 if the claims have been lost. */
  confirm(): Promise<void>;
  /** Has `lost` called if they are, before the transaction ends. */
  watch(lost: (reason: SqlError) => void): void;
  /** The proposal may be prepared more than once. */
  commit(proposal: Proposal): Promise<void>;
  end(): void;
}
