/** Applies the retention of one table or rollup, for the background job, for VACUUM and for run_job. */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView, Table } from '../../catalog/objects.ts';
import { policiesOf } from '../../catalog/policies.ts';
import { retentionPeriod } from '../../catalog/retention.ts';
import { isRetainable, retentionOf } from '../../catalog/rollups.ts';
import { placeOf, wholeChunks, type TimeSpan } from '../../catalog/time-axis.ts';
import { currentTime } from '../../runtime/clock.ts';
import type { Interrupt } from '../../runtime/interrupt.ts';
import { addToTimestamp, negateInterval } from '../../types/datetime/interval.ts';
import { SqlError } from '../../types/errors.ts';
import type { Background, StatementContext } from '../context.ts';
import { gaveWay } from '../gave-way.ts';
import { dropBuckets } from '../rollups/history.ts';
import { expireRows } from './expire.ts';
import { presentOf, timeOf } from './time.ts';

const LOCK_TIMEOUT_MS = 1000;

/** Fails if the relation has a retention that cannot be applied. */
export function checkRetention(relation: Table | RollupView, catalog: Catalog): void {
  const retention = retentionOf(relation);
  if (retention !== undefined) retentionPeriod(retention, timeOf(relation, catalog).axis);
}

/** An earlier release stored retentions that are now refused. This gives the reason if the relation has such a one. */
export function retentionObstacle(relation: Table | RollupView, catalog: Catalog): SqlError | undefined {
  try {
    checkRetention(relation, catalog);
    return undefined;
  } catch (error) {
    const { code, message, fields } = error as SqlError;
    return new SqlError(code, `the retention of "${relation.name}" is not applied: ${message}`, fields);
  }
}

/** The times that the relation's retention drops now. Undefined if it has none, or none that can be applied. */
export async function expiredSpanOf(
  context: StatementContext,
  relation: Table | RollupView,
): Promise<TimeSpan | undefined> {
  const { catalog } = context.transaction;
  const retention = retentionOf(relation);
  if (retention === undefined || retentionObstacle(relation, catalog)) return undefined;
  const time = timeOf(relation, catalog);
  const { axis } = time;
  const period = retentionPeriod(retention, axis);
  if (typeof period === 'bigint') return wholeChunks(axis, null, (await presentOf(context, time)) - period);
  try {
    return wholeChunks(axis, null, placeOf(axis, addToTimestamp(currentTime(), negateInterval(period))));
  } catch (error) {
    // The period reaches back further than time does.
    if ((error as SqlError).code === '22008') return undefined;
    throw error;
  }
}

/** A rollup loses all its buckets up to the end of the span. */
export async function dropSpan(
  context: StatementContext,
  relation: Table | RollupView,
  span: TimeSpan | undefined,
): Promise<void> {
  if (!span || span.low > span.high) return;
  await (relation.kind === 'table'
    ? expireRows(context, relation, span)
    : dropBuckets(context, relation, span.high + 1n));
}

export async function dropExpired(context: StatementContext, relation: Table | RollupView): Promise<void> {
  await dropSpan(context, relation, await expiredSpanOf(context, relation));
}

/** This runs in a transaction of its own. If other work is in the way, the rows are left for the next time. */
export async function applyRetention(background: Background, oid: number, interrupt: Interrupt): Promise<void> {
  try {
    await background.transact({ interrupt, lockTimeout: LOCK_TIMEOUT_MS }, async (context) => {
      const relation = context.transaction.catalog.get(oid);
      if (isRetainable(relation) && !policiesOf(relation).retention?.paused) await dropExpired(context, relation);
    });
  } catch (error) {
    if (!gaveWay(error)) throw error;
  }
}
