/** Rows that are computed once and read by `Buffered`: CTEs and the rounds of a recursive query. */
import { COPY_BUFFER_ID } from '../../planner/binder/index.ts';
import type { Buffered, Plan, Recursive } from '../../planner/plan.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Batch } from '../../types/vector.ts';
import { dense, heldBytes } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import { RowStream } from '../driver.ts';
import type { Execution, Push, Sink } from '../execution.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import { DONE, takeTurns, type Task } from '../task.ts';

export function* buffered({ id, sources }: Buffered, execution: Execution, output: Sink): Task {
  const push: Push = ({ length, columns }) => {
    const batch = { length, columns: sources.map((source) => columns[source]) };
    // A load bounds its own batches, and keys are checked sooner in large ones.
    return id === COPY_BUFFER_ID ? output.push(batch) : pushInBatches(batch, execution, output.push);
  };
  const source = execution.buffers.get(id)!;
  if (typeof source === 'function') return yield* source(push);
  for (const batch of source) {
    yield* push(batch);
    yield* takeTurns(execution.interrupt);
  }
}

/** Runs a plan only as far as its furthest reader has asked, so that an endless CTE can stand under a LIMIT. */
export class SharedRows {
  private readonly batches: Batch[] = [];
  private readonly stream: RowStream;

  constructor(
    plan: Plan,
    private readonly execution: Execution,
  ) {
    this.stream = new RowStream(function* (push) {
      yield* execution.run(plan, { push });
    });
  }

  *read(push: Push): Task {
    const { batches, execution } = this;
    for (let index = 0; ; index++) {
      if (index === batches.length) {
        const next = yield* this.stream.next();
        if (!next) return;
        execution.memory.reserve(heldBytes((batches[index] = dense(next))));
      }
      yield* push(batches[index]);
      yield* takeTurns(execution.interrupt);
    }
  }

  close(): Task {
    return this.stream.close();
  }
}

export function* recursive({ id, seed, step, distinct, columns }: Recursive, execution: Execution, output: Sink): Task {
  const memory = execution.memory.share();
  const seen = distinct ? new KeyTable(columns.map(({ type }) => type)) : undefined;
  try {
    for (let plan = seed; ; plan = step) {
      const round: Batch[] = [];
      let bytes = 0;
      const push: Push = (selection) => {
        const batch = seen ? unseenRows(dense(selection), seen) : dense(selection);
        if (batch.length === 0) return DONE;
        memory.resize(2 * (bytes += heldBytes(batch)) + (seen?.bytes ?? 0));
        const joinsLast = round.length > 0 && round.at(-1)!.length + batch.length <= BATCH_ROWS / 8;
        round.push(joinsLast ? concatBatches([round.pop()!, batch]) : batch);
        return output.push(batch);
      };
      yield* execution.run(plan, { push });
      if (round.length === 0) return;
      execution.buffers.set(id, round);
      yield* takeTurns(execution.interrupt);
    }
  } finally {
    memory.release();
  }
}

function unseenRows(batch: Batch, seen: KeyTable): Batch {
  const before = seen.size;
  return takeBatch(batch, firstRows(seen.insert(batch.columns, batch.length), before, seen.size));
}
