/** Writes one request of line protocol: its good lines to their tables, and the others to the dead letters. */
import type { StatementContext } from '../../statements/context.ts';
import { T } from '../../types/sql-type.ts';
import { valuesOf } from '../../types/vector.ts';
import type { Body } from '../bodies.ts';
import { retrying } from '../writing.ts';
import { keepDeadLines, type DeadLine } from './dead-letters.ts';
import type { Precision } from './parse.ts';
import { parseLinesTask, quoteLinesTask } from './task.ts';
import { writePoints } from './write.ts';

export interface LinesRequest {
  readonly body: Body;
  readonly precision: Precision;
  /** Whether one bad line keeps the whole request out, with no dead letter. */
  readonly allOrNothing?: boolean;
}

let latestDefaultTime = 0n;

/** No two requests get the same time, or their points without a timestamp would be taken for repeats. */
function defaultTime({ startedAt }: StatementContext): bigint {
  return (latestDefaultTime = startedAt > latestDefaultTime ? startedAt : latestDefaultTime + 1n);
}

/** Returns the lines that were not stored, in their order. */
export async function writeLines(request: LinesRequest, context: StatementContext): Promise<DeadLine[]> {
  const { body, precision, allOrNothing } = request;
  const { interrupt, pool, transaction } = context;
  const start = transaction.savepoint();
  const parsed = await interrupt.race(pool.run(parseLinesTask, { body, precision, now: defaultTime(context) }));
  return retrying(context, async () => {
    const lines = [...parsed.rejected, ...(await writePoints(parsed.points, context))].sort(
      (a, b) => a.start - b.start,
    );
    if (lines.length === 0) return [];
    const { numbers, texts } = await interrupt.race(pool.run(quoteLinesTask, { body, lines }));
    const dead = valuesOf(texts, T.bytea).map((text, at) => ({
      number: numbers[at],
      text: text as Uint8Array,
      reason: lines[at].reason,
    }));
    if (allOrNothing) transaction.rollbackTo(start);
    else await keepDeadLines(dead, precision, context);
    return dead;
  });
}
