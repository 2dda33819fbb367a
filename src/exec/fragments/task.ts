import type { Plan } from '../../planner/plan.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { MemoryBudget } from '../../runtime/memory.ts';
import { defineTask } from '../../runtime/pool.ts';
import type { Batch } from '../../types/vector.ts';
import { Aggregator } from '../aggregate/aggregator.ts';
import type { NodeProfile } from '../context.ts';
import { feed } from '../operators/aggregate.ts';
import { startExecution } from '../run.ts';
import type { Fragment, FragmentResult } from './fragment.ts';

async function runFragment(fragment: Fragment): Promise<FragmentResult> {
  const { plan, nodes } = fragment;
  const profile = fragment.profiled ? new Map<Plan, NodeProfile>() : undefined;
  const execution = startExecution({
    scope: { functions: fragment.settings, parameters: fragment.parameters, failures: new Map() },
    interrupt: new Interrupt(fragment.cancelFlag),
    memory: new MemoryBudget(fragment.memoryLimit),
    profile,
  });
  execution.pieces.set(fragment.scan, fragment.pieces);
  for (const [join, batch] of fragment.builds) execution.builds.set(join, batch);
  const rowCounts = (): number[] => (profile ? nodes.map((node) => profile.get(node)?.rows ?? 0) : []);

  if (plan.kind === 'aggregate') {
    const aggregator = new Aggregator(plan, execution);
    await feed(aggregator, plan, execution, execution.memory.share());
    return { state: aggregator.state(), rowCounts: rowCounts() };
  }
  const batches: Batch[] = [];
  for await (const batch of execution.run(plan)) batches.push(batch);
  return { batches, rowCounts: rowCounts() };
}

export const fragmentTask = defineTask('fragment', runFragment);
