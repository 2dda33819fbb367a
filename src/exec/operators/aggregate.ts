import type { Aggregate } from '../../planner/plan.ts';
import { Aggregation } from '../aggregate/aggregation.ts';
import type { Execution, Sink } from '../execution.ts';
import type { Task } from '../task.ts';

export function* aggregate(plan: Aggregate, execution: Execution, output: Sink): Task {
  const memory = execution.memory.share();
  try {
    yield* new Aggregation(plan, execution, memory).run(output);
  } finally {
    memory.release();
  }
}
