import type { SortKey } from '../../planner/expr.ts';
import { defineTask } from '../../runtime/pool.ts';
import type { Vector } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { ready, wait, type Task } from '../task.ts';
import { sortedRows } from './radix-sort.ts';
import { sortWordsOf, type SortColumn } from './sort-words.ts';

export function sortColumns(keys: readonly SortKey[], vectors: readonly Vector[]): SortColumn[] {
  return keys.map(({ expr, descending, nullsFirst }, index) => ({
    vector: vectors[index],
    type: expr.type,
    descending,
    nullsFirst,
  }));
}

function sortHere({ columns, count }: { columns: readonly SortColumn[]; count: number }): Int32Array {
  return sortedRows(sortWordsOf(columns), count);
}

export const sortTask = defineTask('sort', sortHere);

/** The rows in order. Stable. */
export function sortOrder(
  columns: readonly SortColumn[],
  count: number,
  { environment, interrupt, tuning }: Execution,
): Task<Int32Array> {
  if (count < tuning.thresholds.workerSortRows || !environment) return ready(sortHere({ columns, count }));
  return wait(interrupt.race(environment.dispatcher.pool.run(sortTask, { columns, count })));
}
