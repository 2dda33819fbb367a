/** What the engine and the executor ask of transactions. */
import type { Catalog } from '../catalog/catalog.ts';
import type { CatalogChange, Table } from '../catalog/objects.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { TableSnapshot } from '../storage/block.ts';
import type { Batch } from '../types/vector.ts';

export type Isolation = 'read committed' | 'repeatable read';

/**
 * The statement met a change committed after its snapshot, and has waited for it. The engine undoes the statement
 * and binds and runs it again on a new snapshot. Locks are kept, so it makes progress.
 */
export class RestartStatement extends Error {}

/** One statement's view: a snapshot, plus what the transaction did before the statement began. */
export interface Statement {
  read(table: Table): TableSnapshot;
  /**
   * Stages whole rows in table order. Takes the table's shared lock, waits for writers of the same keys, and fails
   * with 23505 on a duplicate. NOT NULL and CHECK are the caller's.
   */
  insert(table: Table, rows: Batch): Promise<void>;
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
  /** `lockTimeout` is in milliseconds; 0 waits for ever. */
  beginStatement(interrupt: Interrupt, lockTimeout: number): Statement;
  /**
   * Locks an object's OID or any other name until the transaction ends, or rolls back to before the call.
   * Fails with 40P01 on a deadlock. Read `catalog` again afterwards.
   */
  lock(
    resource: number | string,
    mode: 'shared' | 'exclusive',
    interrupt: Interrupt,
    lockTimeout: number,
  ): Promise<void>;
  /** The caller holds exclusive locks on what it changes. A table's new unique index needs new `storage`. */
  changeCatalog(changes: readonly CatalogChange[]): void;
  savepoint(): Savepoint;
  rollbackTo(savepoint: Savepoint): void;
  /** Resolves when durable and visible. On failure the transaction is rolled back. */
  commit(): Promise<void>;
  rollback(): void;
}
