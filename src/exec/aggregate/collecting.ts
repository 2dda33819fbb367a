/** For DISTINCT and ORDER BY in an aggregate: holds the rows until the end, then feeds them in order. */
import type { AggregateCall } from '../../planner/plan.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import {
  batchOf,
  boxedVector,
  fixedVector,
  rowsOf,
  type Batch,
  type BoxedVector,
  type FixedVector,
  type Vector,
} from '../../types/vector.ts';
import { heldBytes } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import type { Execution, Push } from '../execution.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import { sortColumns, sortOrder } from '../sort/order.ts';
import { DONE, type Task } from '../task.ts';
import type { Accumulator, GroupRuns } from './accumulator.ts';

function groupsOf(batch: Batch): Int32Array {
  return (batch.columns[0] as FixedVector<Int32Array>).values;
}

/** Its arguments are the call's, then the values of its sort keys. A held row is its group, then those. */
export class CollectingAccumulator implements Accumulator {
  readonly width = 1;
  private readonly held: Batch[] = [];
  private heldSize = 0;
  private readonly seen: KeyTable | undefined;

  constructor(
    private readonly call: AggregateCall,
    private readonly inner: Accumulator,
    private readonly execution: Execution,
  ) {
    this.seen = call.distinct ? new KeyTable([T.int4, ...call.args.map(({ type }) => type)]) : undefined;
  }

  get bytes(): number {
    return 2 * this.heldSize + (this.seen?.bytes ?? 0) + this.inner.bytes;
  }

  reserve(groups: number): void {
    this.inner.reserve(groups);
  }

  /** `runs` has no bounds. */
  add(args: readonly Vector[], { groups }: GroupRuns): void {
    let batch: Batch = { length: groups.length, columns: [fixedVector(groups), ...args] };
    if (this.seen) {
      const before = this.seen.size;
      const ids = this.seen.insert(batch.columns.slice(0, 1 + this.call.args.length), batch.length);
      if (this.seen.size === before) return;
      batch = takeBatch(batch, firstRows(ids, before, this.seen.size));
    }
    this.held.push(batch);
    this.heldSize += heldBytes(batch);
  }

  /** Each group's rows, as lists of values. */
  state(groups: number): Vector[] {
    const lists = Array.from({ length: groups }, (): Value[][] => []);
    for (const batch of this.held) {
      const rows = rowsOf({ length: batch.length, columns: batch.columns.slice(1) }, this.types);
      groupsOf(batch).forEach((group, row) => lists[group].push(rows[row]));
    }
    return [boxedVector(lists as unknown as Value[], null)];
  }

  merge([state]: readonly Vector[], groups: Int32Array): void {
    const lists = (state as BoxedVector).values as unknown as Value[][][];
    const each = Int32Array.from(lists.flatMap((rows, at) => rows.map(() => groups[at])));
    if (each.length > 0) this.add(batchOf(lists.flat(), this.types).columns, { groups: each, bounds: null });
  }

  private get types(): SqlType[] {
    return [...this.call.args, ...(this.call.order ?? []).map(({ expr }) => expr)].map(({ type }) => type);
  }

  /** Without ORDER BY, PostgreSQL feeds distinct values in ascending order. */
  *prepare(groups: number, directArgs: readonly Vector[]): Task {
    if (this.held.length === 0) return;
    const { args, order = [], distinct } = this.call;
    const all = concatBatches(this.held.splice(0));
    const byArgs = distinct ? args.map((expr) => ({ expr, descending: false, nullsFirst: false })) : [];
    const columns = [
      ...sortColumns(order, all.columns.slice(1 + args.length)),
      ...sortColumns(byArgs, all.columns.slice(1)),
    ];
    const memory = this.execution.memory.share();
    const feed: Push = (batch) => {
      this.inner.add(batch.columns.slice(1, 1 + args.length), { groups: groupsOf(batch), bounds: null });
      memory.resize(this.inner.bytes);
      return DONE;
    };
    yield* pushInBatches(all, this.execution, feed, yield* sortOrder(columns, all.length, this.execution));
    if (this.inner.prepare) yield* this.inner.prepare(groups, directArgs, this.execution.interrupt);
    memory.release();
  }

  finish(groups: number, directArgs: readonly Vector[]): Vector {
    return this.inner.finish(groups, directArgs);
  }
}
