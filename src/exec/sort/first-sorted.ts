/** A limit whose rows do not fit in memory: sorts them by group and order, and keeps each group's first. */
import { outputColumns } from '../../planner/columns.ts';
import type { Limit } from '../../planner/plan.ts';
import { concatBatches, sliceBatch, takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { sortedBatches } from './external-sort.ts';
import { sortColumns } from './order.ts';
import { RowOrder } from './row-order.ts';
import { compareRows, sortWordsOf, type SortWords } from './sort-words.ts';

function wordsIn({ columns }: Batch, { keys, positions }: RowOrder): SortWords {
  const vectors = positions.map((position) => columns[position]);
  return sortWordsOf(sortColumns(keys, vectors));
}

async function* firstOfEach(
  sorted: Batches,
  [byGroup, byOrder]: readonly RowOrder[],
  offset: number,
  keep: number,
  withTies: boolean,
): Batches {
  let previous: Batch | undefined;
  let [place, isKept] = [-1, false];
  for await (const next of sorted) {
    const batch = previous ? concatBatches([previous, next]) : next;
    const [groups, ties] = [wordsIn(batch, byGroup), withTies ? wordsIn(batch, byOrder) : undefined];
    const rows = rowRange(previous ? 1 : 0, batch.length).filter((row) => {
      place = row > 0 && compareRows(groups, row - 1, row) === 0 ? place + 1 : 0;
      isKept = place < keep || (isKept && ties !== undefined && compareRows(ties, row - 1, row) === 0);
      return isKept && place >= offset;
    });
    if (rows.length > 0) yield takeBatch(batch, rows);
    if (!isKept && byGroup.keys.length === 0) return;
    previous = sliceBatch(next, next.length - 1, next.length);
  }
}

/** `positions` are those of the order's keys, and then of the groups'. */
export async function* firstSorted(
  { input, order, groups, withTies = false }: Limit,
  offset: number,
  keep: number,
  { batches, positions }: { batches: Batches; positions: readonly number[] },
  execution: Execution,
): Batches {
  const byOrder = new RowOrder(order, positions.slice(0, order.length));
  const groupKeys = groups.map((expr) => ({ expr, descending: false, nullsFirst: false }));
  const byGroup = new RowOrder(groupKeys, positions.slice(order.length));
  const byBoth = new RowOrder([...groupKeys, ...order], [...byGroup.positions, ...byOrder.positions]);
  const kept = firstOfEach(sortedBatches(batches, byBoth, execution), [byGroup, byOrder], offset, keep, withTies);
  const width = outputColumns(input).length;
  for await (const { length, columns } of groups.length > 0 ? sortedBatches(kept, byOrder, execution) : kept)
    yield { length, columns: columns.slice(0, width) };
}
