/** A stable sort of any number of rows. What does not fit in memory goes to a spill file in sorted runs. */
import type { CheckedRange } from '../../storage/checksum.ts';
import type { SpillFile } from '../../storage/spill.ts';
import type { Value } from '../../types/value.ts';
import { concatBatches, sliceBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, NO_ROWS, type Batch } from '../../types/vector.ts';
import { compacted, heldBytes, inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { sortColumns, sortOrder } from './order.ts';
import type { RowOrder } from './row-order.ts';

/** A merge holds a record of each run, so a run has at least this many records, and a merge at most this many runs. */
const FAN_IN = 32;
/** For each row: its place in the order, twice, and some words of its key. */
const SORTING_BYTES = 24;

type Run = CheckedRange[];

/** The rows of a run that have been read and not yet merged. */
interface Head {
  readonly rest: Run;
  batch: Batch;
  last: readonly Value[];
}

async function* sortHeld(batches: Batch[], order: RowOrder, execution: Execution): Batches {
  const all = concatBatches(batches.splice(0));
  const vectors = order.positions.map((position) => all.columns[position]);
  yield* inBatches(all, execution, await sortOrder(sortColumns(order.keys, vectors), all.length, execution));
}

async function writeRun(batches: Batches, recordRows: number, file: SpillFile): Promise<Run> {
  const run: Run = [];
  for await (const batch of batches) {
    for (let start = 0; start < batch.length; start += recordRows)
      run.push(await file.append(sliceBatch(batch, start, Math.min(batch.length, start + recordRows))));
  }
  return run;
}

/** Each round sorts the rows up to the least of the heads' last rows, since none still on disk can come before it. */
async function* merge(runs: readonly Run[], order: RowOrder, file: SpillFile, execution: Execution): Batches {
  let heads = runs.map((run): Head => ({ rest: run.toReversed(), batch: NO_ROWS, last: [] }));
  while ((heads = heads.filter(({ batch, rest }) => batch.length + rest.length > 0)).length > 0) {
    for (const head of heads.filter(({ batch }) => batch.length === 0)) {
      head.batch = await file.read(head.rest.pop()!);
      head.last = order.keyAt(head.batch, head.batch.length - 1);
    }
    const least = heads.reduce((best, head, at) => (order.compare(head.last, heads[best].last) < 0 ? at : best), 0);
    const ready = heads.flatMap((head, at) => {
      const { batch } = head;
      const count = order.countBefore(batch, heads[least].last, at <= least);
      head.batch = sliceBatch(batch, count, batch.length);
      return count > 0 ? [sliceBatch(batch, 0, count)] : [];
    });
    yield* ready.length === 1 ? ready : sortHeld(ready, order, execution);
    await execution.interrupt.breathe();
  }
}

export async function* sortedBatches(input: Batches, order: RowOrder, execution: Execution): Batches {
  const memory = execution.memory.share();
  const held: Batch[] = [];
  let runs: Run[] = [];
  let file: SpillFile | undefined;
  let recordRows = BATCH_ROWS;
  const spill = async (): Promise<void> => {
    const rows = held.reduce((sum, { length }) => sum + length, 0);
    file ??= execution.newSpillFile!();
    runs.push(await writeRun(sortHeld(held, order, execution), Math.min(recordRows, Math.ceil(rows / FAN_IN)), file));
    recordRows = Math.max(Math.ceil(rows / FAN_IN), 1);
    memory.release();
  };
  try {
    for await (const { length, columns } of input) {
      held.push({ length, columns: columns.map(compacted) });
      const bytes = memory.reserved + 2 * heldBytes(held.at(-1)!) + SORTING_BYTES * length;
      if (!execution.newSpillFile) memory.resize(bytes);
      else if (bytes > execution.tuning.thresholds.sortedRunBytes || !memory.tryResize(bytes)) await spill();
    }
    if (!file) return yield* held.length > 0 ? sortHeld(held, order, execution) : [];
    const mergedRows = recordRows;
    if (held.length > 0) await spill();
    while (runs.length > FAN_IN) {
      const longer: Run[] = [];
      while (runs.length > 0)
        longer.push(await writeRun(merge(runs.splice(0, FAN_IN), order, file, execution), mergedRows, file));
      runs = longer;
    }
    yield* merge(runs, order, file, execution);
  } finally {
    memory.release();
    await file?.remove();
  }
}
