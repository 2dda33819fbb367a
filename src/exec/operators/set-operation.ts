import { columnRef, outputColumns } from '../../planner/columns.ts';
import type { SetOperation } from '../../planner/plan.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { dense, heldBytes } from '../batches.ts';
import { fragmentInput } from '../exchange/fragment.ts';
import { runPartitions } from '../exchange/ranges.ts';
import type { Execution, Push, Selection, Sink } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { grown } from '../hash/grow.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import { partitionsFor } from '../partition/input.ts';
import { canPartition, type Partitions } from '../partition/partitions.ts';
import { DONE, type Task } from '../task.ts';

/** How many left rows each key has yet to cancel or match. It keeps the rows that would make it again. */
class Tally {
  readonly rows: Batch[] = [];
  private readonly table: KeyTable;
  private counts = new Float64Array(0);
  private rowBytes = 0;

  constructor(private readonly plan: SetOperation) {
    this.table = new KeyTable(plan.columns.map(({ type }) => type));
  }

  get bytes(): number {
    return this.table.bytes + this.counts.byteLength + this.rowBytes;
  }

  /** Returns the rows that count: with ALL every one, and otherwise those that are new. */
  add(batch: Batch): Batch {
    const before = this.table.size;
    const ids = this.table.insert(batch.columns, batch.length);
    this.counts = grown(this.counts, this.table.size);
    for (let row = 0; row < ids.length; row++) this.counts[ids[row]] = this.plan.all ? this.counts[ids[row]] + 1 : 1;
    const added = this.plan.all ? batch : takeBatch(batch, firstRows(ids, before, this.table.size));
    if (added.length > 0) this.rowBytes += heldBytes(this.rows[this.rows.push(added) - 1]);
    return added;
  }

  /** The rows that use up a count if `wanted`, or else the others. */
  take(batch: Batch, wanted: boolean): Int32Array {
    const ids = this.table.find(batch.columns, batch.length);
    return rowRange(0, batch.length).filter((row) => (ids[row] >= 0 && this.counts[ids[row]]-- > 0) === wanted);
  }
}

/** Tallies the right rows and tests the left ones. If the tally outgrows its memory, the rest of both are partitioned. */
export function* setOperation(plan: SetOperation, execution: Execution, output: Sink): Task {
  const memory = execution.memory.share();
  let tally = new Tally(plan);
  let sides = undefined as Partitions[] | undefined;
  const relieve = (): Task => {
    if (!canPartition(execution)) memory.resize(tally.bytes);
    if (memory.tryResize(tally.bytes)) return DONE;
    const { rows } = tally;
    tally = new Tally(plan);
    memory.release();
    sides = [plan.right, plan.left].map((side) =>
      partitionsFor(side, outputColumns(side).map(columnRef), execution, memory),
    );
    return sides[0].takeAll(rows);
  };
  const pushRight: Push = (selection) => {
    if (sides) return sides[0].add(dense(selection));
    tally.add(dense(selection));
    return relieve();
  };
  // A row that EXCEPT has let through keeps out its repeats, as one on the right would.
  const remembers = plan.operator === 'except' && !plan.all;
  function* pushLeft(selection: Selection): Task {
    const batch = dense(selection);
    if (sides) return yield* sides[1].add(batch);
    const passed = remembers ? tally.add(batch) : takeBatch(batch, tally.take(batch, plan.operator === 'intersect'));
    if (passed.length > 0) yield* output.push(passed);
    if (remembers) yield* relieve();
  }
  try {
    yield* execution.run(plan.right, { push: pushRight });
    yield* execution.run(plan.left, { push: pushLeft });
    if (!sides) return;
    for (const side of sides) yield* side.finish();
    const replacement = { ...plan, right: fragmentInput(0, plan), left: fragmentInput(1, plan) };
    yield* runPartitions(plan, replacement, sides, execution, { push: output.push });
  } finally {
    memory.release();
  }
}
