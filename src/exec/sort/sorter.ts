/** A stable sort of any number of rows. What does not fit in memory goes to a spill file in sorted runs. */
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { CheckedRange } from '../../storage/checksum.ts';
import type { SpillFile } from '../../storage/spill.ts';
import type { Value } from '../../types/value.ts';
import { concatBatches, sliceBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, NO_ROWS, type Batch } from '../../types/vector.ts';
import { compacted, heldBytes } from '../batches.ts';
import { pushInBatches } from '../buffering.ts';
import type { Execution, Push } from '../execution.ts';
import { DONE, takeTurns, wait, type Task } from '../task.ts';
import { isRising, sortColumns, sortOrder } from './order.ts';
import type { RowOrder } from './row-order.ts';
import type { SortColumn } from './sort-words.ts';

/** A merge holds a record of each sorted run, so one has at least this many records, and a merge at most this many. */
const FAN_IN = 32;
/** Each row needs its place in the order, twice, and some words of its key. */
const SORTING_BYTES = 24;

type SortedRun = CheckedRange[];

/** The rows of a sorted run that have been read and not yet merged. */
interface Head {
  readonly rest: SortedRun;
  batch: Batch;
  last: readonly Value[];
}

export class Sorter {
  private readonly held: Batch[] = [];
  private readonly memory: MemoryBudget;
  private spilled: SortedRun[] = [];
  private file: SpillFile | undefined;
  private recordRows = BATCH_ROWS;

  constructor(
    private readonly order: RowOrder,
    private readonly execution: Execution,
    memory: MemoryBudget,
  ) {
    this.memory = memory.share();
  }

  add({ length, columns }: Batch): Task {
    const { memory, execution } = this;
    const batch = { length, columns: columns.map(compacted) };
    this.held.push(batch);
    const bytes = memory.reserved + 2 * heldBytes(batch) + SORTING_BYTES * length;
    if (!execution.newSpillFile) memory.resize(bytes);
    else if (bytes > execution.tuning.thresholds.sortedRunBytes || !memory.tryResize(bytes)) return this.spill();
    return DONE;
  }

  /** Pushes all the rows in order, without selection vectors. */
  finish(push: Push): Task {
    return this.file ? this.mergeAll(this.file, push) : this.sortHeld(this.held, push);
  }

  private *mergeAll(file: SpillFile, push: Push): Task {
    const mergedRows = this.recordRows;
    if (this.held.length > 0) yield* this.spill();
    while (this.spilled.length > FAN_IN) {
      const longer: SortedRun[] = [];
      while (this.spilled.length > 0) {
        const some = this.spilled.splice(0, FAN_IN);
        longer.push(yield* this.write(mergedRows, (write) => this.merge(some, write)));
      }
      this.spilled = longer;
    }
    yield* this.merge(this.spilled, push);
    yield* wait(file.remove());
  }

  /** Empties `batches`. */
  private sortHeld(batches: Batch[], push: Push): Task {
    if (batches.length === 0) return DONE;
    const all = concatBatches(batches.splice(0));
    const vectors = this.order.positions.map((position) => all.columns[position]);
    const columns = sortColumns(this.order.keys, vectors);
    return isRising(columns[0]) ? pushInBatches(all, this.execution, push) : this.pushSorted(all, columns, push);
  }

  private *pushSorted(batch: Batch, columns: readonly SortColumn[], push: Push): Task {
    yield* pushInBatches(batch, this.execution, push, yield* sortOrder(columns, batch.length, this.execution));
  }

  private *spill(): Task {
    const recordRows = Math.ceil(this.held.reduce((sum, { length }) => sum + length, 0) / FAN_IN);
    this.spilled.push(
      yield* this.write(Math.min(this.recordRows, recordRows), (write) => this.sortHeld(this.held, write)),
    );
    this.recordRows = recordRows;
    this.memory.release();
  }

  private *write(recordRows: number, produce: (push: Push) => Task): Task<SortedRun> {
    const file = (this.file ??= this.execution.newSpillFile!());
    const records: SortedRun = [];
    yield* produce(function* (batch) {
      for (let start = 0; start < batch.length; start += recordRows)
        records.push(yield* wait(file.append(sliceBatch(batch, start, Math.min(batch.length, start + recordRows)))));
    });
    return records;
  }

  /** Each round sorts the rows up to the least of the heads' last rows, since none still on disk can come before it. */
  private *merge(inputs: readonly SortedRun[], push: Push): Task {
    const { order } = this;
    let heads = inputs.map((records): Head => ({ rest: records.toReversed(), batch: NO_ROWS, last: [] }));
    while ((heads = heads.filter(({ batch, rest }) => batch.length + rest.length > 0)).length > 0) {
      for (const head of heads.filter(({ batch }) => batch.length === 0)) {
        head.batch = yield* wait(this.file!.read(head.rest.pop()!));
        head.last = order.keyAt(head.batch, head.batch.length - 1);
      }
      const least = heads.reduce((best, head, at) => (order.compare(head.last, heads[best].last) < 0 ? at : best), 0);
      const ready = heads.flatMap((head, at) => {
        const { batch } = head;
        const count = order.countBefore(batch, heads[least].last, at <= least);
        head.batch = sliceBatch(batch, count, batch.length);
        return count > 0 ? [sliceBatch(batch, 0, count)] : [];
      });
      yield* ready.length === 1 ? push(ready[0]) : this.sortHeld(ready, push);
      yield* takeTurns(this.execution.interrupt);
    }
  }
}
