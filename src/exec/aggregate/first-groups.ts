/** Finds the groups that a limit above will keep, from only the aggregates that its order reads. */
import type { Column } from '../../planner/expr.ts';
import type { Aggregate, Limit } from '../../planner/plan.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import { T } from '../../types/sql-type.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { fixedVector, type FixedVector } from '../../types/vector.ts';
import { inBatches } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { Ranking } from '../sort/ranking.ts';
import type { Grouping } from './grouping.ts';

const GROUP_NUMBER: Column = { id: -1, name: 'group', type: T.int4 };

export async function firstGroups(plan: Aggregate, grouping: Grouping, execution: Execution): Promise<Grouping> {
  const { order, count } = plan.first!;
  const used = new Set(order.flatMap(({ expr }) => [...columnsUsed(expr)]));
  const keys = grouping.keys();
  const columns = [GROUP_NUMBER, ...plan.keys.map(({ column }) => column)];
  const vectors = [fixedVector(rowRange(0, keys.length)), ...keys.columns];
  for (const [call, { column }] of plan.aggregates.entries()) {
    if (!used.has(column.id)) continue;
    columns.push(column);
    vectors.push(await grouping.accumulators[call].finish(keys.length, []));
  }
  const limit: Limit = { kind: 'limit', input: { kind: 'values', columns, rows: [] }, groups: [], order };
  const memory = execution.memory.share();
  try {
    const ranking = new Ranking(limit, count, execution, memory);
    for await (const batch of inBatches({ length: keys.length, columns: vectors }, execution)) await ranking.add(batch);
    const ranked = (await ranking.finish(0))!;
    return grouping.only(takeArray((ranked.batch.columns[0] as FixedVector<Int32Array>).values, ranked.order), keys);
  } finally {
    memory.release();
  }
}
