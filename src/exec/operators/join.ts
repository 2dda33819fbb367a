import type { Join } from '../../planner/plan.ts';
import { inBatches } from '../batches.ts';
import type { Batches } from '../context.ts';
import { claim, type Execution } from '../execution.ts';
import { abandon, batchesOf } from '../fragments/scatter.ts';
import { joinExchange, readBuildSide } from '../join/build.ts';
import { HashJoin } from '../join/hash-join.ts';
import { sidesOf } from '../join/sides.ts';
import { runPartitions } from '../partition/exchange.ts';
import { Partitions } from '../partition/partitions.ts';

export async function* join(plan: Join, execution: Execution): Batches {
  const memory = execution.memory.share();
  try {
    const held = claim(execution.builds, plan) ?? (await readBuildSide(plan, execution, memory));
    if (held instanceof Partitions) {
      const exchange = await joinExchange(plan, held, execution, memory);
      return yield* batchesOf(runPartitions(plan, [plan], exchange, execution));
    }
    const { probe } = sidesOf(plan);
    if (held.length === 0 && (!probe.tracked || plan.type === 'semi')) return abandon(probe.plan, execution);

    const joiner = new HashJoin(plan, held, execution);
    const tableMemory = memory.share();
    for await (const slice of inBatches(held, execution)) {
      joiner.index(slice);
      tableMemory.resize(joiner.table.bytes);
    }
    for await (const batch of execution.run(probe.plan)) {
      const steps = joiner.match(batch);
      for (let step = steps.next(); !step.done; step = steps.next(step.value instanceof Promise ? await step.value : 0)) {
        const joined = step.value;
        if (joined instanceof Promise) continue;
        if (joined.length > 0) yield joined;
        await execution.interrupt.breathe();
      }
    }
    const rest = joiner.finish();
    if (rest) yield* inBatches(rest, execution);
  } finally {
    memory.release();
  }
}
