import { columnRef, outputColumns } from '../../planner/columns.ts';
import type { Plan, SetOperation } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { heldBytes } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { batchesOf } from '../fragments/scatter.ts';
import { grown } from '../hash/grow.ts';
import { firstRows, KeyTable } from '../hash/key-table.ts';
import { partitionInput, runPartitions } from '../partition/exchange.ts';
import { canPartition, type Partitions } from '../partition/partitions.ts';
import { partitionRest, resumable } from '../partition/rows.ts';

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

function start(plan: Plan, execution: Execution): AsyncIterator<Batch> {
  return execution.run(plan)[Symbol.asyncIterator]();
}

async function* inPartitions(
  plan: SetOperation,
  held: Batch[],
  [left, right]: readonly AsyncIterator<Batch>[],
  execution: Execution,
  memory: MemoryBudget,
): Batches {
  const partition = (side: Plan, rows: Batch[], rest: AsyncIterator<Batch>): Promise<Partitions> =>
    partitionRest(side, outputColumns(side).map(columnRef), [rows, resumable(rest)], execution, memory);
  const inputs = [await partition(plan.right, held, right), await partition(plan.left, [], left)];
  const node = { ...plan, right: partitionInput(0, plan.columns), left: partitionInput(1, plan.columns) };
  yield* batchesOf(runPartitions(node, [node], { node, inputs }, execution));
}

/** Returns the tally's rows if it runs out of memory, and leaves the rest of the inputs unread. */
async function* inMemory(
  plan: SetOperation,
  [left, right]: readonly AsyncIterator<Batch>[],
  execution: Execution,
  memory: MemoryBudget,
): AsyncGenerator<Batch, Batch[] | undefined> {
  const tally = new Tally(plan);
  const isCrowded = (): boolean =>
    canPartition(execution) ? !memory.tryResize(tally.bytes) : (memory.resize(tally.bytes), false);
  for await (const batch of resumable(right)) {
    tally.add(batch);
    if (isCrowded()) return tally.rows;
  }
  // A row that EXCEPT has let through keeps out its repeats, as one on the right would.
  const remembers = plan.operator === 'except' && !plan.all;
  for await (const batch of resumable(left)) {
    const passed = remembers ? tally.add(batch) : takeBatch(batch, tally.take(batch, plan.operator === 'intersect'));
    if (passed.length > 0) yield passed;
    if (remembers && isCrowded()) return tally.rows;
  }
  return undefined;
}

export async function* setOperation(plan: SetOperation, execution: Execution): Batches {
  const memory = execution.memory.share();
  const sides = [start(plan.left, execution), start(plan.right, execution)];
  try {
    const held = yield* inMemory(plan, sides, execution, memory);
    memory.release();
    if (held) yield* inPartitions(plan, held, sides, execution, memory);
  } finally {
    memory.release();
    for (const side of sides) await side.return?.();
  }
}
