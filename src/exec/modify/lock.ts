/** SELECT ... FOR UPDATE: passes rows on as they are locked. */
import { outputColumns } from '../../planner/columns.ts';
import type { Modify } from '../../planner/plan.ts';
import { SqlError } from '../../types/errors.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import type { Batch, FixedVector } from '../../types/vector.ts';
import { dense } from '../batches.ts';
import type { Execution, Push } from '../execution.ts';
import { positionOf } from '../expr/compile.ts';
import { takeTurns, wait, type Task } from '../task.ts';

export function lockRows(plan: Modify, execution: Execution, push: Push): Task {
  const { table, ifLocked, singly } = plan;
  const { statement } = execution.environment!;
  const position = positionOf(plan.rowId!, outputColumns(plan.input));

  function* locked(rows: Batch): Task {
    const vector = rows.columns[position] as FixedVector<BigInt64Array>;
    const isTried = !singly || rows.length === 1;
    yield* takeTurns(execution.interrupt);
    if (isTried && (yield* wait(statement.lockRows(table, vector.values, ifLocked === 'wait', plan.strength)))) {
      yield* push(rows);
    } else if (isTried && ifLocked === 'fail') {
      throw new SqlError('55P03', `could not obtain lock on row in relation "${table.name}"`);
    } else if (rows.length > 1) {
      const half = rows.length >> 1;
      yield* locked(sliceBatch(rows, 0, half));
      yield* locked(sliceBatch(rows, half, rows.length));
    }
  }

  return execution.run(plan.input, { push: (selection) => locked(dense(selection)) });
}
