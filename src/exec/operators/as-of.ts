/** An `Apply` with `asOf`. It holds the input, and of the subplan's rows only those that were some row's best match. */
import { columnRef, outputColumns } from '../../planner/columns.ts';
import type { Apply } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { concatBatches, sliceBatch, takeArray, takeBatch, takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, fixedVector, readerOf, type Batch, type Vector } from '../../types/vector.ts';
import { beside, collect, heldBytes, inBatches, nullBatch, takePadded } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { positionOf } from '../expr/compile.ts';
import { rowRange } from '../expr/evaluator.ts';
import { groupRows } from '../hash/groups.ts';
import { KeyTable } from '../hash/key-table.ts';
import { narrowByKeys } from '../join/build.ts';
import { NearestRows, type Times } from '../join/nearest-rows.ts';
import { sortOrder } from '../sort/order.ts';
import { sortWordsOf } from '../sort/sort-words.ts';

/** The arrays that are kept for each outer row. */
const BYTES_PER_ROW = 48;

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
  const words = sortWordsOf([{ vector: { ...vector, nulls: null }, type, descending, nullsFirst: false }]);
  for (const column of words) for (let row = 0; row < column.length; row++) column[row] ^= 1 << 31;
  return { high: words[0], low: words.at(-1)! };
}

/** A NULL key or time matches nothing. */
function withoutNulls(keys: Int32Array, vectors: readonly Vector[]): Int32Array {
  for (const { nulls } of vectors) for (let row = 0; nulls && row < keys.length; row++) if (nulls[row]) keys[row] = -1;
  return keys;
}

function isInOrder(starts: Int32Array, { high, low }: Times): boolean {
  for (let key = 0; key + 1 < starts.length; key++) {
    for (let at = starts[key] + 1; at < starts[key + 1]; at++) {
      if (high[at] < high[at - 1] || (high[at] === high[at - 1] && low[at] < low[at - 1])) return false;
    }
  }
  return true;
}

async function arrange(plan: Apply, links: Batch, execution: Execution): Promise<Outer> {
  const [{ type }, ...keyColumns] = plan.correlated;
  const descending = looksForward(plan);
  const table = new KeyTable(keyColumns.map((column) => column.type));
  const keys = new Int32Array(links.length);
  let done = 0;
  for await (const { length, columns } of inBatches(links, execution)) {
    keys.set(withoutNulls(table.insert(columns.slice(1), length), columns), done);
    done += length;
  }
  const { starts, rows } = groupRows(keys, table.size);
  const vector = takeVector(links.columns[0], rows);
  const times = timesOf(vector, type, descending);
  if (isInOrder(starts, times)) return { table, starts, rows, times };
  const byKey = { vector: fixedVector(takeArray(keys, rows)), type: T.int4, descending: false, nullsFirst: false };
  const order = await sortOrder([byKey, { vector, type, descending, nullsFirst: false }], rows.length, execution);
  const [high, low] = [takeArray(times.high, order), takeArray(times.low, order)];
  return { table, starts, rows: takeArray(rows, order), times: { high, low } };
}

/** Tells the scan under the subplan which keys can match, and the time beyond which nothing can. */
function narrowScans(plan: Apply, links: Batch, { starts, rows, times }: Outer, { narrowings }: Execution): void {
  const filled = rowRange(0, starts.length - 1).filter((key) => starts[key + 1] > starts[key]);
  const lasts = filled.map((key) => starts[key + 1] - 1);
  const last = lasts.reduce((a, b) => ((times.high[a] - times.high[b] || times.low[a] - times.low[b]) > 0 ? a : b));
  for (const { slot, link } of plan.asOf!.narrowings ?? []) {
    const [vector, { type }] = [links.columns[link], plan.correlated[link]];
    narrowings.set(slot, (column) => {
      if (link > 0) return narrowByKeys(column, takeVector(vector, takeArray(rows, lasts)), type);
      const bound = { kind: 'constant', type, value: readerOf(vector, type)(rows[last]) } as const;
      return [{ kind: 'compare', type: T.bool, operator: plan.asOf!.operator, args: [columnRef(column), bound] }];
    });
  }
}

/** The subplan's rows that may be needed, and for each input row the number of its match among them, or -1. */
async function findMatches(
  plan: Apply,
  links: Batch,
  execution: Execution,
  memory: MemoryBudget,
): Promise<{ kept: Batch[]; matches: Int32Array }> {
  const outer = await arrange(plan, links, execution);
  const kept: Batch[] = [];
  const matches = new Int32Array(links.length).fill(-1);
  if (outer.rows.length === 0) return { kept, matches };
  memory.reserve(outer.table.bytes);
  narrowScans(plan, links, outer, execution);
  const nearest = new NearestRows(outer.starts, outer.times, !plan.asOf!.operator.endsWith('='));
  for await (const { length, columns } of execution.run(plan.subplan)) {
    const inner = columns.slice(0, links.columns.length);
    const keys = withoutNulls(outer.table.find(inner.slice(1), length), inner);
    const winners = nearest.offer(keys, timesOf(inner[0], plan.correlated[0].type, looksForward(plan)));
    if (winners.length === 0) continue;
    kept.push(takeBatch({ length, columns: columns.slice(inner.length) }, winners));
    memory.reserve(2 * heldBytes(kept.at(-1)!));
  }
  const best = nearest.finish();
  for (let slot = 0; slot < best.length; slot++) matches[outer.rows[slot]] = best[slot];
  return { kept, matches };
}

export async function* asOfJoin(plan: Apply, execution: Execution): Batches {
  const memory = execution.memory.share();
  try {
    const input = await collect(plan.input, execution, memory);
    memory.reserve(BYTES_PER_ROW * input.length);
    const inputColumns = outputColumns(plan.input);
    const links = { ...input, columns: plan.correlated.map(({ id }) => input.columns[positionOf(id, inputColumns)]) };
    const { kept, matches } = await findMatches(plan, links, execution, memory);
    const columns = outputColumns(plan).slice(inputColumns.length);
    const found = kept.length > 0 ? concatBatches(kept.splice(0)) : nullBatch(columns, 0);
    for (let start = 0; start < input.length; start += BATCH_ROWS) {
      const rows = matches.subarray(start, start + BATCH_ROWS);
      let joined = beside(sliceBatch(input, start, start + rows.length), takePadded(found, columns, rows).columns);
      if (plan.type === 'inner' && rows.includes(-1))
        joined = takeBatch(
          joined,
          rowRange(0, rows.length).filter((row) => rows[row] >= 0),
        );
      if (joined.length > 0) yield joined;
      await execution.interrupt.breathe();
    }
  } finally {
    memory.release();
  }
}
