import type { SortKey } from '../../planner/expr.ts';
import { defineTask } from '../../runtime/pool.ts';
import type { Vector } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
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

export function sortHere({ columns, count }: { columns: readonly SortColumn[]; count: number }): Int32Array {
  return sortedRows(sortWordsOf(columns), count);
}

export const sortTask = defineTask('sort', sortHere);

/** The rows in order. Stable. */
export async function sortOrder(
  columns: readonly SortColumn[],
  count: number,
  { environment, interrupt, tuning }: Execution,
): Promise<Int32Array> {
  if (count < tuning.thresholds.workerSortRows || !environment) return sortHere({ columns, count });
  return interrupt.race(environment.dispatcher.pool.run(sortTask, { columns, count }));
}
