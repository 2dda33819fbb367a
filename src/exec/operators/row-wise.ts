/** The operators that hold no rows. */
import { outputColumns } from '../../planner/columns.ts';
import type { Filter, Project, SystemScan, Union, Values } from '../../planner/plan.ts';
import { BATCH_ROWS, batchOf } from '../../types/vector.ts';
import { sizeOf } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import type { Execution, Selection, Sink } from '../execution.ts';
import { compileExpr, evaluateScalar } from '../expr/compile.ts';
import { filtering, paced } from '../pacing.ts';
import { takeTurns, wait, type Task } from '../task.ts';

export function* values({ columns, rows }: Values, { scope, interrupt }: Execution, output: Sink): Task {
  const types = columns.map(({ type }) => type);
  for (let start = 0; start < rows.length; start += BATCH_ROWS) {
    if (start > 0) yield* takeTurns(interrupt);
    const computed = rows.slice(start, start + BATCH_ROWS).map((row) => row.map((expr) => evaluateScalar(expr, scope)));
    yield* output.push(batchOf(computed, types));
  }
}

export function* systemScan({ oid, sources }: SystemScan, execution: Execution, output: Sink): Task {
  yield* pushInBatches(yield* wait(execution.environment!.systemRows(oid, sources)), execution, output.push);
}

export function filter({ input, predicate }: Filter, execution: Execution, { push, stage }: Sink): Task {
  return execution.run(input, { push: filtering(predicate, outputColumns(input), execution, push), stage });
}

/** A projection that only picks columns leaves the rows where they lie. */
export function project({ input, items }: Project, execution: Execution, { push, stage }: Sink): Task {
  const columns = outputColumns(input);
  const exprs = items.map(({ expr }) => expr);
  const evaluators = exprs.map((expr) => compileExpr(expr, columns, execution.scope));
  const onlyPicks = exprs.every(({ kind }) => kind === 'column');
  const compute = (selection: Selection): Selection => {
    const { length, rows } = selection;
    if (onlyPicks && rows) return { length, columns: evaluators.map((evaluate) => evaluate(selection, null)), rows };
    return { length: sizeOf(selection), columns: evaluators.map((evaluate) => evaluate(selection, rows ?? null)) };
  };
  return execution.run(input, { push: paced(exprs, execution, compute, push), stage });
}

export function* union({ inputs }: Union, execution: Execution, { push }: Sink): Task {
  for (const input of inputs) yield* execution.run(input, { push });
}
