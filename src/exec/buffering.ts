/** For operators that hold rows: reading a whole input, and pushing a large batch on. */
import { outputColumns } from '../planner/columns.ts';
import type { Column } from '../planner/expr.ts';
import type { Plan } from '../planner/plan.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import { concatBatches, sliceBatch, takeBatch } from '../types/vector-ops.ts';
import { BATCH_ROWS, type Batch } from '../types/vector.ts';
import { cutsByBytes, pushCut, pushWithinBytes } from './batch-bytes.ts';
import { beside, dense, heldBytes, nullBatch, rowsOfBatch, takePadded } from './batches.ts';
import type { Execution, Push } from './execution.ts';
import { DONE, takeTurns, type Task } from './task.ts';

/** Batches of the plan's rows as one, which may be empty. */
export function together(batches: readonly Batch[], plan: Plan): Batch {
  return batches.length > 0 ? concatBatches(batches) : nullBatch(outputColumns(plan), 0);
}

/** All of a plan's rows as one batch, which may be empty. They count against `memory` until it is released. */
export function* collect(plan: Plan, execution: Execution, memory: MemoryBudget): Task<Batch> {
  const batches: Batch[] = [];
  const push: Push = (selection) => {
    memory.reserve(heldBytes(batches[batches.push(dense(selection)) - 1]));
    return DONE;
  };
  yield* execution.run(plan, { push });
  return together(batches, plan);
}

function pushTaken(batch: Batch, rows: Int32Array, execution: Execution, push: Push): Task {
  const { batchBytes } = execution.tuning.thresholds;
  const ends = cutsByBytes([{ columns: batch.columns, rows }], rows.length, false, batchBytes);
  if (!ends) return push(rowsOfBatch(batch, rows));
  return pushCut(ends, execution, (start, end) => push(takeBatch(batch, rows.subarray(start, end))));
}

/** Pushes a batch of any size, even none, in ones of the usual size. With `order`, pushes those rows in that order. */
export function pushInBatches(batch: Batch, execution: Execution, push: Push, order?: Int32Array): Task {
  const { length } = order ?? batch;
  if (length > BATCH_ROWS) return pushMany(batch, execution, push, order);
  if (length === 0) return DONE;
  return order ? pushTaken(batch, order, execution, push) : pushWithinBytes(batch, execution, push);
}

function* pushMany(batch: Batch, execution: Execution, push: Push, order: Int32Array | undefined): Task {
  const { length } = order ?? batch;
  for (let start = 0; start < length; start += BATCH_ROWS) {
    if (start > 0) yield* takeTurns(execution.interrupt);
    const end = Math.min(start + BATCH_ROWS, length);
    if (order) yield* pushTaken(batch, order.subarray(start, end), execution, push);
    else yield* pushWithinBytes(sliceBatch(batch, start, end), execution, push);
  }
}

/** Pushes rows of `left` beside rows of `right`, which has `columns`. A right row of -1 is a row of NULLs. */
export function pushPairs(
  left: Batch,
  right: Batch,
  columns: readonly Column[],
  [lefts, rights]: readonly [Int32Array, Int32Array],
  execution: Execution,
  push: Push,
): Task {
  const parts = [
    { columns: left.columns, rows: lefts },
    {
      columns: right.length > 0 ? right.columns : [],
      rows: rights.includes(-1) ? rights.map((row) => Math.max(row, 0)) : rights,
    },
  ];
  const ends = cutsByBytes(parts, lefts.length, true, execution.tuning.thresholds.batchBytes) ?? [lefts.length];
  return pushCut(ends, execution, (start, end) => {
    const taken = takePadded(right, columns, rights.subarray(start, end));
    return push(beside(rowsOfBatch(left, lefts.subarray(start, end)), taken.columns));
  });
}
