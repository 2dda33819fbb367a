import { outputColumns } from '../../planner/columns.ts';
import type { Sort } from '../../planner/plan.ts';
import { dense, extensionOf, firstColumns } from '../batches.ts';
import type { Execution, Sink } from '../execution.ts';
import { paced } from '../pacing.ts';
import { RowOrder } from '../sort/row-order.ts';
import { Sorter } from '../sort/sorter.ts';
import type { Task } from '../task.ts';

export function* sort({ input, keys }: Sort, execution: Execution, output: Sink): Task {
  const columns = outputColumns(input);
  const exprs = keys.map(({ expr }) => expr);
  const { extend, positions } = extensionOf(exprs, columns, execution.scope);
  const memory = execution.memory.share();
  try {
    const sorter = new Sorter(new RowOrder(keys, positions), execution, memory);
    const push = paced(
      exprs,
      execution,
      (rows) => extend(dense(rows)),
      (batch) => sorter.add(batch),
    );
    yield* execution.run(input, { push });
    yield* sorter.finish((batch) => output.push(firstColumns(batch, columns.length)));
  } finally {
    memory.release();
  }
}
