import { referencesTo } from '../../catalog/foreign-keys.ts';
import type { Table } from '../../catalog/objects.ts';
import type { TableSnapshot } from '../../storage/block.ts';
import type { Statement, Upserted } from '../../txn/transaction.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';

/** Passes a statement's writes on, and notes those that bear on foreign keys. Whatever writes rows goes through here. */
export class WatchedStatement implements Statement {
  constructor(
    private readonly inner: Statement,
    private readonly context: StatementContext,
  ) {}

  read(table: Table): TableSnapshot {
    return this.inner.read(table);
  }

  fetch(...args: Parameters<Statement['fetch']>): Promise<Batch> {
    return this.inner.fetch(...args);
  }

  lockForWriting(table: Table): Promise<void> {
    return this.inner.lockForWriting(table);
  }

  lockRows(...args: Parameters<Statement['lockRows']>): Promise<boolean> {
    return this.inner.lockRows(...args);
  }

  /** These rows were noted as the `newVersions` of a delete. */
  reinsert(table: Table, rows: Batch): Promise<void> {
    return this.inner.reinsert(table, rows);
  }

  release(): void {
    this.inner.release();
  }

  async insert(table: Table, rows: Batch): Promise<void> {
    await this.inner.insert(table, rows);
    if (table.foreignKeys) await this.context.keyChanges.noteInserted(table, rows);
  }

  async insertMissing(table: Table, rows: Batch, arbiters: readonly number[]): Promise<Int32Array> {
    const inserted = await this.inner.insertMissing(table, rows, arbiters);
    if (table.foreignKeys) await this.context.keyChanges.noteInserted(table, takeBatch(rows, inserted));
    return inserted;
  }

  async insertOrLock(table: Table, rows: Batch, arbiters: readonly number[]): Promise<Upserted> {
    const upserted = await this.inner.insertOrLock(table, rows, arbiters);
    if (table.foreignKeys) await this.context.keyChanges.noteInserted(table, takeBatch(rows, upserted.inserted));
    return upserted;
  }

  async delete(table: Table, rowIds: BigInt64Array, newVersions?: Batch): Promise<Int32Array> {
    const { inner, context } = this;
    const positions = await inner.delete(table, rowIds, newVersions);
    // The table's lock is held now, so no foreign key can be added until the transaction ends.
    if ((newVersions && table.foreignKeys?.length) || referencesTo(context.transaction.catalog, table).length > 0)
      await context.keyChanges.noteDeleted(inner, table, rowIds, positions, newVersions);
    return positions;
  }
}
