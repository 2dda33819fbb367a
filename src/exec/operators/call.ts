/** The one operator for effects. It appends the results of its expressions to each row, in the order of the rows. */
import type { ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { outputColumns } from '../../planner/columns.ts';
import type { Call as CallExpr } from '../../planner/expr.ts';
import type { Call } from '../../planner/plan.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import type { Vector } from '../../types/vector.ts';
import { beside, dense } from '../batches.ts';
import { compileInRowOrder } from '../effects.ts';
import type { Execution, Selection, Sink } from '../execution.ts';
import { evaluateScalar } from '../expr/compile.ts';
import { wait, type Task } from '../task.ts';

function* inBulk({ items }: Call, count: number, { scope }: Execution): Task<Vector[]> {
  const results: Vector[] = [];
  for (const { expr } of items) {
    const { fn, args } = expr as CallExpr;
    const values = args.map((arg) => evaluateScalar(arg, scope)) as never[];
    results.push(yield* wait(functionByKey<ScalarFunction>(fn).inBulk!(scope.functions.session!, count, ...values)));
  }
  return results;
}

export function call(plan: Call, execution: Execution, output: Sink): Task {
  const exprs = plan.items.map(({ expr }) => expr);
  const evaluate = compileInRowOrder(exprs, outputColumns(plan.input), execution);
  function* push(selection: Selection): Task {
    const batch = dense(selection);
    const step = plan.pace === 'singly' ? 1 : batch.length;
    for (let start = 0; start < batch.length; start += step) {
      const rows = sliceBatch(batch, start, start + step);
      yield* output.push(
        beside(rows, yield* plan.pace === 'bulk' ? inBulk(plan, step, execution) : evaluate(rows, null)),
      );
    }
  }
  return execution.run(plan.input, { push });
}
