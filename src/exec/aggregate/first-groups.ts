/** Finds the groups that a limit above will keep, from only the aggregates that its order reads. */
import type { Column } from '../../planner/expr.ts';
import type { Aggregate, Limit } from '../../planner/plan.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import { T } from '../../types/sql-type.ts';
import { concatBatches } from '../../types/vector-ops.ts';
import { fixedVector, type Batch, type FixedVector } from '../../types/vector.ts';
import { pushInBatches } from '../buffering.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { Ranking } from '../sort/ranking.ts';
import { DONE, type Task } from '../task.ts';
import type { Grouping } from './grouping.ts';

const GROUP_NUMBER: Column = { id: -1, name: 'group', type: T.int4 };

export function* firstGroups(plan: Aggregate, grouping: Grouping, execution: Execution): Task<Grouping> {
  const { order, count } = plan.first!;
  const used = new Set(order.flatMap(({ expr }) => [...columnsUsed(expr)]));
  const keys = grouping.keys();
  const columns = [GROUP_NUMBER, ...plan.keys.map(({ column }) => column)];
  const vectors = [fixedVector(rowRange(0, keys.length)), ...keys.columns];
  for (const [call, { column }] of plan.aggregates.entries()) {
    if (!used.has(column.id)) continue;
    columns.push(column);
    vectors.push(grouping.accumulators[call].finish(keys.length, []));
  }
  const limit: Limit = { kind: 'limit', input: { kind: 'values', columns, rows: [] }, groups: [], order };
  const memory = execution.memory.share();
  try {
    const ranking = new Ranking(limit, count, execution, memory);
    yield* pushInBatches({ length: keys.length, columns: vectors }, execution, ranking.push);
    const kept: Batch[] = [];
    yield* ranking.finish(0, (batch) => {
      kept.push({ length: batch.length, columns: batch.columns.slice(0, 1) });
      return DONE;
    });
    return grouping.only((concatBatches(kept).columns[0] as FixedVector<Int32Array>).values, keys);
  } finally {
    memory.release();
  }
}
