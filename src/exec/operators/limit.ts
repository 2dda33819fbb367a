import type { Expr } from '../../planner/expr.ts';
import type { Limit } from '../../planner/plan.ts';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { sizeOf, sliceSelection } from '../batches.ts';
import type { Execution, Push, Sink } from '../execution.ts';
import { evaluateScalar } from '../expr/compile.ts';
import { Ranking } from '../sort/ranking.ts';
import { DONE, stopAfter, untilStopped, type Task } from '../task.ts';

/** A worker returns up to this many rows for each group, or else the limit is not worth applying there. */
const PARTIAL_LIMIT_ROWS = 100_000;

function rowCount(expr: Expr | undefined, clause: 'LIMIT' | 'OFFSET', { scope }: Execution): number | undefined {
  const value = expr ? (evaluateScalar(expr, scope) as bigint | null) : null;
  if (value !== null && value < 0n)
    throw new SqlError(clause === 'LIMIT' ? '2201W' : '2201X', `${clause} must not be negative`);
  return value === null ? undefined : Number(value);
}

export function limit(plan: Limit, execution: Execution, output: Sink): Task {
  const offset = rowCount(plan.offset, 'OFFSET', execution) ?? 0;
  const count = rowCount(plan.count, 'LIMIT', execution) ?? Infinity;
  if (count === 0) return DONE;
  const ranks = plan.groups.length > 0 || plan.order.length > 0;
  return (ranks ? firstRanked : firstToArrive)(plan, offset, offset + count, execution, output);
}

function firstToArrive(plan: Limit, offset: number, keep: number, execution: Execution, output: Sink): Task {
  const stopper = { hasStopped: false };
  let seen = 0;
  const push: Push = (selection) => {
    const [start, end] = [Math.max(offset - seen, 0), Math.min(keep - seen, sizeOf(selection))];
    const pushed = start < end ? output.push(sliceSelection(selection, start, end)) : DONE;
    return (seen += sizeOf(selection)) < keep ? pushed : stopAfter(pushed, stopper);
  };
  return untilStopped(() => execution.run(plan.input, { push }), stopper);
}

function* firstRanked(plan: Limit, offset: number, keep: number, execution: Execution, output: Sink): Task {
  const memory = execution.memory.share();
  try {
    const ranking = new Ranking(plan, keep, execution, memory);
    const count = { kind: 'constant', type: T.int8, value: BigInt(Math.min(keep, PARTIAL_LIMIT_ROWS)) } as const;
    const isPartial = plan.input.kind === 'exchange' && keep <= PARTIAL_LIMIT_ROWS;
    const partial = isPartial ? { plan: { ...plan, offset: undefined, count } } : undefined;
    yield* execution.run(plan.input, { push: ranking.push, partial });
    yield* ranking.finish(offset, output.push);
  } finally {
    memory.release();
  }
}
