import { outputColumns } from '../../planner/columns.ts';
import type { Sort } from '../../planner/plan.ts';
import { concatBatches } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { extensionOf, heldBytes, inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { sortColumns, sortOrder } from '../sort/order.ts';

export async function* sort({ input, keys }: Sort, execution: Execution): Batches {
  const columns = outputColumns(input);
  const { extend, positions } = extensionOf(
    keys.map(({ expr }) => expr),
    columns,
    execution.scope,
  );
  const memory = execution.memory.share();
  try {
    const batches: Batch[] = [];
    for await (const batch of execution.run(input)) {
      batches.push(extend(batch));
      memory.reserve(2 * heldBytes(batches.at(-1)!));
    }
    if (batches.length === 0) return;
    const { length, columns: vectors } = concatBatches(batches.splice(0));
    const order = await sortOrder(
      sortColumns(
        keys,
        positions.map((position) => vectors[position]),
      ),
      length,
      execution,
    );
    yield* inBatches({ length, columns: vectors.slice(0, columns.length) }, execution, order);
  } finally {
    memory.release();
  }
}
