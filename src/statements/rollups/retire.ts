/** Lets rollups outlive their table's retention, until their own ends. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import { retentionColumn } from '../../catalog/retention.ts';
import { isRollup, rollupsOn, storedTable } from '../../catalog/rollups.ts';
import type { TimeSpan } from '../../functions/context.ts';
import { RETIRED, rollupOf } from '../../planner/rollups/definition.ts';
import { tableColumn } from '../../planner/rollups/plans.ts';
import { compare, constant } from '../../planner/rules/build.ts';
import type { LockMode } from '../../txn/transaction.ts';
import type { StatementContext } from '../context.ts';
import { forget, storePartials } from './refresh.ts';

/** Keeps the making of a rollup apart from a removal of rows that would not know of it. */
export function lockRollupsOf(context: StatementContext, table: Table, mode: LockMode): Promise<void> {
  return context.lock(`rollups of ${table.oid}`, mode);
}

/**
 * Adds the rows that the statement sees in the span to each rollup for good. The caller deletes exactly those rows
 * in the same transaction. False when the table has no rollup.
 */
export async function retireRows(context: StatementContext, table: Table, { low, high }: TimeSpan): Promise<boolean> {
  await lockRollupsOf(context, table, 'shared');
  const { catalog } = context.transaction;
  const time = tableColumn(table, retentionColumn(table).id);
  const filters = [compare('>=', time, constant(low, time.type)), compare('<=', time, constant(high, time.type))];
  const views = rollupsOn(catalog, table.oid);
  for (const view of views) await storePartials(context, rollupOf(view, catalog), RETIRED, { filters });
  return views.length > 0;
}

/**
 * Drops the buckets that begin before the horizon. Only what was kept of removed rows is deleted: the other stored rows
 * still answer queries on the table, and go when its rows do.
 */
export async function dropBuckets(
  context: StatementContext,
  { oid, rollup }: RollupView,
  horizon: bigint,
): Promise<void> {
  if (rollup.horizon !== undefined && BigInt(rollup.horizon) >= horizon) return;
  await context.lock(oid, 'exclusive');
  await context.lock(rollup.partials, 'shared');
  context.refreshStatement();
  const { transaction } = context;
  const view = transaction.catalog.get(oid);
  if (!isRollup(view) || view.rollup.retention !== rollup.retention || view.rollup.horizon !== rollup.horizon) return;
  await forget(context, storedTable(transaction.catalog, view), [RETIRED], horizon);
  transaction.changeCatalog([{ put: { ...view, rollup: { ...view.rollup, horizon: `${horizon}` } } }]);
}
