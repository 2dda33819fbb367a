import { outputColumns } from '../../planner/columns.ts';
import type { Apply } from '../../planner/plan.ts';
import { SqlError } from '../../types/errors.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, fixedVector, type Batch, type FixedVector } from '../../types/vector.ts';
import { beside, nullBatch } from '../batches.ts';
import { collect, pushInBatches, pushPairs } from '../buffering.ts';
import type { Execution, Sink } from '../execution.ts';
import { positionOf } from '../expr/compile.ts';
import { rowRange } from '../expr/evaluator.ts';
import { compilePredicate } from '../expr/predicate.ts';
import { groupRows, type GroupedRows } from '../hash/groups.ts';
import { identityEncoderOf } from '../hash/key-encoders.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import type { Task } from '../task.ts';

interface Domain {
  readonly domain: Batch;
  /** Each input row's number in it, or -1 where the guard fails. */
  readonly ids: Int32Array;
}

export function* apply(plan: Apply, execution: Execution, { push }: Sink): Task {
  const memory = execution.memory.share();
  try {
    const input = yield* collect(plan.input, execution, memory);
    if (input.length === 0) return;
    const { domain, ids } = domainOf(plan, input, execution);
    execution.buffers.set(plan.id, [domain]);
    const all = outputColumns(plan.subplan);
    const found = domain.length > 0 ? yield* collect(plan.subplan, execution, memory) : nullBatch(all, 0);
    const groups = groupRows((found.columns[0] as FixedVector<Int32Array>).values, domain.length);
    if (plan.type === 'exists') {
      const exists = Uint8Array.from(ids, (id) => Number(id >= 0 && groups.starts[id + 1] > groups.starts[id]));
      return yield* pushInBatches(beside(input, [fixedVector(exists)]), execution, push);
    }
    const results = { length: found.length, columns: found.columns.slice(1) };
    for (const pairs of pairsOf(plan, ids, groups))
      yield* pushPairs(input, results, all.slice(1), pairs, execution, push);
  } finally {
    memory.release();
  }
}

function domainOf({ input, correlated, guard }: Apply, batch: Batch, { scope }: Execution): Domain {
  const columns = outputColumns(input);
  const all = { length: batch.length, columns: correlated.map(({ id }) => batch.columns[positionOf(id, columns)]) };
  const rows = guard && compilePredicate(guard, columns, scope)(batch, null);
  const keys = rows ? takeBatch(all, rows) : all;
  const table = new KeyTable(
    correlated.map(({ type }) => type),
    identityEncoderOf,
  );
  const found = table.insert(keys.columns, keys.length);
  const distinct = takeBatch(keys, firstRows(found, 0, table.size));
  const domain = { length: table.size, columns: [fixedVector(rowRange(0, table.size)), ...distinct.columns] };
  if (!rows) return { domain, ids: found };
  const ids = new Int32Array(batch.length).fill(-1);
  rows.forEach((row, position) => (ids[row] = found[position]));
  return { domain, ids };
}

/** Input rows with their result rows (-1 for none), a batch at a time. */
function* pairsOf(
  { type }: Apply,
  ids: Int32Array,
  { starts, rows }: GroupedRows,
): Generator<[Int32Array, Int32Array]> {
  const outer: number[] = [];
  const inner: number[] = [];
  const take = (): [Int32Array, Int32Array] => [new Int32Array(outer.splice(0)), new Int32Array(inner.splice(0))];
  for (let row = 0; row < ids.length; row++) {
    const start = ids[row] < 0 ? 0 : starts[ids[row]];
    const matches = ids[row] < 0 ? 0 : starts[ids[row] + 1] - start;
    if (type === 'single' && matches > 1)
      throw new SqlError('21000', 'more than one row returned by a subquery used as an expression');
    for (let match = 0; match < (type === 'inner' ? matches : Math.max(matches, 1)); match++) {
      outer.push(row);
      inner.push(matches > 0 ? rows[start + match] : -1);
      if (outer.length === BATCH_ROWS) yield take();
    }
  }
  if (outer.length > 0) yield take();
}
