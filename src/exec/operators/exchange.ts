/**
 * Opens a stage: the operators under the exchange, down to a source of rows. How many rows there are shows only at that
 * source, once its scan is pruned or its input is read. If they are few, it pushes them through the stage on this
 * thread. If they are many, it hands the stage to `scatter` or `runPartitions`, and the results come straight here.
 */
import type { Exchange } from '../../planner/plan.ts';
import type { Execution, Sink, Stage } from '../execution.ts';
import type { Task } from '../task.ts';

const NO_BUILDS: Stage['builds'] = new Map();

export function exchange(plan: Exchange, execution: Execution, output: Sink): Task {
  const isWanted = plan.mode === 'gather' ? !plan.partial || output.partial : output.partitionBy;
  // A subquery's error cannot travel to a worker.
  if (!isWanted || !execution.environment || execution.scope.failures.size > 0)
    return execution.run(plan.input, output);
  const { push, blocks, partial, partitionBy } = output;
  const results = plan.partial ? { push, partial } : { push, partitionBy };
  const stage = { exchange: plan, top: plan.input, output: results, builds: NO_BUILDS };
  return execution.run(plan.input, { push, blocks, stage });
}
