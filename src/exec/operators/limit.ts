import type { Expr } from '../../planner/expr.ts';
import type { Limit } from '../../planner/plan.ts';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { dense, inBatches, sizeOf, sliceSelection } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { evaluateScalar } from '../expr/compile.ts';
import { batchesOf, scatter } from '../fragments/scatter.ts';
import { resumable } from '../partition/rows.ts';
import { firstSorted } from '../sort/first-sorted.ts';
import { Ranking } from '../sort/ranking.ts';

/** A worker returns up to this many rows for each group, or else the limit is not worth applying there. */
const PARTIAL_LIMIT_ROWS = 100_000;

function rowCount(expr: Expr | undefined, clause: 'LIMIT' | 'OFFSET', { scope }: Execution): number | undefined {
  const value = expr ? (evaluateScalar(expr, scope) as bigint | null) : null;
  if (value !== null && value < 0n)
    throw new SqlError(clause === 'LIMIT' ? '2201W' : '2201X', `${clause} must not be negative`);
  return value === null ? undefined : Number(value);
}

export async function* limit(plan: Limit, execution: Execution): Batches {
  const offset = rowCount(plan.offset, 'OFFSET', execution) ?? 0;
  const count = rowCount(plan.count, 'LIMIT', execution) ?? Infinity;
  if (count === 0) return;
  const ranks = plan.groups.length > 0 || plan.order.length > 0;
  yield* (ranks ? firstRanked : firstToArrive)(plan, offset, offset + count, execution);
}

async function* firstToArrive(plan: Limit, offset: number, keep: number, execution: Execution): Batches {
  let seen = 0;
  for await (const selection of execution.select(plan.input)) {
    const length = sizeOf(selection);
    const start = Math.max(offset - seen, 0);
    const end = Math.min(keep - seen, length);
    if (start < end) yield dense(sliceSelection(selection, start, end));
    seen += length;
    if (seen >= keep) return;
  }
}

async function* firstRanked(plan: Limit, offset: number, keep: number, execution: Execution): Batches {
  const memory = execution.memory.share();
  try {
    const partial = (): Limit => ({
      ...plan,
      offset: undefined,
      count: { kind: 'constant', type: T.int8, value: BigInt(keep) },
    });
    const results = keep <= PARTIAL_LIMIT_ROWS ? await scatter(partial(), plan.input, execution, memory) : undefined;
    const ranking = new Ranking(plan, keep, execution, memory.share(), execution.newSpillFile !== undefined);
    const source = (results ? batchesOf(results) : execution.select(plan.input))[Symbol.asyncIterator]();
    try {
      for await (const selection of resumable(source)) {
        await ranking.add(selection);
        if (ranking.isCrowded) return yield* firstSorted(plan, offset, keep, ranking.remainder(source), execution);
      }
    } finally {
      await source.return?.();
    }
    const ranked = await ranking.finish(offset);
    if (ranked) yield* inBatches(ranked.batch, execution, ranked.order);
  } finally {
    memory.release();
  }
}
