/** Reads a join's build side: as one batch, or into partitions. */
import { outputColumns } from '../../planner/columns.ts';
import type { Join } from '../../planner/plan.ts';
import { isVolatile } from '../../planner/traverse.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Batch } from '../../types/vector.ts';
import { collect, compacted, heldBytes, together } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { canLeaveThread } from '../fragments/pipeline.ts';
import { partitionInput, type Exchange } from '../partition/exchange.ts';
import { canPartition, Partitions } from '../partition/partitions.ts';
import { partitionGroups, partitionRest, partitionRows, resumable } from '../partition/rows.ts';
import { PARTITIONS } from '../partition/split.ts';
import { publishKeys } from './key-filters.ts';
import { sidesOf, type Side } from './sides.ts';

const TABLE_BYTES_PER_ROW = 64;

/** IN must know whether any row at all has a NULL key. */
function isPartitionable({ keys = [], mark }: Join): boolean {
  return keys.length > 0 && !mark?.nullAware && !keys.some(({ left, right }) => isVolatile(left) || isVolatile(right));
}

function fitsWhole({ length, bytes }: Partitions, mostRows: number, memory: MemoryBudget): boolean {
  const size = 2 * bytes.reduce((sum, part) => sum + part) + length * TABLE_BYTES_PER_ROW;
  return length <= mostRows && 2 * size <= memory.available;
}

async function holdOrPartition(
  { plan, keys }: Side,
  execution: Execution,
  memory: MemoryBudget,
  mostRows: number,
): Promise<Batch | Partitions> {
  const held: Batch[] = [];
  // The number of groups is hard to estimate, and shows before any of them is read.
  const isGrouped = plan.kind === 'aggregate' && mostRows < Infinity && canLeaveThread([plan], execution);
  const partitions = isGrouped
    ? await partitionGroups(plan, keys, execution, memory)
    : (plan.estimate ?? 0) > 2 * mostRows && (await partitionRows(plan, keys, execution, memory));
  if (partitions) {
    if (
      partitions.length > execution.tuning.thresholds.keyListRows &&
      !(isGrouped && fitsWhole(partitions, mostRows, memory))
    )
      return partitions;
    for await (const chunk of partitions.read({ from: 0, to: PARTITIONS })) held.push(chunk);
    await partitions.close();
    memory.reserve(held.reduce((sum, batch) => sum + heldBytes(batch), 0));
    return together(held, plan);
  }
  const holding = memory.share();
  const source = execution.run(plan)[Symbol.asyncIterator]();
  try {
    let [rows, bytes] = [0, 0];
    for await (const { length, columns } of resumable(source)) {
      held.push({ length, columns: columns.map(compacted) });
      bytes += 2 * heldBytes(held.at(-1)!);
      if ((rows += length) <= mostRows && holding.tryResize(bytes + rows * TABLE_BYTES_PER_ROW)) continue;
      holding.release();
      return await partitionRest(plan, keys, [held, resumable(source)], execution, memory);
    }
    holding.resize(bytes / 2);
    return together(held, plan);
  } finally {
    await source.return?.();
  }
}

/** Partitions the probe side like the build side. */
export async function joinExchange(
  plan: Join,
  built: Partitions,
  execution: Execution,
  memory: MemoryBudget,
): Promise<Exchange> {
  const { build, probe } = sidesOf(plan);
  const [held, streamed] = [build, probe].map((side, input) => partitionInput(input, outputColumns(side.plan)));
  const sides = build.isLeft ? { left: held, right: streamed } : { left: streamed, right: held };
  const inputs = [built, await partitionRows(probe.plan, probe.keys, execution, memory)];
  return { node: { ...plan, ...sides, keyFilters: undefined }, inputs };
}

/** One batch, unless the side has more than `mostRows` rows or does not fit in memory, and can be partitioned. */
export async function readBuildSide(
  plan: Join,
  execution: Execution,
  memory: MemoryBudget,
  mostRows = Infinity,
): Promise<Batch | Partitions> {
  const { build } = sidesOf(plan);
  const batch = await (canPartition(execution) && isPartitionable(plan)
    ? holdOrPartition(build, execution, memory, mostRows)
    : collect(build.plan, execution, memory));
  publishKeys(plan, batch, execution);
  return batch;
}
