/** What the engine and the executor ask of transactions. */
import type { Catalog } from '../catalog/catalog.ts';
import type { CatalogChange, Table, TableColumn } from '../catalog/objects.ts';
import type { Progress } from '../catalog/progress.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { TableSnapshot } from '../storage/block.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Batch } from '../types/vector.ts';

export type Isolation = 'read committed' | 'repeatable read';
export type LockMode = 'shared' | 'exclusive';

/** The strengths of `SELECT ... FOR`, which conflict as they do in PostgreSQL. */
export type RowLockMode = 'key share' | 'share' | 'no key update' | 'update';

export interface LockState {
  readonly resource: number | string;
  readonly mode: LockMode;
  readonly granted: boolean;
}

/**
 * The statement met a change committed after its snapshot, and has waited for it. The engine rolls back to a
 * savepoint taken before the statement, and binds and runs it again on a new snapshot.
 */
export class RestartStatement extends Error {}

/** The error of a statement that is still running when its transaction rolls back. */
export function transactionEnded(): SqlError {
  return new SqlError('57014', 'canceling statement because its transaction has been rolled back or has ended');
}

/** What became of rows whose keys may be taken. Positions are in the rows offered, and rise. */
export interface Upserted {
  readonly inserted: Int32Array;
  /** The rows that were left out because another row has their key. */
  readonly conflicting: Int32Array;
  /** For each of `conflicting`, the `ROW_ID` of that other row, which is now locked. */
  readonly rowIds: BigInt64Array;
  /** For each of `conflicting`, that other row. */
  readonly existing: Batch;
}

/**
 * One statement's view: a snapshot, plus what the transaction did before the statement began.
 *
 * Every change takes the table's shared lock, and waits for other writers of the same keys or rows. Rows are whole
 * and in table order, and their buffers must not be reused. NOT NULL and CHECK are the caller's.
 */
export interface Statement {
  /** A table that the transaction has locked exclusively shows its newest rows, so a rewrite loses none. */
  read(table: Table): TableSnapshot;
  /** Takes the shared lock ahead of any change. Under READ COMMITTED, a statement that had to wait starts again. */
  lockForWriting(table: Table): Promise<void>;
  /** Fails with 23505 on a duplicate, unless the table's `on_duplicate` option says to replace the older row. */
  insert(table: Table, rows: Batch): Promise<void>;
  /** Leaves out the rows whose key in one of the `arbiters` (index OIDs) is taken. Returns the others' positions. */
  insertMissing(table: Table, rows: Batch, arbiters: readonly number[]): Promise<Int32Array>;
  /** Like `insertMissing`, but fails with 21000 when a key's row was written by this statement. */
  insertOrLock(table: Table, rows: Batch, arbiters: readonly number[]): Promise<Upserted>;
  /**
   * Takes `ROW_ID`s that this statement was given. Returns the positions of those not deleted before. An update gives
   * the `newVersions` that it will reinsert, row for row: those that keep their unique keys do not conflict with
   * FOR KEY SHARE.
   */
  delete(table: Table, rowIds: BigInt64Array, newVersions?: Batch): Promise<Int32Array>;
  /**
   * Locks the rows until the transaction ends. Without `wait`, locks none and gives false if one is held. A row that
   * has changed since the snapshot restarts or fails the statement, unless the mode is `key share` and its keys stayed.
   */
  lockRows(table: Table, rowIds: BigInt64Array, wait: boolean, mode?: RowLockMode): Promise<boolean>;
  /** Reads columns of rows that this statement has just deleted or locked. */
  fetch(table: Table, rowIds: BigInt64Array, columns: readonly TableColumn[]): Promise<Batch>;
  /** Stages the new versions of deleted rows. A duplicate always fails. */
  reinsert(table: Table, rows: Batch): Promise<void>;
  /** Unpins the snapshot. A cursor's statement outlives the ones that follow it. */
  release(): void;
}

export interface Savepoint {
  readonly position: number;
}

export interface Transaction {
  /** May be changed until the first statement. */
  isolation: Isolation;
  /** The newest committed catalog, with this transaction's changes. The same object while neither changes. */
  readonly catalog: Catalog;
  /** `lockTimeout` is in milliseconds; 0 waits for ever. `format` is for the keys that errors show. */
  beginStatement(
    interrupt: Interrupt,
    lockTimeout: number,
    format: FormatContext,
    /** The statement sees the newest commits even under REPEATABLE READ, as a foreign key's check must. */
    readsNewest?: boolean,
  ): Statement;
  /**
   * Locks an object's OID or any other name until the transaction ends, or rolls back to before the call.
   * Fails with 40P01 on a deadlock. Read `catalog` again afterwards.
   */
  lock(resource: number | string, mode: LockMode, interrupt: Interrupt, lockTimeout: number): Promise<void>;
  /** A cluster can take back the locks granted so far. The transaction's next step then fails, but `lost` is told at once. */
  watchLocks(lost: (reason: SqlError) => void): void;
  /** What `lock` has granted, and what it is waiting for. */
  readonly lockStates: readonly LockState[];
  /**
   * The caller holds exclusive locks on what it changes. A table's new unique index needs a new `filenode`.
   * Put a table in the catalog before writing rows to it.
   */
  changeCatalog(changes: readonly CatalogChange[]): void;
  /** A subscription's newest committed progress, or what this transaction has made of it. */
  progress(subscription: number): Progress;
  /** The caller holds the subscription's exclusive lock. */
  setProgress(subscription: number, progress: Progress): void;
  savepoint(): Savepoint;
  /** The savepoint stays valid; later ones do not. */
  rollbackTo(savepoint: Savepoint): void;
  /** Whether a rollback would end it just as a commit would. */
  readonly onlyRead: boolean;
  /** Resolves when durable and visible. On failure the transaction is rolled back. */
  commit(): Promise<void>;
  /** Does nothing once the transaction has ended. */
  rollback(): void;
}
