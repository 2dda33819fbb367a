/** Lets rollups outlive their table's retention. */
import type { Table } from '../../catalog/objects.ts';
import { rollupsOn } from '../../catalog/rollups.ts';
import type { TimeSpan } from '../../functions/context.ts';
import { RETIRED, rollupOf } from '../../planner/rollups/definition.ts';
import { tableColumn } from '../../planner/rollups/plans.ts';
import { compare, constant } from '../../planner/rules/build.ts';
import type { LockMode } from '../../txn/transaction.ts';
import type { WorkContext } from '../turn.ts';
import { storePartials } from './refresh.ts';

/** Keeps the making of a rollup apart from a removal of rows that would not know of it. */
export function lockRollupsOf(context: WorkContext, table: Table, mode: LockMode): Promise<void> {
  return context.lock(`rollups of ${table.oid}`, mode);
}

/**
 * Adds the rows that the statement sees in the span to each rollup for good. The caller deletes exactly those rows
 * in the same transaction. False when the table has no rollup.
 */
export async function retireRows(context: WorkContext, table: Table, { low, high }: TimeSpan): Promise<boolean> {
  await lockRollupsOf(context, table, 'shared');
  const { catalog } = context.transaction;
  const time = tableColumn(table, table.layout.timeColumn!);
  const filters = [compare('>=', time, constant(low, time.type)), compare('<=', time, constant(high, time.type))];
  const views = rollupsOn(catalog, table.oid);
  for (const view of views) await storePartials(context, rollupOf(view, catalog), RETIRED, { filters });
  return views.length > 0;
}
