/** Sorts its input by partition and order, then computes the calls a section of it at a time. */
import { outputColumns } from '../../planner/columns.ts';
import type { ColumnRef } from '../../planner/expr.ts';
import type { Window, WindowCall } from '../../planner/plan.ts';
import type { Interrupt } from '../../runtime/interrupt.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Value } from '../../types/value.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, vectorOf, type Batch, type Vector } from '../../types/vector.ts';
import { pushWithinBytes, rowBytes } from '../batch-bytes.ts';
import { beside, dense, extensionOf, firstColumns } from '../batches.ts';
import { fragmentInput } from '../exchange/fragment.ts';
import { runPartitions, stageOverPartitions } from '../exchange/ranges.ts';
import type { Execution, Push, Sink } from '../execution.ts';
import { isWideType } from '../expr/allowance.ts';
import { needsPacing, paced } from '../pacing.ts';
import { partitionRows } from '../partition/input.ts';
import { sortColumns } from '../sort/order.ts';
import { RowOrder } from '../sort/row-order.ts';
import { Sorter } from '../sort/sorter.ts';
import { ready, takeTurns, type Task } from '../task.ts';
import { cursorOf, type Carry, type Cursor, type Input } from '../window/calls.ts';
import { framerOf } from '../window/frames.ts';
import { movingFloatsOf } from '../window/moving-floats.ts';
import { reachOf, SectionCutter, type Section } from '../window/sections.ts';
import { shifterOf } from '../window/shifts.ts';
import { SortedRows } from '../window/sorted-rows.ts';

const ROWS_PER_TURN = 16;
/** A result such as `first_value` can repeat a wide value for every row, so batches of such results start small. */
const FIRST_WIDE_ROWS = 16;

/** A reader is called for consecutive ranges of rows. */
type Reader = (start: number, end: number) => Task<Vector>;

export function* window(plan: Window, execution: Execution, output: Sink): Task {
  const { input } = plan;
  const memory = execution.memory.share();
  try {
    if (input.kind !== 'exchange' || input.mode !== 'hash' || !stageOverPartitions(plan, output))
      return yield* sortAndCompute(plan, execution, memory, output.push);
    const partitions = yield* partitionRows(input, plan.partition, execution, memory);
    yield* runPartitions(plan, { ...plan, input: fragmentInput(0, input) }, [partitions], execution, output);
  } finally {
    memory.release();
  }
}

function* sortAndCompute(
  { input, partition, order, calls: written }: Window,
  execution: Execution,
  memory: MemoryBudget,
  push: Push,
): Task {
  const { scope, interrupt } = execution;
  const partitionKeys = partition.map((expr) => ({ expr, descending: false, nullsFirst: false }));
  const keys = [...partitionKeys, ...order];
  const inputColumns = outputColumns(input);
  // An argument that makes wide values is computed before the sort, where it is paced and its results can spill.
  const early = written.flatMap(({ args, filter }) => (filter ? [] : args.filter((arg) => needsPacing(arg, scope))));
  const exprs = [...early, ...keys.map(({ expr }) => expr)];
  const added = early.map(({ type }, at): ColumnRef => ({ kind: 'column', id: -1 - at, name: 'argument', type }));
  const columns = [...inputColumns, ...added];
  const calls = written.map((call) => ({ ...call, args: call.args.map((arg) => added[early.indexOf(arg)] ?? arg) }));
  const framers = calls.map(({ frame }) => framerOf(frame, order[0], scope));
  const reaches = calls.map((call) => reachOf(call, scope));
  const { extend, positions: all } = extensionOf(exprs, inputColumns, scope);
  const positions = all.slice(early.length);
  const located = (sorted: Batch): Pick<Input, 'batch' | 'rows'> => {
    const vectors = positions.map((position) => sorted.columns[position]);
    const sortKeys = sortColumns(keys, vectors);
    return {
      batch: firstColumns(sorted, columns.length),
      rows: new SortedRows(sortKeys.slice(0, partition.length), sortKeys.slice(partition.length), sorted.length),
    };
  };

  const isWide = calls.some(({ column }) => isWideType(column.type));
  let step = isWide ? FIRST_WIDE_ROWS : BATCH_ROWS;
  let carries: Carry[] = [];
  function* compute({ batch, from, to, continues }: Section): Task {
    if (!continues) carries = calls.map(() => ({ count: 0n }));
    const around = located(batch);
    const wanted = to - from === batch.length ? around : located(sliceBatch(batch, from, to));
    const readers = calls.map((call, at): Reader => {
      const given = { columns, framer: framers[at], scope };
      if (reaches[at].carries) return readerOf(call, { ...given, ...wanted, carry: carries[at] }, interrupt);
      const read = readerOf(call, { ...given, ...around }, interrupt);
      return (start, end) => read(from + start, from + end);
    });
    for (let start = 0, end; start < to - from; start = end) {
      end = Math.min(start + step, to - from);
      const results: Vector[] = [];
      for (const reader of readers) results.push(yield* reader(start, end));
      const rows = beside(firstColumns(sliceBatch(wanted.batch, start, end), inputColumns.length), results);
      if (isWide) step = nextStep(step, rows.length, results, execution);
      yield* pushWithinBytes(rows, execution, push);
      yield* takeTurns(interrupt);
    }
  }

  const byPeers = new RowOrder(keys, positions);
  const sections = new SectionCutter(new RowOrder(partitionKeys, positions), byPeers, reaches, memory.share(), compute);
  const sorter = keys.length > 0 ? new Sorter(byPeers, execution, memory) : undefined;
  const add = paced(
    exprs,
    execution,
    (rows) => extend(dense(rows)),
    (batch) => (sorter ?? sections).add(batch),
  );
  yield* execution.run(input, { push: add });
  if (sorter) yield* sorter.finish((batch) => sections.add(batch));
  yield* sections.close();
}

/** How many rows to compute next, from the size of the last rows' results. */
function nextStep(step: number, rows: number, results: readonly Vector[], { tuning }: Execution): number {
  const widest = Math.max(rowBytes(results, 0), rowBytes(results, rows - 1), 1);
  return Math.ceil(Math.min(2 * step, BATCH_ROWS, tuning.thresholds.batchBytes / widest));
}

function readerOf(call: WindowCall, input: Input, interrupt: Interrupt): Reader {
  const inOneLoop = shifterOf(call, input) ?? movingFloatsOf(call, input);
  if (inOneLoop) return (start, end) => ready(inOneLoop(start, end));
  const cursor = cursorOf(call, input);
  return (start, end) => read(cursor, call, start, end, interrupt);
}

function* read(cursor: Cursor, { column }: WindowCall, start: number, end: number, interrupt: Interrupt): Task<Vector> {
  const values = new Array<Value>(end - start);
  for (let row = start; row < end;) {
    const value = cursor(row);
    if (value !== undefined) values[row++ - start] = value;
    if (value === undefined || row % ROWS_PER_TURN === 0) yield* takeTurns(interrupt);
  }
  return vectorOf(values, column.type);
}
