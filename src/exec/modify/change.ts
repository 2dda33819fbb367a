import type { Modify } from '../../planner/plan.ts';
import type { Statement } from '../../txn/transaction.ts';
import { SqlError } from '../../types/errors.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { drive } from '../task.ts';
import type { ConstraintTest } from './constraints.ts';

/** Applies one batch of a `Modify`'s input, and returns its output, which may be empty. */
export type Change = (input: Batch) => Promise<Batch>;

export interface Target {
  readonly plan: Modify;
  readonly execution: Execution;
  readonly statement: Statement;
  readonly violation: ConstraintTest;
  /** The whole new rows that an input batch holds. */
  rowsIn(input: Batch): Batch;
}

/** `rows` rises, so when it is as long as the batch it is all of it. */
export function keep(batch: Batch, rows: Int32Array): Batch {
  return rows.length === batch.length ? batch : takeBatch(batch, rows);
}

export function changedByTrigger({ action }: Modify): SqlError {
  return new SqlError(
    '27000',
    `tuple to be ${action}d was already modified by an operation triggered by the current command`,
    {
      hint: 'Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.',
    },
  );
}

/** Stages the new versions of rows that have been deleted. */
export async function writeNewVersions({ plan, statement, violation }: Target, rows: Batch): Promise<void> {
  const broken = await drive(violation(rows));
  if (broken) throw broken.error;
  await statement.reinsert(plan.table, rows);
}
