/** Keeps the first rows of each group in a given order, in memory proportional to what it keeps. */
import { outputColumns } from '../../planner/columns.ts';
import type { Column } from '../../planner/expr.ts';
import type { Limit } from '../../planner/plan.ts';
import { isVolatile } from '../../planner/traverse.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { concatBatches, takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, NO_ROWS, type Batch } from '../../types/vector.ts';
import {
  compacted,
  dense,
  extensionOf,
  firstColumns,
  heldBytes,
  sizeOf,
  sliceSelection,
  type Extension,
} from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import type { Execution, Push, Selection } from '../execution.ts';
import type { Predicate } from '../expr/evaluator.ts';
import { KeyTable } from '../hash/key-table.ts';
import { paced } from '../pacing.ts';
import type { Task } from '../task.ts';
import { comesBefore } from './cutoff.ts';
import { FirstSorted } from './first-sorted.ts';
import { GroupCutoffs } from './group-cutoffs.ts';
import { sortColumns, sortOrder } from './order.ts';
import { RowOrder } from './row-order.ts';
import { compareRows, sortWordsOf, type SortColumn } from './sort-words.ts';

/** The cutoff is first set after this many rows. */
const FIRST_ROWS = 256;

export class Ranking {
  private readonly columns: readonly Column[];
  private readonly keys: Extension;
  private readonly memory: MemoryBudget;
  private readonly offer: Push;
  private readonly held: Batch[] = [];
  private heldRows = 0;
  private heldSize = 0;
  private reduceAt: number;
  /** Turns away rows that come after all those kept. */
  private beatsCutoff: Predicate | undefined;
  /** Does the same for each group. */
  private groupCutoffs: GroupCutoffs | undefined;
  /** Takes over once the rows held outgrow their memory. */
  private overflow: FirstSorted | undefined;

  constructor(
    private readonly plan: Limit,
    private readonly keep: number,
    private readonly execution: Execution,
    memory: MemoryBudget,
  ) {
    const exprs = [...plan.order.map(({ expr }) => expr), ...plan.groups];
    this.columns = outputColumns(plan.input);
    this.keys = extensionOf(exprs, this.columns, execution.scope);
    this.memory = memory.share();
    this.reduceAt = Math.max(plan.groups.length > 0 ? BATCH_ROWS : FIRST_ROWS, 2 * keep);
    if (!execution.tuning.disabled.has('top_n_cutoff'))
      this.groupCutoffs = GroupCutoffs.of(plan.groups, plan.order, keep);
    this.offer = paced(
      exprs,
      execution,
      (rows) => this.candidates(rows),
      (batch) => this.add(batch),
    );
  }

  readonly push: Push = (selection) => {
    const isFirst = !this.beatsCutoff && this.plan.groups.length === 0 && sizeOf(selection) > this.reduceAt;
    return isFirst ? this.offerInTwo(selection) : this.offer(selection);
  };

  /** Pushes the rows whose place in their group is from `offset` up to `keep`, in order. */
  *finish(offset: number, push: Push): Task {
    const { plan, execution, columns } = this;
    const pushOwn: Push = (batch) => push(firstColumns(batch, columns.length));
    if (this.overflow) return yield* this.overflow.finish(offset, this.keep, pushOwn);
    if (this.heldRows === 0) return;
    const all = this.takeHeld();
    const kept = yield* this.choose(all, offset);
    const isSorted = !this.picksBest || plan.order.length === 0 || kept.length === 1;
    const order = isSorted ? undefined : yield* sortOrder(this.orderOf(all, kept), kept.length, execution);
    yield* pushInBatches(firstColumns(all, columns.length), execution, push, order ? takeArray(kept, order) : kept);
  }

  /** The best row of each group is found without sorting. */
  private get picksBest(): boolean {
    return this.keep === 1 && !this.plan.withTies;
  }

  /** The first few rows set a cutoff for the rest. */
  private *offerInTwo(selection: Selection): Task {
    const first = this.reduceAt;
    yield* this.offer(sliceSelection(selection, 0, first));
    yield* this.offer(sliceSelection(selection, first, sizeOf(selection)));
  }

  /** The rows that may be kept, with their keys after their columns. */
  private candidates(selection: Selection): Batch {
    const rows = this.beatsCutoff?.(selection, selection.rows ?? null);
    return rows?.length === 0 ? NO_ROWS : this.keys.extend(rows ? takeBatch(selection, rows) : dense(selection));
  }

  private withinGroupCutoffs(batch: Batch): Batch {
    if (!this.groupCutoffs || batch.length < FIRST_ROWS) return batch;
    const keys = this.keys.positions.map((position) => batch.columns[position]);
    const rows = this.groupCutoffs.contenders(keys.slice(this.plan.order.length), keys[0]);
    if (!rows) this.groupCutoffs = undefined;
    return rows ? takeBatch(batch, rows) : batch;
  }

  private *add(offered: Batch): Task {
    const batch = this.withinGroupCutoffs(offered);
    if (batch.length === 0) return;
    const { plan, execution, memory, held } = this;
    if (this.overflow) return yield* this.overflow.sorter.add(batch);
    this.hold(batch);
    if (this.heldRows >= this.reduceAt) {
      const all = this.takeHeld();
      const kept = takeBatch(all, yield* this.choose(all, 0));
      this.hold(kept);
      this.reduceAt = Math.max(this.reduceAt, 3 * kept.length);
      if (plan.groups.length === 0) this.raiseCutoff(kept);
    }
    if (!execution.newSpillFile) return memory.resize(this.heldSize);
    if (memory.tryResize(this.heldSize)) return;
    memory.release();
    this.overflow = new FirstSorted(plan, this.keys.positions, execution, memory);
    for (held.reverse(); held.length > 0;) yield* this.overflow.sorter.add(held.pop()!);
  }

  private hold({ length, columns }: Batch): void {
    const batch = { length, columns: columns.map(compacted) };
    this.heldSize += 2 * heldBytes(batch);
    this.held.push(batch);
    this.heldRows += length;
  }

  private takeHeld(): Batch {
    this.heldRows = this.heldSize = 0;
    return concatBatches(this.held.splice(0));
  }

  private orderOf(batch: Batch, rows?: Int32Array): SortColumn[] {
    const vectors = this.keys.positions.slice(0, this.plan.order.length).map((position) => batch.columns[position]);
    return sortColumns(this.plan.order, rows ? vectors.map((vector) => takeVector(vector, rows)) : vectors);
  }

  /** The rows whose place in their group is from `offset` up to `keep`. Rows that tie stay in their order. */
  private *choose(batch: Batch, offset: number): Task<Int32Array> {
    const { groups, order, withTies } = this.plan;
    const columns = this.orderOf(batch);
    if (groups.length === 0 && !withTies && !this.picksBest)
      return (yield* sortOrder(columns, batch.length, this.execution)).subarray(offset, this.keep);
    const keys = this.keys.positions.slice(order.length).map((position) => batch.columns[position]);
    const table = groups.length > 0 ? new KeyTable(groups.map(({ type }) => type)) : undefined;
    const ids = table?.insert(keys, batch.length) ?? new Int32Array(batch.length);
    const size = table?.size ?? 1;
    if (this.picksBest) return bestOfEach(ids, size, columns);

    const sorted = yield* sortOrder(columns, batch.length, this.execution);
    const words = withTies ? sortWordsOf(columns) : undefined;
    const places = new Int32Array(size);
    const lastKept = new Int32Array(size);
    return sorted.filter((row) => {
      const place = places[ids[row]]++;
      if (place >= this.keep) return words !== undefined && compareRows(words, row, lastKept[ids[row]]) === 0;
      lastKept[ids[row]] = row;
      return place >= offset;
    });
  }

  private raiseCutoff(kept: Batch): void {
    const { order, withTies = false } = this.plan;
    if (order.some(({ expr }) => isVolatile(expr)) || this.execution.tuning.disabled.has('top_n_cutoff')) return;
    const cutoff = new RowOrder(order, this.keys.positions).keyAt(kept, kept.length - 1);
    this.beatsCutoff = comesBefore(order, cutoff, withTies, this.columns, this.execution.scope);
  }
}

function bestOfEach(ids: Int32Array, groups: number, columns: readonly SortColumn[]): Int32Array {
  const best = new Int32Array(groups).fill(-1);
  const words = groups < ids.length ? sortWordsOf(columns) : [];
  for (let row = 0; row < ids.length; row++) {
    if (best[ids[row]] < 0 || compareRows(words, row, best[ids[row]]) < 0) best[ids[row]] = row;
  }
  return best;
}
