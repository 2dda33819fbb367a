import type { Aggregate } from '../../planner/plan.ts';
import { Aggregation } from '../aggregate/aggregation.ts';
import type { Execution, Sink } from '../execution.ts';
import type { Task } from '../task.ts';

export function* aggregate(plan: Aggregate, execution: Execution, output: Sink): Task {
  const memory = execution.memory.share();
  try {
    const aggregation = new Aggregation(plan, execution, memory);
    yield* aggregation.readInput();
    yield* aggregation.finish(output);
  } finally {
    memory.release();
  }
}
