import type { Aggregate } from '../../planner/plan.ts';
import { Aggregation } from '../aggregate/aggregation.ts';
import type { Batches } from '../context.ts';
import { claim, type Execution } from '../execution.ts';

export async function* aggregate(plan: Aggregate, execution: Execution): Batches {
  const memory = execution.memory.share();
  try {
    yield* (claim(execution.aggregations, plan) ?? (await Aggregation.of(plan, execution, memory))).results();
  } finally {
    memory.release();
  }
}
