/**
 * Brings the rollups that release 0.1 stored up to date. This runs before the server takes connections.
 *
 * Such a rollup has no history table: it kept its history among its partial results, under the tag "retired". And if it
 * has buckets in a time zone, those at a change of clocks are wrong.
 */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView } from '../../catalog/objects.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { timeAxis, wholeChunks, type TimeSpan } from '../../catalog/time-axis.ts';
import { knownTimeColumn } from '../../catalog/time-column.ts';
import { put } from '../../ddl/objects.ts';
import { historyTable } from '../../ddl/rollup-tables.ts';
import { emptyTable } from '../../ddl/truncate.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Expr } from '../../planner/expr.ts';
import { rollupOf, TAG_COLUMN, type Rollup } from '../../planner/rollups/definition.ts';
import { tableColumn } from '../../planner/rollups/plans.ts';
import { compare, constant } from '../../planner/rules/build.ts';
import { columnsUsed, someExpr } from '../../planner/traverse.ts';
import { currentTime } from '../../runtime/clock.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { T } from '../../types/sql-type.ts';
import type { Background, StatementContext } from '../context.ts';
import { expiredSpanOf } from '../retention/apply.ts';
import { openHistory } from './history.ts';
import { deleteWhere, extentOf, select } from './queries.ts';

function isOutdated(view: RollupView): boolean {
  return !('history' in view.rollup);
}

function isZonedBucket(expr: Expr): boolean {
  return expr.kind === 'call' && functionByKey(expr.fn).name === 'time_bucket' && expr.args[2]?.type.name === 'text';
}

function hasZonedBuckets({ keys, filters, partials }: Rollup): boolean {
  const exprs = [
    ...keys,
    ...filters,
    ...partials.flatMap(({ args, filter }) => [...args, ...(filter ? [filter] : [])]),
  ];
  return exprs.some((expr) => someExpr(expr, isZonedBucket));
}

/** The rows of a retired bucket are gone, so the most that can be done is to move it to the bucket that holds its start. */
function mended(stored: Expr, key: Expr | undefined): Expr {
  if (key?.kind !== 'call' || !isZonedBucket(key)) return stored;
  const isMovable = key.args.every((arg, at) => at === 1 || columnsUsed(arg).size === 0);
  return isMovable ? { ...key, args: key.args.with(1, stored) } : stored;
}

/** The times were not recorded. They lie before the retention's limit or, without one, before the rows that are left. */
async function timesDropped(context: StatementContext, { table }: Rollup): Promise<TimeSpan> {
  const time = tableColumn(table, knownTimeColumn(table)?.id ?? table.layout.timeColumn!);
  const expired = await expiredSpanOf(context, table);
  return (
    expired ?? wholeChunks(timeAxis(time.type, {}), null, (await extentOf(context, table, time))?.low ?? currentTime())
  );
}

async function upgrade(context: StatementContext, oid: number): Promise<void> {
  await context.lock(oid, 'exclusive');
  const old = context.transaction.catalog.get(oid);
  if (!isRollup(old) || !isOutdated(old)) return;
  for (const own of [old.rollup.partials, old.rollup.tags]) await context.lock(own, 'exclusive');
  const hidden = historyTable(context, old, context.transaction.catalog.getAs('table', old.rollup.partials)!);
  const view = { ...old, rollup: { ...old.rollup, history: hidden.oid } };
  await context.lock(hidden.oid, 'exclusive');
  put(context, view, hidden);
  context.refreshStatement();

  const rollup = rollupOf(view, context.transaction.catalog);
  const { stored, tags, keys } = rollup;
  const isRetired = compare('=', tableColumn(stored, TAG_COLUMN), constant('retired', T.text));
  const values = hidden.columns.map(({ id }, at) => mended(tableColumn(stored, id), keys.at(at)));
  let history;
  for await (const rows of select(context, stored, values, [isRetired])) {
    history ??= await openHistory(context, view, await timesDropped(context, rollup));
    await context.statement.insert(history, rows);
  }
  if (hasZonedBuckets(rollup)) for (const table of [stored, tags]) emptyTable(context, table);
  else await deleteWhere(context, stored, [isRetired]);
}

/** Several nodes of a cluster may do this at once. */
export async function upgradeRollups(background: Background, catalog: Catalog): Promise<void> {
  for (const { oid } of catalog.all('view').filter(isRollup).filter(isOutdated))
    await background.transact({ interrupt: new Interrupt(), lockTimeout: 0 }, (context) => upgrade(context, oid));
}
