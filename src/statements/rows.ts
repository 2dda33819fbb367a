/** Reads the rows that a statement gives. */
import { dense } from '../exec/batches.ts';
import type { Batches } from '../exec/context.ts';
import type { Selection, Selections } from '../exec/execution.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import { batchBytes, sliceBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';

export type RowSource = AsyncIterable<Batch> | Iterable<Batch>;
export type SelectionSource = Selections | Iterable<Selection>;

export async function countRows(rows: RowSource): Promise<number> {
  let count = 0;
  for await (const batch of rows) count += batch.length;
  return count;
}

/** Keeps the rows in memory, and charges them to `memory`. */
export async function collectRows(rows: SelectionSource, memory: MemoryBudget): Promise<Batch[]> {
  const batches: Batch[] = [];
  for await (const selection of rows) {
    const batch = dense(selection);
    memory.reserve(batchBytes(batch));
    batches.push(batch);
  }
  return batches;
}

/** Gives batches that are at hand in the form of a plan's input. */
export function rereadable(batches: readonly Batch[]): Batches {
  return {
    async *[Symbol.asyncIterator]() {
      yield* batches;
    },
  };
}

export async function* inPieces(batch: Batch, rows: number): Batches {
  for (let start = 0; start < batch.length; start += rows)
    yield sliceBatch(batch, start, Math.min(start + rows, batch.length));
}
