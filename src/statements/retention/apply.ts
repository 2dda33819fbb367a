/** Applies the retention of one table or rollup, for the background job and for VACUUM. */
import { isRetainable, retentionOf } from '../../catalog/rollups.ts';
import type { TimeSpan } from '../../functions/context.ts';
import { wholeDays } from '../../functions/system/retention.ts';
import { currentTime } from '../../runtime/clock.ts';
import type { Interrupt } from '../../runtime/interrupt.ts';
import { addToTimestamp, negateInterval } from '../../types/datetime/interval.ts';
import type { SqlError } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { T } from '../../types/sql-type.ts';
import type { Interval } from '../../types/value.ts';
import type { Background } from '../context.ts';
import { gaveWay } from '../gave-way.ts';
import { dropBuckets } from '../rollups/retire.ts';
import { expireRows } from './expire.ts';

const LOCK_TIMEOUT_MS = 1000;

/** Undefined when rows are kept for ever, or for longer than time reaches back. */
function expiredSpan(retention: string | undefined): TimeSpan | undefined {
  if (retention === undefined) return undefined;
  const kept = textParser(T.interval, DEFAULT_FORMAT)(retention) as Interval;
  try {
    return wholeDays(null, addToTimestamp(currentTime(), negateInterval(kept)));
  } catch (error) {
    if ((error as SqlError).code === '22008') return undefined;
    throw error;
  }
}

/** This runs in a transaction of its own. If other work is in the way, the rows are left for the next time. */
export async function applyRetention(background: Background, oid: number, interrupt: Interrupt): Promise<void> {
  try {
    await background.transact({ interrupt, lockTimeout: LOCK_TIMEOUT_MS }, async (context) => {
      const relation = context.transaction.catalog.get(oid);
      if (!isRetainable(relation)) return;
      const span = expiredSpan(retentionOf(relation));
      if (!span) return;
      if (relation.kind === 'table') await expireRows(context, relation, span);
      else await dropBuckets(context, relation, span.high + 1n);
    });
  } catch (error) {
    if (!gaveWay(error)) throw error;
  }
}
