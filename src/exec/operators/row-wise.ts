/** The operators that hold no rows. */
import { outputColumns } from '../../planner/columns.ts';
import type { Filter, Plan, Project, SystemScan, Union, Values } from '../../planner/plan.ts';
import { BATCH_ROWS, batchOf, type Batch } from '../../types/vector.ts';
import { inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution, Selections } from '../execution.ts';
import { compileExpr, evaluateScalar } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { compilePredicate } from '../expr/predicate.ts';

export function valuesBatch(columns: Values['columns'], rows: Values['rows'], scope: Scope): Batch {
  const computed = rows.map((row) => row.map((expr) => evaluateScalar(expr, scope)));
  const types = columns.map(({ type }) => type);
  return batchOf(computed, types);
}

export async function* values({ columns, rows }: Values, { scope, interrupt }: Execution): Batches {
  for (let start = 0; start < rows.length; start += BATCH_ROWS) {
    const batch = valuesBatch(columns, rows.slice(start, start + BATCH_ROWS), scope);
    await interrupt.breathe();
    yield batch;
  }
}

export async function* systemScan({ oid, sources }: SystemScan, execution: Execution): Batches {
  yield* inBatches(await execution.environment!.systemRows(oid, sources), execution);
}

export async function* filter({ input, predicate }: Filter, execution: Execution): Selections {
  const test = compilePredicate(predicate, outputColumns(input), execution.scope);
  for await (const selection of execution.select(input)) {
    const { length, columns } = selection;
    const rows = test(selection, selection.rows ?? null);
    if (rows.length > 0) yield rows.length === length ? { length, columns } : { length, columns, rows };
  }
}

/** Whether the node's output may carry a selection vector. */
export function maySelect(plan: Plan): boolean {
  if (plan.kind !== 'project') return plan.kind === 'scan' || plan.kind === 'filter';
  return maySelect(plan.input) && plan.items.every(({ expr }) => expr.kind === 'column');
}

export async function* project(plan: Project, execution: Execution): Selections {
  const { input, items } = plan;
  const keepsSelections = maySelect(plan);
  const columns = outputColumns(input);
  const evaluators = items.map(({ expr }) => compileExpr(expr, columns, execution.scope));
  for await (const selection of execution.select(input)) {
    const rows = keepsSelections ? null : (selection.rows ?? null);
    const batch = {
      length: (rows ?? selection).length,
      columns: evaluators.map((evaluate) => evaluate(selection, rows)),
    };
    yield keepsSelections && selection.rows ? { ...batch, rows: selection.rows } : batch;
  }
}

export async function* union({ inputs }: Union, execution: Execution): Batches {
  for (const input of inputs) yield* execution.run(input);
}
