/** INSERT … ON CONFLICT DO UPDATE. */
import { outputColumns } from '../../planner/columns.ts';
import type { OnConflict } from '../../planner/plan.ts';
import { affectedTwice } from '../../txn/duplicates.ts';
import { concatBatches, takeArray, takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { beside } from '../batches.ts';
import { compileWaiting, compileWaitingPredicate } from '../effects.ts';
import { rowRange } from '../expr/evaluator.ts';
import { drive } from '../task.ts';
import { keep, writeNewVersions, type Change, type Target } from './change.ts';

/** A row that is updated may not conflict again, even where the condition would leave it alone. */
function refuseRepeats(rowIds: BigInt64Array, updated: Int32Array): void {
  const last = new Map<bigint, number>();
  rowIds.forEach((rowId, at) => last.set(rowId, at));
  if (updated.some((at) => last.get(rowIds[at]) !== at)) throw affectedTwice();
}

/** Puts the rows of two outputs back in the order of their positions in the input. */
function inInputOrder(outputs: readonly [Batch, Batch], positions: readonly [Int32Array, Int32Array]): Batch {
  if (outputs[0].length === 0) return outputs[1];
  const position = Int32Array.from([...positions[0], ...positions[1]]);
  const order = rowRange(0, position.length).sort((a, b) => position[a] - position[b]);
  return takeBatch(concatBatches(outputs), order);
}

export function upsert(target: Target, arbiters: readonly number[], update: NonNullable<OnConflict['update']>): Change {
  const { plan, execution, statement } = target;
  const columns = [...outputColumns(plan.input), ...update.existing];
  const values = compileWaiting(update.values, columns, execution);
  const generated = update.generated && compileWaiting(update.generated, plan.columns, execution);
  const where = update.where && compileWaitingPredicate(update.where, columns, execution);
  const { table } = plan;
  const onInsert = table.triggers && execution.environment!.triggers(table, 'insert');
  const onUpdate = table.triggers && execution.environment!.triggers(table, 'update', update.assigned);
  return async (input) => {
    const rows = target.rowsIn(input);
    const { inserted, conflicting, rowIds, existing } = await statement.insertOrLock(plan.table, rows, arbiters);
    const added = keep(beside(input, rows.columns), inserted);
    if (onInsert) await onInsert.after(undefined, keep(rows, inserted));
    if (conflicting.length === 0) return added;
    const pairs = beside(keep(input, conflicting), existing.columns);
    const chosen = where ? await drive(where(pairs, null)) : rowRange(0, pairs.length);
    if (chosen.length === 0) return added;
    refuseRepeats(rowIds, chosen);
    const proposed = { length: chosen.length, columns: await drive(values(pairs, chosen)) };
    // Where there are BEFORE ROW triggers, the input comes a row at a time.
    const assigned = onUpdate?.firesBeforeRows
      ? (await onUpdate.before(keep(existing, chosen), proposed)).rows
      : proposed;
    if (assigned.length === 0) return added;
    const newRows = generated ? { ...assigned, columns: await drive(generated(assigned, null)) } : assigned;
    await statement.delete(plan.table, takeArray(rowIds, chosen), newRows);
    await writeNewVersions(target, newRows);
    if (onUpdate) await onUpdate.after(keep(existing, chosen), newRows);
    const updated = takeArray(conflicting, chosen);
    return inInputOrder([added, beside(keep(input, updated), newRows.columns)], [inserted, updated]);
  };
}
