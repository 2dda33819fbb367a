import type { SortKey } from '../../planner/expr.ts';
import { defineTask } from '../../runtime/pool.ts';
import type { Vector } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { ready, wait, type Task } from '../task.ts';
import { sortedRows, sortWordsOf, type SortColumn } from './sort-words.ts';

export function sortColumns(keys: readonly SortKey[], vectors: readonly Vector[]): SortColumn[] {
  return keys.map(({ expr, descending, nullsFirst }, index) => ({
    vector: vectors[index],
    type: expr.type,
    descending,
    nullsFirst,
  }));
}

/** Whether each value is greater than the one before, as buckets of time often are. This costs no allocation. */
export function isRising({ vector, descending }: SortColumn): boolean {
  if (vector.kind !== 'fixed' || vector.nulls || descending) return false;
  for (let row = 1; row < vector.length; row++) if (!(vector.values[row - 1] < vector.values[row])) return false;
  return true;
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
