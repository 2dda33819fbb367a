/** An `Apply` with `asOf`. It holds the input, and of the subplan's rows only those that were some row's best match. */
import { compare } from '../../planner/build.ts';
import { columnRef, outputColumns } from '../../planner/columns.ts';
import type { Apply } from '../../planner/plan.ts';
import { findRuns, KERNEL_ROWS } from '../../runtime/kernels.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { concatBatches, takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import {
  BATCH_ROWS,
  fixedVector,
  readerOf,
  wordsOf,
  type Batch,
  type FixedVector,
  type Vector,
} from '../../types/vector.ts';
import { comparableArrays } from '../aggregate/aggregator.ts';
import { dense, heldBytes, nullBatch } from '../batches.ts';
import { collect, pushInBatches, pushPairs } from '../buffering.ts';
import type { Execution, Push, Sink } from '../execution.ts';
import { positionOf } from '../expr/compile.ts';
import { positionsOf, rowRange } from '../expr/evaluator.ts';
import { groupRows } from '../hash/groups.ts';
import { KeyTable } from '../hash/key-table.ts';
import { narrowByKeys } from '../join/key-filters.ts';
import { NearestRows, timeGap, type Times } from '../join/nearest-rows.ts';
import { sortOrder } from '../sort/order.ts';
import { sortWordsOf } from '../sort/sort-words.ts';
import { DONE, type Task } from '../task.ts';

/** The arrays that are kept for each outer row. */
const BYTES_PER_ROW = 48;
const MIN_RUN_ROWS = 4;

/** The rows that can match, by key and time. */
interface Outer {
  readonly table: KeyTable;
  readonly starts: Int32Array;
  readonly rows: Int32Array;
  readonly times: Times;
}

function looksForward({ asOf }: Apply): boolean {
  return asOf!.operator.startsWith('>');
}

function timesOf(vector: Vector, type: SqlType, descending: boolean): Times {
  const { values } = vector as FixedVector;
  if (values instanceof BigInt64Array) return descending ? wordsOf(values).map((word) => ~word) : wordsOf(values);
  const [high, low = high] = sortWordsOf([{ vector: fixedVector(values), type, descending, nullsFirst: false }]);
  const times = new Int32Array(2 * values.length);
  for (let row = 0; row < values.length; row++) {
    times[2 * row] = low[row];
    times[2 * row + 1] = high[row] ^ (1 << 31);
  }
  return times;
}

/** Where each run of equal keys starts, and its keys. Rows that form no long runs are a run each. */
function keyRuns(columns: readonly Vector[], length: number): { heads: Int32Array; keys: readonly Vector[] } {
  const isComparable = length <= KERNEL_ROWS && columns.every(({ kind }) => kind === 'fixed' || kind === 'dictionary');
  const heads = isComparable && findRuns(columns.flatMap(comparableArrays), length, length / MIN_RUN_ROWS);
  return heads
    ? { heads, keys: columns.map((column) => takeVector(column, heads)) }
    : { heads: rowRange(0, length), keys: columns };
}

/** Each row's number in the table, or -1 where a NULL key or time keeps it from matching. */
function insertKeys(table: KeyTable, { length, columns }: Batch, ids: Int32Array): void {
  const { heads, keys } = keyRuns(columns.slice(1), length);
  const found = table.insert(keys, heads.length);
  if (heads.length === length) ids.set(found);
  else heads.forEach((head, run) => ids.fill(found[run], head, heads[run + 1] ?? length));
  for (const { nulls } of columns) for (let row = 0; nulls && row < length; row++) if (nulls[row]) ids[row] = -1;
}

function isInOrder(starts: Int32Array, times: Times): boolean {
  for (let key = 0; key + 1 < starts.length; key++) {
    for (let at = starts[key] + 1; at < starts[key + 1]; at++) if (timeGap(times, at, times, at - 1) < 0) return false;
  }
  return true;
}

function* arrange(plan: Apply, links: Batch, execution: Execution): Task<Outer> {
  const [{ type }, ...keyColumns] = plan.correlated;
  const descending = looksForward(plan);
  const table = new KeyTable(keyColumns.map((column) => column.type));
  const keys = new Int32Array(links.length);
  let done = 0;
  yield* pushInBatches(links, execution, (batch) => {
    insertKeys(table, batch, keys.subarray(done, (done += batch.length)));
    return DONE;
  });
  const { starts, rows } = groupRows(keys, table.size);
  const vector = takeVector(links.columns[0], rows);
  const times = timesOf(vector, type, descending);
  if (isInOrder(starts, times)) return { table, starts, rows, times };
  const byKey = { vector: fixedVector(takeArray(keys, rows)), type: T.int4, descending: false, nullsFirst: false };
  const order = yield* sortOrder([byKey, { vector, type, descending, nullsFirst: false }], rows.length, execution);
  return { table, starts, rows: takeArray(rows, order), times: timesOf(takeVector(vector, order), type, descending) };
}

/** Tells the scan under the subplan which keys can match, and the time beyond which nothing can. */
function narrowScans(plan: Apply, links: Batch, { starts, rows, times }: Outer, execution: Execution): void {
  const filled = rowRange(0, starts.length - 1).filter((key) => starts[key + 1] > starts[key]);
  const lasts = filled.map((key) => starts[key + 1] - 1);
  const last = lasts.reduce((a, b) => (timeGap(times, a, times, b) > 0 ? a : b));
  for (const { slot, link } of plan.asOf!.narrowings ?? []) {
    const [vector, { type }] = [links.columns[link], plan.correlated[link]];
    execution.narrowings.set(slot, (column) => {
      if (link > 0) return narrowByKeys(column, takeVector(vector, takeArray(rows, lasts)), type, execution);
      const bound = { kind: 'constant', type, value: readerOf(vector, type)(rows[last]) } as const;
      return [compare(plan.asOf!.operator, columnRef(column), bound)];
    });
  }
}

/** The subplan's rows that may be needed, and for each input row the number of its match among them, or -1. */
function* findMatches(
  plan: Apply,
  links: Batch,
  execution: Execution,
  memory: MemoryBudget,
): Task<{ kept: Batch[]; matches: Int32Array }> {
  const outer = yield* arrange(plan, links, execution);
  const kept: Batch[] = [];
  const matches = new Int32Array(links.length).fill(-1);
  if (outer.rows.length === 0) return { kept, matches };
  memory.reserve(outer.table.bytes);
  narrowScans(plan, links, outer, execution);
  const nearest = new NearestRows(outer.starts, outer.times, plan.asOf!.operator.endsWith('=') ? 0 : 1);
  const push: Push = (selection) => {
    const batch = dense(selection);
    const { nulls } = batch.columns[0];
    const { length, columns } = nulls ? takeBatch(batch, positionsOf(nulls, 0)) : batch;
    if (length === 0) return DONE;
    const { heads, keys } = keyRuns(columns.slice(1, links.columns.length), length);
    const times = timesOf(columns[0], plan.correlated[0].type, looksForward(plan));
    const winners = nearest.offer(outer.table.find(keys, heads.length), heads, times);
    if (winners.length === 0) return DONE;
    kept.push(takeBatch({ length, columns: columns.slice(links.columns.length) }, winners));
    memory.reserve(2 * heldBytes(kept.at(-1)!));
    return DONE;
  };
  yield* execution.run(plan.subplan, { push });
  const best = nearest.finish();
  for (let slot = 0; slot < best.length; slot++) matches[outer.rows[slot]] = best[slot];
  return { kept, matches };
}

export function* asOfJoin(plan: Apply, execution: Execution, { push }: Sink): Task {
  const memory = execution.memory.share();
  try {
    const input = yield* collect(plan.input, execution, memory);
    memory.reserve(BYTES_PER_ROW * input.length);
    const inputColumns = outputColumns(plan.input);
    const links = { ...input, columns: plan.correlated.map(({ id }) => input.columns[positionOf(id, inputColumns)]) };
    const { kept, matches } = yield* findMatches(plan, links, execution, memory);
    const columns = outputColumns(plan).slice(inputColumns.length);
    const found = kept.length > 0 ? concatBatches(kept.splice(0)) : nullBatch(columns, 0);
    for (let start = 0; start < input.length; start += BATCH_ROWS) {
      const all = rowRange(start, Math.min(start + BATCH_ROWS, input.length));
      const rows = plan.type === 'inner' ? all.filter((row) => matches[row] >= 0) : all;
      if (rows.length > 0) yield* pushPairs(input, found, columns, [rows, takeArray(matches, rows)], execution, push);
    }
  } finally {
    memory.release();
  }
}
