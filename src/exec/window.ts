/** Sorts its input by partition and order, then computes the calls over a few whole partitions at a time. */
import { outputColumns } from '../planner/columns.ts';
import type { Window } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { Value } from '../types/value.ts';
import { concatBatches, sliceBatch } from '../types/vector-ops.ts';
import { BATCH_ROWS, vectorOf, type Batch, type Vector } from '../types/vector.ts';
import { beside, heldBytes } from './batches.ts';
import type { Batches } from './context.ts';
import type { Execution } from './execution.ts';
import { sortedInput } from './operators/sort.ts';
import { sortColumns } from './sort/order.ts';
import { RowOrder } from './sort/row-order.ts';
import { cursorOf, type Cursor } from './window/calls.ts';
import { framerOf } from './window/frames.ts';
import { shifterOf } from './window/shifts.ts';
import { SortedRows } from './window/sorted-rows.ts';

const ROWS_PER_BREATH = 16;
/** For the numbers of a row's partition and peers, and its share of a tree of states. */
const BOOKKEEPING_BYTES = 32;

/** Regroups sorted rows so that no partition lies in two batches. */
async function* wholePartitions(sorted: Batches, byPartition: RowOrder, memory: MemoryBudget): Batches {
  const held: Batch[] = [];
  let lastKey: readonly Value[] | undefined;
  const charge = (batch: Batch): void => memory.reserve(2 * heldBytes(batch) + batch.length * BOOKKEEPING_BYTES);
  for await (const batch of sorted) {
    const key = byPartition.keyAt(batch, batch.length - 1);
    const cut = lastKey && byPartition.compare(key, lastKey) !== 0 ? byPartition.countBefore(batch, key, false) : -1;
    lastKey = key;
    if (cut >= 0) {
      yield concatBatches([...held.splice(0), sliceBatch(batch, 0, cut)]);
      memory.release();
    }
    held.push(sliceBatch(batch, Math.max(cut, 0), batch.length));
    charge(held.at(-1)!);
  }
  if (held.length > 0) yield concatBatches(held.splice(0));
}

export async function* window({ input, partition, order, calls }: Window, execution: Execution): Batches {
  const { scope, interrupt } = execution;
  const columns = outputColumns(input);
  const partitionKeys = partition.map((expr) => ({ expr, descending: false, nullsFirst: false }));
  const keys = [...partitionKeys, ...order];
  const framers = calls.map(({ frame }) => framerOf(frame, order[0], scope));
  const { batches, positions } = sortedInput(input, keys, execution);
  const memory = execution.memory.share();
  try {
    for await (const sorted of wholePartitions(batches, new RowOrder(partitionKeys, positions), memory)) {
      const { length } = sorted;
      const sortedKeys = sortColumns(
        keys,
        positions.map((position) => sorted.columns[position]),
      );
      const rows = new SortedRows(sortedKeys.slice(0, partition.length), sortedKeys.slice(partition.length), length);
      const batch = { length, columns: sorted.columns.slice(0, columns.length) };
      const readers = calls.map((call, at): ((start: number, end: number) => Vector | Promise<Vector>) => {
        const given = { batch, columns, rows, framer: framers[at], scope };
        const shifter = shifterOf(call, given);
        if (shifter) return shifter;
        const cursor = cursorOf(call, given);
        return async (start, end) => vectorOf(await read(cursor, start, end, interrupt), call.column.type);
      });
      for (let start = 0; start < length; start += BATCH_ROWS) {
        const end = Math.min(start + BATCH_ROWS, length);
        const results: Vector[] = [];
        for (const reader of readers) results.push(await reader(start, end));
        yield beside(sliceBatch(batch, start, end), results);
        await interrupt.breathe();
      }
    }
  } finally {
    memory.release();
  }
}

async function read(cursor: Cursor, start: number, end: number, interrupt: Interrupt): Promise<Value[]> {
  const values = new Array<Value>(end - start);
  for (let row = start; row < end;) {
    const value = cursor(row);
    if (value !== undefined) values[row++ - start] = value;
    const pause = value === undefined || row % ROWS_PER_BREATH === 0 ? interrupt.breathe() : undefined;
    if (pause) await pause;
  }
  return values;
}
