/** Sorts its input by partition and order, then computes the calls a batch of rows at a time. */
import { outputColumns } from '../planner/columns.ts';
import type { Window } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Value } from '../types/value.ts';
import { sliceBatch, takeBatch } from '../types/vector-ops.ts';
import { BATCH_ROWS, vectorOf, type Vector } from '../types/vector.ts';
import { beside, collect, extensionOf, heldBytes } from './batches.ts';
import type { Batches } from './context.ts';
import type { Execution } from './execution.ts';
import { sortColumns, sortOrder } from './sort/order.ts';
import { cursorOf, type Cursor } from './window/calls.ts';
import { framerOf } from './window/frames.ts';
import { SortedRows } from './window/sorted-rows.ts';

const ROWS_PER_BREATH = 16;
/** For the numbers of a row's partition and peers, and its share of a tree of states. */
const BOOKKEEPING_BYTES = 32;

export async function* window({ input, partition, order, calls }: Window, execution: Execution): Batches {
  const { scope, interrupt } = execution;
  const columns = outputColumns(input);
  const keys = [...partition.map((expr) => ({ expr, descending: false, nullsFirst: false })), ...order];
  const { extend, positions } = extensionOf(
    keys.map(({ expr }) => expr),
    columns,
    scope,
  );
  const framers = calls.map(({ frame }) => framerOf(frame, order[0], scope));
  const memory = execution.memory.share();
  try {
    const unsorted = extend(await collect(input, execution, memory));
    const { length } = unsorted;
    if (length === 0) return;
    memory.reserve(heldBytes(unsorted) + length * BOOKKEEPING_BYTES);
    const keysIn = (vectors: readonly Vector[]): Vector[] => positions.map((position) => vectors[position]);
    const sorted =
      keys.length === 0
        ? unsorted
        : takeBatch(unsorted, await sortOrder(sortColumns(keys, keysIn(unsorted.columns)), length, execution));
    const sortedKeys = sortColumns(keys, keysIn(sorted.columns));
    const rows = new SortedRows(sortedKeys.slice(0, partition.length), sortedKeys.slice(partition.length), length);
    const batch = { length, columns: sorted.columns.slice(0, columns.length) };
    const cursors = calls.map((call, at) => cursorOf(call, { batch, columns, rows, framer: framers[at], scope }));
    for (let start = 0; start < length; start += BATCH_ROWS) {
      const end = Math.min(start + BATCH_ROWS, length);
      const results: Vector[] = [];
      for (const [at, cursor] of cursors.entries()) {
        results.push(vectorOf(await read(cursor, start, end, interrupt), calls[at].column.type));
      }
      yield beside(sliceBatch(batch, start, end), results);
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
