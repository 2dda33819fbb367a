import { outputColumns } from '../../planner/columns.ts';
import type { SortKey } from '../../planner/expr.ts';
import type { Plan, Sort } from '../../planner/plan.ts';
import { extensionOf } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { sortedBatches } from '../sort/external-sort.ts';
import { RowOrder } from '../sort/row-order.ts';

/** The plan's rows in order. Keys that are not among its columns come after them. */
export function sortedInput(
  input: Plan,
  keys: readonly SortKey[],
  execution: Execution,
): { batches: Batches; positions: readonly number[] } {
  const exprs = keys.map(({ expr }) => expr);
  const { extend, positions } = extensionOf(exprs, outputColumns(input), execution.scope);
  async function* extended(): Batches {
    for await (const batch of execution.run(input)) yield extend(batch);
  }
  const batches = keys.length > 0 ? sortedBatches(extended(), new RowOrder(keys, positions), execution) : extended();
  return { batches, positions };
}

export async function* sort({ input, keys }: Sort, execution: Execution): Batches {
  const width = outputColumns(input).length;
  for await (const { length, columns } of sortedInput(input, keys, execution).batches)
    yield { length, columns: columns.slice(0, width) };
}
