/** Reads a join's build side: as one batch, or into partitions. */
import { canSplitOnWorkers, isPartitionable } from '../../planner/physical/exchanges.ts';
import { sidesOf, type Side } from '../../planner/physical/join-sides.ts';
import type { Join } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Batch } from '../../types/vector.ts';
import { compacted, dense, heldBytes } from '../batches.ts';
import { collect, together } from '../buffering.ts';
import { isFragmentInput } from '../exchange/fragment.ts';
import type { Execution, Push } from '../execution.ts';
import { partitionsFor } from '../partition/input.ts';
import { canPartition, type Partitions } from '../partition/partitions.ts';
import { PARTITIONS } from '../partition/split.ts';
import { DONE, type Task } from '../task.ts';

const TABLE_BYTES_PER_ROW = 64;

function fitsWhole({ length, bytes }: Partitions, mostRows: number, memory: MemoryBudget): boolean {
  const size = 2 * bytes.reduce((sum, part) => sum + part) + length * TABLE_BYTES_PER_ROW;
  return length <= mostRows && 2 * size <= memory.available;
}

/** The number of groups is hard to estimate, so an aggregate's workers split their rows whatever the plan expects. */
function isSplitEarly({ plan, keys }: Side): boolean {
  if (plan.kind !== 'exchange' || (plan.mode !== 'hash' && plan.input.kind !== 'aggregate')) return false;
  return canSplitOnWorkers(plan.input, keys);
}

function* holdOrPartition(
  side: Side,
  execution: Execution,
  memory: MemoryBudget,
  mostRows: number,
): Task<Batch | Partitions> {
  const { plan, keys } = side;
  const holding = memory.share();
  const held: Batch[] = [];
  let [rows, bytes] = [0, 0];
  let partitions = undefined as Partitions | undefined;
  const push: Push = (selection) => {
    const batch = dense(selection);
    if (partitions) return partitions.add(batch);
    const isSplit = 'starts' in batch;
    held.push(isSplit ? batch : { length: batch.length, columns: batch.columns.map(compacted) });
    bytes += 2 * heldBytes(held.at(-1)!);
    rows += batch.length;
    if (!isSplit && rows <= mostRows && holding.tryResize(bytes + rows * TABLE_BYTES_PER_ROW)) return DONE;
    holding.release();
    return (partitions = partitionsFor(plan, keys, execution, memory)).takeAll(held);
  };
  yield* execution.run(plan, { push, partitionBy: mostRows < Infinity && isSplitEarly(side) ? keys : undefined });
  if (!partitions) {
    holding.resize(bytes / 2);
    return together(held, plan);
  }
  yield* partitions.finish();
  if (!fitsWhole(partitions, mostRows, memory)) return partitions;
  const whole = together(yield* partitions.load({ from: 0, to: PARTITIONS }), plan);
  yield* partitions.close();
  holding.resize(heldBytes(whole));
  return whole;
}

/** One batch, unless the side has more than `mostRows` rows or does not fit in memory, and can be partitioned. */
export function* readBuildSide(
  plan: Join,
  execution: Execution,
  memory: MemoryBudget,
  mostRows: number,
): Task<Batch | Partitions> {
  const { build } = sidesOf(plan);
  const given = isFragmentInput(build.plan) ? execution.buffers.get(build.plan.id) : undefined;
  if (given && typeof given !== 'function') return together(given, build.plan);
  if (canPartition(execution) && isPartitionable(plan))
    return yield* holdOrPartition(build, execution, memory, mostRows);
  return yield* collect(build.plan, execution, memory);
}
