/** Keeps the first rows of each group in a given order, in memory proportional to what it keeps. */
import { outputColumns } from '../../planner/columns.ts';
import type { Column } from '../../planner/expr.ts';
import type { Limit } from '../../planner/plan.ts';
import { isVolatile } from '../../planner/traverse.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Batch } from '../../types/vector.ts';
import { compacted, dense, extensionOf, heldBytes, type Extension } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution, Selection } from '../execution.ts';
import { rowRange, type Predicate } from '../expr/evaluator.ts';
import { KeyTable } from '../hash/key-table.ts';
import { comesBefore } from './bar.ts';
import { sortColumns, sortOrder } from './order.ts';
import { RowOrder } from './row-order.ts';
import { compareRows, sortWordsOf, type SortColumn } from './sort-words.ts';

/** The bar is first set after this many rows. */
const FIRST_ROWS = 256;

export class Ranking {
  /** It holds more than its memory allows, and the caller must sort the `remainder` in its place. */
  isCrowded = false;
  private heldSize = 0;
  private readonly columns: readonly Column[];
  private readonly keys: Extension;
  private held: Batch[] = [];
  private heldRows = 0;
  private reduceAt: number;
  /** Turns away rows that come after all those kept. */
  private contends: Predicate | undefined;

  constructor(
    private readonly plan: Limit,
    private readonly keep: number,
    private readonly execution: Execution,
    private readonly memory: MemoryBudget,
    private readonly spills = false,
  ) {
    this.columns = outputColumns(plan.input);
    this.keys = extensionOf([...plan.order.map(({ expr }) => expr), ...plan.groups], this.columns, execution.scope);
    this.reduceAt = Math.max(plan.groups.length > 0 ? BATCH_ROWS : FIRST_ROWS, 2 * keep);
  }

  async add(selection: Selection): Promise<void> {
    const { length } = selection.rows ?? selection;
    if (this.contends || this.plan.groups.length > 0 || length <= this.reduceAt) return this.offer(selection);
    const rows = selection.rows ?? rowRange(0, length);
    const first = this.reduceAt;
    await this.offer({ ...selection, rows: rows.subarray(0, first) });
    await this.offer({ ...selection, rows: rows.subarray(first) });
  }

  private async offer(selection: Selection): Promise<void> {
    const rows = this.contends?.(selection, selection.rows ?? null);
    if (rows?.length === 0) return;
    this.hold(this.keys.extend(rows ? takeBatch(selection, rows) : dense(selection)));
    if (this.heldRows < this.reduceAt) return;
    const all = this.takeHeld();
    const kept = takeBatch(all, await this.choose(all, 0));
    this.hold(kept);
    this.reduceAt = Math.max(this.reduceAt, 3 * kept.length);
    if (this.plan.groups.length === 0) this.raiseBar(kept);
  }

  /** The rows, and the order to read them in. */
  async finish(offset: number): Promise<{ batch: Batch; order: Int32Array } | undefined> {
    if (this.heldRows === 0) return undefined;
    const all = this.takeHeld();
    const kept = takeBatch(all, await this.choose(all, offset));
    const batch = { length: kept.length, columns: kept.columns.slice(0, this.columns.length) };
    return { batch, order: await sortOrder(this.orderOf(kept), kept.length, this.execution) };
  }

  /** The rows that it holds and then the rest of its input, with their keys after their columns. */
  remainder(rest: AsyncIterator<Selection>): { batches: Batches; positions: readonly number[] } {
    const { held, keys, memory } = this;
    async function* batches(): Batches {
      memory.release();
      for (held.reverse(); held.length > 0;) yield held.pop()!;
      for (let step = await rest.next(); !step.done; step = await rest.next()) yield keys.extend(dense(step.value));
    }
    return { batches: batches(), positions: keys.positions };
  }

  private hold({ length, columns }: Batch): void {
    const batch = { length, columns: columns.map(compacted) };
    this.heldSize += 2 * heldBytes(batch);
    if (this.spills) this.isCrowded ||= !this.memory.tryResize(this.heldSize);
    else this.memory.resize(this.heldSize);
    this.held.push(batch);
    this.heldRows += batch.length;
  }

  private takeHeld(): Batch {
    this.heldRows = this.heldSize = 0;
    this.isCrowded = false;
    this.memory.release();
    return concatBatches(this.held.splice(0));
  }

  private orderOf(batch: Batch): SortColumn[] {
    return sortColumns(
      this.plan.order,
      this.keys.positions.map((position) => batch.columns[position]),
    );
  }

  /** The rows whose place in their group is from `offset` up to `keep`. Rows that tie stay in their order. */
  private async choose(batch: Batch, offset: number): Promise<Int32Array> {
    const { groups, order, withTies } = this.plan;
    const table = new KeyTable(groups.map(({ type }) => type));
    const ids = table.insert(
      this.keys.positions.slice(order.length).map((position) => batch.columns[position]),
      batch.length,
    );
    const columns = this.orderOf(batch);
    if (this.keep === 1 && !withTies) return bestOfEach(ids, table.size, columns);

    const sorted = await sortOrder(columns, batch.length, this.execution);
    const words = withTies ? sortWordsOf(columns) : undefined;
    const places = new Int32Array(table.size);
    const lastKept = new Int32Array(table.size);
    return sorted.filter((row) => {
      const place = places[ids[row]]++;
      if (place >= this.keep) return words !== undefined && compareRows(words, row, lastKept[ids[row]]) === 0;
      lastKept[ids[row]] = row;
      return place >= offset;
    });
  }

  private raiseBar(kept: Batch): void {
    const { order, withTies = false } = this.plan;
    if (order.some(({ expr }) => isVolatile(expr)) || this.execution.tuning.disabled.has('top_n_cutoff')) return;
    const bar = new RowOrder(order, this.keys.positions).keyAt(kept, kept.length - 1);
    this.contends = comesBefore(order, bar, withTies, this.columns, this.execution.scope);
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
