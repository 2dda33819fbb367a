/** Applies the retention of one table or rollup, for the background job and for VACUUM. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import { retentionColumn, retentionPeriod } from '../../catalog/retention.ts';
import { isRetainable, retentionOf } from '../../catalog/rollups.ts';
import type { TimeSpan } from '../../functions/context.ts';
import { wholeDays } from '../../functions/system/retention.ts';
import { currentTime } from '../../runtime/clock.ts';
import type { Interrupt } from '../../runtime/interrupt.ts';
import { addToTimestamp, negateInterval } from '../../types/datetime/interval.ts';
import { SqlError } from '../../types/errors.ts';
import type { Interval } from '../../types/value.ts';
import type { Background } from '../context.ts';
import { gaveWay } from '../gave-way.ts';
import { dropBuckets } from '../rollups/history.ts';
import { expireRows } from './expire.ts';

const LOCK_TIMEOUT_MS = 1000;

/** Undefined when the period reaches back further than time does. */
function expiredSpan(kept: Interval): TimeSpan | undefined {
  try {
    return wholeDays(null, addToTimestamp(currentTime(), negateInterval(kept)));
  } catch (error) {
    if ((error as SqlError).code === '22008') return undefined;
    throw error;
  }
}

/** An earlier release stored retentions that are now refused. This gives the reason if the relation has such a one. */
export function retentionObstacle(relation: Table | RollupView): SqlError | undefined {
  const retention = retentionOf(relation);
  if (retention === undefined) return undefined;
  try {
    retentionPeriod(retention);
    if (relation.kind === 'table') retentionColumn(relation);
    return undefined;
  } catch (error) {
    const { code, message, fields } = error as SqlError;
    return new SqlError(code, `the retention of "${relation.name}" is not applied: ${message}`, fields);
  }
}

/** The times that the relation's retention drops now. Undefined if it has none, or none that can be applied. */
export function expiredSpanOf(relation: Table | RollupView): TimeSpan | undefined {
  const retention = retentionOf(relation);
  return retention === undefined || retentionObstacle(relation) ? undefined : expiredSpan(retentionPeriod(retention));
}

/** This runs in a transaction of its own. If other work is in the way, the rows are left for the next time. */
export async function applyRetention(background: Background, oid: number, interrupt: Interrupt): Promise<void> {
  try {
    await background.transact({ interrupt, lockTimeout: LOCK_TIMEOUT_MS }, async (context) => {
      const relation = context.transaction.catalog.get(oid);
      if (!isRetainable(relation)) return;
      const span = expiredSpanOf(relation);
      if (!span) return;
      if (relation.kind === 'table') await expireRows(context, relation, span);
      else await dropBuckets(context, relation, span.high + 1n);
    });
  } catch (error) {
    if (!gaveWay(error)) throw error;
  }
}
