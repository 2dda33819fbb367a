/** A limit whose rows do not fit in memory: sorts them by group and order, and keeps each group's first. */
import type { Limit } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { concatBatches, sliceBatch, takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import type { Execution, Push } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { DONE, stopAfter, untilStopped, type Task } from '../task.ts';
import { sortColumns } from './order.ts';
import { RowOrder } from './row-order.ts';
import { compareRows, sortWordsOf, type SortWords } from './sort-words.ts';
import { Sorter } from './sorter.ts';

function wordsIn({ columns }: Batch, { keys, positions }: RowOrder): SortWords {
  const vectors = positions.map((position) => columns[position]);
  return sortWordsOf(sortColumns(keys, vectors));
}

export class FirstSorted {
  readonly sorter: Sorter;
  private readonly byOrder: RowOrder;
  private readonly byGroup: RowOrder;

  /** `positions` are those of the order's keys, and then of the groups'. */
  constructor(
    private readonly plan: Limit,
    positions: readonly number[],
    private readonly execution: Execution,
    private readonly memory: MemoryBudget,
  ) {
    const { order, groups } = plan;
    const groupKeys = groups.map((expr) => ({ expr, descending: false, nullsFirst: false }));
    this.byOrder = new RowOrder(order, positions.slice(0, order.length));
    this.byGroup = new RowOrder(groupKeys, positions.slice(order.length));
    const byBoth = new RowOrder([...groupKeys, ...order], [...this.byGroup.positions, ...this.byOrder.positions]);
    this.sorter = new Sorter(byBoth, execution, memory);
  }

  *finish(offset: number, keep: number, push: Push): Task {
    if (this.plan.groups.length === 0) return yield* this.firstOfEach(offset, keep, push);
    const kept = new Sorter(this.byOrder, this.execution, this.memory);
    yield* this.firstOfEach(offset, keep, (batch) => kept.add(batch));
    yield* kept.finish(push);
  }

  private firstOfEach(offset: number, keep: number, push: Push): Task {
    const { byGroup, byOrder, plan } = this;
    const stopper = { hasStopped: false };
    let previous: Batch | undefined;
    let [place, isKept] = [-1, false];
    const choose: Push = (next) => {
      const batch = previous ? concatBatches([previous, next]) : next;
      const [groups, ties] = [wordsIn(batch, byGroup), plan.withTies ? wordsIn(batch, byOrder) : undefined];
      const rows = rowRange(previous ? 1 : 0, batch.length).filter((row) => {
        place = row > 0 && compareRows(groups, row - 1, row) === 0 ? place + 1 : 0;
        isKept = place < keep || (isKept && ties !== undefined && compareRows(ties, row - 1, row) === 0);
        return isKept && place >= offset;
      });
      previous = sliceBatch(next, next.length - 1, next.length);
      const pushed = rows.length > 0 ? push(takeBatch(batch, rows)) : DONE;
      return isKept || plan.groups.length > 0 ? pushed : stopAfter(pushed, stopper);
    };
    return untilStopped(() => this.sorter.finish(choose), stopper);
  }
}
