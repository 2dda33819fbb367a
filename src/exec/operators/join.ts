import { sidesOf } from '../../planner/physical/join-sides.ts';
import type { Join } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Batch } from '../../types/vector.ts';
import { fragmentInput } from '../exchange/fragment.ts';
import { runPartitions, stageOverPartitions } from '../exchange/ranges.ts';
import type { Execution, Sink, Stage } from '../execution.ts';
import { readBuildSide } from '../join/build.ts';
import { HashJoin } from '../join/hash-join.ts';
import { publishKeys } from '../join/key-filters.ts';
import { partitionRows } from '../partition/input.ts';
import { Partitions } from '../partition/partitions.ts';
import type { Task } from '../task.ts';

/** Partitions the probe side like the build side, and joins each range on its own. */
function* joinPartitions(
  plan: Join,
  built: Partitions,
  execution: Execution,
  memory: MemoryBudget,
  output: Sink,
): Task {
  const { build, probe } = sidesOf(plan);
  const inputs = [built, yield* partitionRows(probe.plan, probe.keys, execution, memory)];
  const [held, streamed] = [fragmentInput(0, build.plan), fragmentInput(1, probe.plan)];
  const sides = build.isLeft ? { left: held, right: streamed } : { left: streamed, right: held };
  yield* runPartitions(plan, { ...plan, ...sides, keyFilters: undefined }, inputs, execution, output);
}

/** A stage reaches through the join if each fragment can be given the held rows, and its output is then reduced. */
function stageBelow(plan: Join, held: Batch, { tuning }: Execution, { stage }: Sink): Stage | undefined {
  const { build } = sidesOf(plan);
  const isBroadcast = !build.tracked && held.length > 0 && held.length <= tuning.thresholds.broadcastRows;
  if (!stage?.output.partial || !isBroadcast) return undefined;
  return { ...stage, builds: new Map(stage.builds).set(build.plan, held) };
}

export function* join(plan: Join, execution: Execution, output: Sink): Task {
  const memory = execution.memory.share();
  try {
    const mostRows = stageOverPartitions(plan, output) ? execution.tuning.thresholds.broadcastRows : Infinity;
    const held = yield* readBuildSide(plan, execution, memory, mostRows);
    publishKeys(plan, held, execution);
    if (held instanceof Partitions) return yield* joinPartitions(plan, held, execution, memory, output);
    const { probe } = sidesOf(plan);
    if (held.length === 0 && (!probe.tracked || plan.type === 'semi')) return;
    const joiner = new HashJoin(plan, held, execution, memory, output.push);
    const stage = stageBelow(plan, held, execution, output);
    yield* execution.run(probe.plan, { push: joiner.probe, stage });
    yield* joiner.finish();
  } finally {
    memory.release();
  }
}
