/** Rows that are computed once and read by `Buffered`: CTEs and the rounds of a recursive query. */
import { COPY_BUFFER_ID } from '../../planner/binder/index.ts';
import type { Buffered, Plan, Recursive } from '../../planner/plan.ts';
import { concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Batch } from '../../types/vector.ts';
import { heldBytes, inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';

export async function* buffered({ id, sources }: Buffered, execution: Execution): Batches {
  for await (const { length, columns } of execution.buffers.get(id)!()) {
    const batch = { length, columns: sources.map((source) => columns[source]) };
    // A load bounds its own batches, and keys are checked sooner in large ones.
    yield* id === COPY_BUFFER_ID ? [batch] : inBatches(batch, execution);
    await execution.interrupt.breathe();
  }
}

/** Runs a plan only as far as its furthest reader has asked, so that an endless CTE can stand under a LIMIT. */
export class SharedRows {
  private readonly steps: Promise<Batch | undefined>[] = [];
  private source: AsyncIterator<Batch> | undefined;

  constructor(
    private readonly plan: Plan,
    private readonly execution: Execution,
  ) {}

  async *read(): Batches {
    for (let index = 0; ; index++) {
      const batch = await (this.steps[index] ??= this.pull());
      if (!batch) return;
      yield batch;
    }
  }

  async drain(): Promise<void> {
    for (let index = 0; await (this.steps[index] ??= this.pull()); index++);
  }

  async close(): Promise<void> {
    await this.source?.return?.();
  }

  private async pull(): Promise<Batch | undefined> {
    this.source ??= this.execution.run(this.plan)[Symbol.asyncIterator]();
    const { done, value } = await this.source.next();
    if (done) return undefined;
    this.execution.memory.reserve(heldBytes(value));
    return value;
  }
}

export async function* recursive({ id, seed, step, distinct, columns }: Recursive, execution: Execution): Batches {
  const memory = execution.memory.share();
  const seen = distinct ? new KeyTable(columns.map(({ type }) => type)) : undefined;
  try {
    for (let plan = seed; ; plan = step) {
      const round: Batch[] = [];
      let bytes = 0;
      for await (const found of execution.run(plan)) {
        const batch = seen ? unseenRows(found, seen) : found;
        if (batch.length === 0) continue;
        memory.resize(2 * (bytes += heldBytes(batch)) + (seen?.bytes ?? 0));
        const joinsLast = round.length > 0 && round.at(-1)!.length + batch.length <= BATCH_ROWS / 8;
        round.push(joinsLast ? concatBatches([round.pop()!, batch]) : batch);
        yield batch;
      }
      if (round.length === 0) return;
      execution.buffers.set(id, () => round);
      await execution.interrupt.breathe();
    }
  } finally {
    memory.release();
  }
}

function unseenRows(batch: Batch, seen: KeyTable): Batch {
  const before = seen.size;
  return takeBatch(batch, firstRows(seen.insert(batch.columns, batch.length), before, seen.size));
}
