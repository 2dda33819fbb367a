/** Sorts its input by partition and order, then computes the calls a piece of it at a time. */
import { outputColumns } from '../planner/columns.ts';
import type { Window, WindowCall } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Value } from '../types/value.ts';
import { sliceBatch } from '../types/vector-ops.ts';
import { BATCH_ROWS, vectorOf, type Batch, type Vector } from '../types/vector.ts';
import { beside } from './batches.ts';
import type { Batches } from './context.ts';
import type { Execution } from './execution.ts';
import { sortedInput } from './operators/sort.ts';
import { sortColumns } from './sort/order.ts';
import { RowOrder } from './sort/row-order.ts';
import { cursorOf, type Carry, type Cursor, type Input } from './window/calls.ts';
import { framerOf } from './window/frames.ts';
import { piecesOf, reachOf } from './window/pieces.ts';
import { shifterOf } from './window/shifts.ts';
import { SortedRows } from './window/sorted-rows.ts';

const ROWS_PER_BREATH = 16;

/** Is called for consecutive ranges of rows. */
type Reader = (start: number, end: number) => Vector | Promise<Vector>;

export async function* window({ input, partition, order, calls }: Window, execution: Execution): Batches {
  const { scope, interrupt } = execution;
  const columns = outputColumns(input);
  const partitionKeys = partition.map((expr) => ({ expr, descending: false, nullsFirst: false }));
  const keys = [...partitionKeys, ...order];
  const framers = calls.map(({ frame }) => framerOf(frame, order[0], scope));
  const reaches = calls.map((call) => reachOf(call, scope));
  const { batches, positions } = sortedInput(input, keys, execution);
  const orders = [new RowOrder(partitionKeys, positions), new RowOrder(keys, positions)];
  const located = (sorted: Batch): Pick<Input, 'batch' | 'rows'> => {
    const vectors = positions.map((position) => sorted.columns[position]);
    const all = sortColumns(keys, vectors);
    return {
      batch: { length: sorted.length, columns: sorted.columns.slice(0, columns.length) },
      rows: new SortedRows(all.slice(0, partition.length), all.slice(partition.length), sorted.length),
    };
  };
  const memory = execution.memory.share();
  try {
    let carries: Carry[] = [];
    for await (const { batch, from, to, continues } of piecesOf(batches, orders, reaches, memory)) {
      if (!continues) carries = calls.map(() => ({ count: 0n }));
      const around = located(batch);
      const wanted = to - from === batch.length ? around : located(sliceBatch(batch, from, to));
      const readers = calls.map((call, at): Reader => {
        const given = { columns, framer: framers[at], scope };
        if (reaches[at].carries) return readerOf(call, { ...given, ...wanted, carry: carries[at] }, interrupt);
        const read = readerOf(call, { ...given, ...around }, interrupt);
        return (start, end) => read(from + start, from + end);
      });
      for (let start = 0; start < to - from; start += BATCH_ROWS) {
        const end = Math.min(start + BATCH_ROWS, to - from);
        const results: Vector[] = [];
        for (const reader of readers) results.push(await reader(start, end));
        yield beside(sliceBatch(wanted.batch, start, end), results);
        await interrupt.breathe();
      }
    }
  } finally {
    memory.release();
  }
}

function readerOf(call: WindowCall, input: Input, interrupt: Interrupt): Reader {
  const shifter = shifterOf(call, input);
  if (shifter) return shifter;
  const cursor = cursorOf(call, input);
  return async (start, end) => vectorOf(await read(cursor, start, end, interrupt), call.column.type);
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
