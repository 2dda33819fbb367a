/** Applies the retention of each table and rollup in the background. Any number of nodes may do so at once. */
import { isRetainable, retentionOf } from '../catalog/rollups.ts';
import type { TimeSpan } from '../functions/context.ts';
import { wholeDays } from '../functions/system/retention.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import { addToTimestamp, negateInterval } from '../types/datetime/interval.ts';
import type { SqlError } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { T } from '../types/sql-type.ts';
import type { Interval } from '../types/value.ts';
import { currentTime } from '../runtime/clock.ts';
import type { Engine } from '../session/engine.ts';
import { dropBuckets } from '../statements/rollups/retire.ts';
import { gaveWay, Turn } from '../session/turn.ts';
import { Upkeep } from './upkeep.ts';
import { expireRows } from '../statements/retention/expire.ts';

const TICK_MS = 5000;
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

/** In a transaction of its own. If other work is in the way, the rows are left for the next time. */
export async function applyRetention(engine: Engine, oid: number, interrupt: Interrupt): Promise<void> {
  const turn = new Turn(engine, interrupt, LOCK_TIMEOUT_MS);
  try {
    const relation = turn.transaction.catalog.get(oid);
    if (!isRetainable(relation)) return;
    const span = expiredSpan(retentionOf(relation));
    if (!span) return;
    await (relation.kind === 'table' ? expireRows(turn, relation, span) : dropBuckets(turn, relation, span.high + 1n));
    turn.refreshStatement();
    await turn.transaction.commit();
  } catch (error) {
    if (!gaveWay(error)) throw error;
  } finally {
    turn.end();
  }
}

export class RetentionKeeper extends Upkeep {
  constructor(engine: Engine) {
    super(engine, TICK_MS);
  }

  protected async round(): Promise<void> {
    const { engine, interrupt } = this;
    const { catalog } = engine.store;
    const relations = [...catalog.all('table'), ...catalog.all('view')].filter(isRetainable);
    for (const { oid, name } of relations.filter(retentionOf)) {
      await applyRetention(engine, oid, interrupt).catch((err: unknown) =>
        engine.logger.warn({ err, table: name }, 'old rows could not be dropped; it will be retried'),
      );
    }
  }
}
