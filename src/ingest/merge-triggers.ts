/**
 * Fires a table's triggers for a merge of rows by their keys, as an upsert would: the BEFORE INSERT ones for every row,
 * and then the INSERT ones for the rows that were new and the UPDATE ones for those that changed an older row.
 */
import type { Table } from '../catalog/objects.ts';
import type { EventTriggers, Survivors } from '../exec/context.ts';
import { TriggerQueue } from '../procedures/triggers.ts';
import type { StatementContext } from '../statements/context.ts';
import { sliceBatch, takeBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';

export class MergeTriggers {
  private readonly queue: TriggerQueue;
  private readonly onInsert: EventTriggers;
  private readonly onUpdate: EventTriggers;
  /** These are the older rows whose new versions are yet to be written. */
  private replaced: Batch | undefined;

  constructor(table: Table, context: StatementContext) {
    this.queue = new TriggerQueue(context);
    this.onInsert = this.queue.of(table, 'insert');
    this.onUpdate = this.queue.of(table, 'update');
  }

  async beforeInsert(rows: Batch): Promise<Survivors | undefined> {
    await this.onInsert.start();
    return this.onInsert.firesBeforeRows ? this.onInsert.before(undefined, rows) : undefined;
  }

  inserted(rows: Batch): Promise<void> {
    return this.onInsert.after(undefined, rows);
  }

  async beforeUpdate(old: Batch, next: Batch): Promise<Survivors> {
    await this.onUpdate.start();
    const left = await this.onUpdate.before(old, next);
    this.replaced = takeBatch(old, left.positions);
    return left;
  }

  /** The rows are the next of the new versions, or new rows where none is awaited. */
  written(rows: Batch): Promise<void> {
    const { replaced } = this;
    if (!replaced?.length) return this.inserted(rows);
    this.replaced = sliceBatch(replaced, rows.length, replaced.length);
    return this.onUpdate.after(sliceBatch(replaced, 0, rows.length), rows);
  }

  finish(): Promise<void> {
    return this.queue.fireAfter();
  }
}
