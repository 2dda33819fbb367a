/**
 * Every row that retention or `drop_chunks` removes goes through `expireRows`.
 *
 * It is a delete like any other, so it rolls back, and older snapshots keep their rows. Compaction then drops the
 * segments that have no row left, without reading them.
 */
import { referencesTo } from '../../catalog/foreign-keys.ts';
import type { Table } from '../../catalog/objects.ts';
import { retentionColumn } from '../../catalog/retention.ts';
import type { TimeSpan } from '../../catalog/time-axis.ts';
import { partsInSpan, rowsInSpan } from '../../storage/zones/expiry.ts';
import { SqlError } from '../../types/errors.ts';
import { retireRows } from '../rollups/history.ts';
import type { StatementContext } from '../context.ts';

/** Rows are dropped without reading their keys, which would leave those that refer to them without a parent. */
function refuseReferenced({ transaction }: StatementContext, table: Table): void {
  const reference = referencesTo(transaction.catalog, table).at(0);
  if (!reference) return;
  throw new SqlError('0A000', 'cannot drop chunks of a table referenced in a foreign key constraint', {
    detail: `Table "${reference.child.name}" references "${table.name}".`,
    hint: 'Use DELETE, which checks the keys.',
  });
}

export async function expireRows(context: StatementContext, table: Table, span: TimeSpan): Promise<void> {
  const { statement, interrupt } = context;
  const time = retentionColumn(table);
  const parts = partsInSpan(table, time, statement.read(table), span);
  if (parts.length === 0) return;
  await statement.lockForWriting(table);
  refuseReferenced(context, table);
  const isRolledUp = await retireRows(context, table, span);
  for await (const rowIds of rowsInSpan(time, parts, span)) {
    const deleted = await statement.delete(table, rowIds);
    if (isRolledUp && deleted.length < rowIds.length)
      throw new SqlError('27000', 'rows to be dropped were already removed by the current command');
    await interrupt.yieldIfDue();
  }
}
