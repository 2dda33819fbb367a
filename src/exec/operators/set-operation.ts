import type { SetOperation } from '../../planner/plan.ts';
import type { Execution, Selections } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { grown } from '../hash/grow.ts';
import { KeyTable } from '../hash/key-table.ts';

export async function* setOperation(
  { operator, all, left, right, columns }: SetOperation,
  execution: Execution,
): Selections {
  const memory = execution.memory.share();
  try {
    const table = new KeyTable(columns.map(({ type }) => type));
    let counts = new Float64Array(0);
    for await (const batch of execution.run(right)) {
      const ids = table.insert(batch.columns, batch.length);
      counts = grown(counts, table.size);
      for (const id of ids) counts[id]++;
      memory.resize(table.bytes + counts.byteLength);
    }
    // With ALL, each right row cancels or matches one left row. Without it, a row's first output settles its key.
    const passes = (id: number): boolean => {
      const matched = counts[id] > 0;
      if (all) counts[id]--;
      else counts[id] = operator === 'except' ? 1 : 0;
      return matched === (operator === 'intersect');
    };
    for await (const batch of execution.run(left)) {
      const ids = table.insert(batch.columns, batch.length);
      counts = grown(counts, table.size);
      memory.resize(table.bytes + counts.byteLength);
      const rows = rowRange(0, batch.length).filter((row) => passes(ids[row]));
      if (rows.length > 0) yield { ...batch, rows };
    }
  } finally {
    memory.release();
  }
}
