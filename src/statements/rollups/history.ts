/**
 * A rollup's history: its share of the rows that retention has dropped from its table.
 *
 * Everything else that a rollup stores can be computed again, but its history cannot. So once the history has rows it
 * becomes a table in the rollup's schema, which pg_dump writes out like any other. See ddl/history-policy.ts for how a
 * restore finds its way back.
 */
import { memberOid } from '../../catalog/names.ts';
import type { RollupView, Table } from '../../catalog/objects.ts';
import { retentionColumn } from '../../catalog/retention.ts';
import { droppedTimes, isRollup, rollupsOn, withDroppedTimes } from '../../catalog/rollups.ts';
import { timeAxis, type TimeSpan } from '../../catalog/time-axis.ts';
import { candidateNames } from '../../ddl/generated-names.ts';
import { lockName, put } from '../../ddl/objects.ts';
import { rollupOf } from '../../planner/rollups/definition.ts';
import { derivedHistory } from '../../planner/rollups/derived.ts';
import { compareTime, tableColumn } from '../../planner/rollups/plans.ts';
import { storedKey } from '../../planner/rollups/read.ts';
import type { LockMode } from '../../txn/transaction.ts';
import { INT64_MIN } from '../../types/value.ts';
import type { StatementContext } from '../context.ts';
import { deleteWhere, extentOf, partialsOf } from './queries.ts';

/** Keeps the making of a rollup apart from a removal of rows that would not know of it. */
export function lockRollupsOf(context: StatementContext, table: Table, mode: LockMode): Promise<void> {
  return context.lock(`rollups of ${table.oid}`, mode);
}

/** Locks the rollup for a change to its history. Undefined if it has been dropped meanwhile. */
export async function lockHistory(context: StatementContext, oid: number): Promise<RollupView | undefined> {
  await context.lock(oid, 'shared');
  const view = context.transaction.catalog.get(oid);
  if (!isRollup(view)) return undefined;
  await context.lock(view.rollup.history, 'exclusive');
  return view;
}

async function freeName(context: StatementContext, view: RollupView): Promise<string> {
  const isFree = (name: string): boolean => memberOid(context.transaction.catalog, view.parent, name) === undefined;
  const candidates = candidateNames(view.name, [], 'history');
  for (;;) {
    const name = candidates.next().value;
    if (isFree(name)) await lockName(context, view.parent, name);
    if (isFree(name)) return name;
  }
}

/** Notes that the history holds the rows of those times, and gives it a place in the schema. It is locked. */
export async function openHistory(
  context: StatementContext,
  view: RollupView,
  times: TimeSpan | undefined,
  gap?: bigint,
): Promise<Table> {
  const before = context.transaction.catalog.getAs('table', view.rollup.history)!;
  const place = before.parent === view.oid && {
    name: await freeName(context, view),
    parent: view.parent,
    owner: view.owner,
  };
  const history = { ...withDroppedTimes(before, droppedTimes(before).concat(times ?? []), gap), ...place };
  put(context, history);
  return history;
}

/**
 * Adds the rows that the statement sees in the span to each rollup's history. The caller deletes exactly those rows
 * in the same transaction. False when the table has no rollup.
 */
export async function retireRows(context: StatementContext, table: Table, { low, high }: TimeSpan): Promise<boolean> {
  await lockRollupsOf(context, table, 'shared');
  const views = rollupsOn(context.transaction.catalog, table.oid);
  if (views.length === 0) return false;
  const time = tableColumn(table, retentionColumn(table).id);
  const filters = [compareTime('>=', time, low), compareTime('<=', time, high)];
  const times = await extentOf(context, table, time, filters);
  if (!times) return true;
  for (const { oid } of views) {
    const view = await lockHistory(context, oid);
    if (!view) continue;
    const history = await openHistory(context, view, times, timeAxis(time.type, table.options).chunk);
    const { catalog } = context.transaction;
    const rollup = rollupOf(view, catalog);
    const batches =
      rollup.shape === 'derived'
        ? context.run(derivedHistory(view, catalog, { low, high }))
        : partialsOf(context, rollup, { filters }, true);
    for await (const rows of batches) await context.statement.insert(history, rows);
  }
  return true;
}

/** Adds the buckets that a rollup is about to lose to the history of each rollup that rests on it. */
async function retireBuckets(context: StatementContext, source: number, horizon: bigint): Promise<void> {
  for (const { oid } of rollupsOn(context.transaction.catalog, source)) {
    const view = await lockHistory(context, oid);
    if (!view) continue;
    await context.lock(view.rollup.partials, 'exclusive');
    const { catalog } = context.transaction;
    let history: Table | undefined;
    for await (const rows of context.run(derivedHistory(view, catalog, { low: INT64_MIN, high: horizon - 1n }))) {
      history ??= await openHistory(context, view, undefined);
      await context.statement.insert(history, rows);
    }
    // See readDerived in planner/rollups/read.ts.
    if (history) put(context, { ...rollupOf(view, catalog).stored, filenode: context.store.allocateOid() });
  }
}

/**
 * Drops the buckets that begin before the horizon. Only their history is deleted: the other stored rows still answer
 * queries on the table, and go when its rows do.
 */
export async function dropBuckets(context: StatementContext, known: RollupView, horizon: bigint): Promise<void> {
  const { oid, rollup } = known;
  if (rollup.horizon !== undefined && BigInt(rollup.horizon) >= horizon) return;
  await context.lock(oid, 'exclusive');
  const view = await lockHistory(context, oid);
  if (!view || view.rollup.retention !== rollup.retention || view.rollup.horizon !== rollup.horizon) return;
  context.refreshStatement();
  await retireBuckets(context, oid, horizon);
  const current = rollupOf(view, context.transaction.catalog);
  const buckets = current.timeKeys.map((at) => storedKey(current, at));
  await deleteWhere(
    context,
    current.history,
    buckets.map((bucket) => compareTime('<', bucket, horizon)),
  );
  put(context, { ...view, rollup: { ...view.rollup, horizon: `${horizon}` } });
}
