import { outputColumns } from '../../planner/columns.ts';
import type { Plan } from '../../planner/plan.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { MemoryBudget } from '../../runtime/memory.ts';
import { defineTask } from '../../runtime/pool.ts';
import { settingsOf } from '../../types/format-context.ts';
import type { Batch } from '../../types/vector.ts';
import { partialAggregate } from '../aggregate/partial.ts';
import { compacted } from '../batches.ts';
import type { NodeProfile } from '../context.ts';
import type { Execution } from '../execution.ts';
import { pacerFor } from '../pacing.ts';
import { splitterOf } from '../partition/rows.ts';
import { split } from '../partition/split.ts';
import { startExecution } from '../run.ts';
import type { Fragment, FragmentResult, PartitionWork, Surroundings, Work } from './fragment.ts';
import { rowCountsOf } from './here.ts';
import { piecesIn } from './parcel.ts';

export function surroundingsOf({ scope, tuning, environment, profile, depth }: Execution): Surroundings {
  return {
    parameters: scope.parameters,
    settings: settingsOf(scope.functions),
    tuning,
    memoryLimit: environment!.memory.limit / environment!.dispatcher.pool.size,
    profiled: profile !== undefined,
    depth,
  };
}

function executionOf(work: Work, cancelFlag: Int32Array): Execution {
  return startExecution({
    scope: { functions: work.settings, parameters: work.parameters, failures: new Map() },
    tuning: work.tuning,
    interrupt: new Interrupt(cancelFlag),
    memory: new MemoryBudget(work.memoryLimit),
    profile: work.profiled ? new Map<Plan, NodeProfile>() : undefined,
    depth: work.depth,
  });
}

async function resultOf(work: Work, inputs: readonly Batch[], execution: Execution): Promise<FragmentResult> {
  const { plan, nodes, partitionBy } = work;
  if (plan.kind === 'aggregate' && plan !== nodes[0]) {
    const inputRows = inputs.reduce((sum, { length }) => sum + length, 0);
    const paced = pacerFor(plan, execution)?.feeding(execution) ?? execution;
    return { state: await partialAggregate(plan, paced, inputRows), rowCounts: rowCountsOf(nodes, execution) };
  }
  const batches: Batch[] = [];
  for await (const batch of execution.run(plan)) batches.push(batch);
  const rowCounts = rowCountsOf(nodes, execution);
  if (partitionBy && batches.length > 0)
    return { batches: [split(batches, splitterOf(partitionBy, outputColumns(plan), execution))], rowCounts };
  return { batches: batches.map(({ length, columns }) => ({ length, columns: columns.map(compacted) })), rowCounts };
}

export const fragmentTask = defineTask('fragment', (fragment: Fragment) => {
  const execution = executionOf(fragment, fragment.cancelFlag);
  const pieces = piecesIn(fragment.parcel, fragment.scan.columns.length);
  execution.pieces.set(fragment.scan, pieces);
  for (const [join, batch] of fragment.builds) execution.builds.set(join, batch);
  const blocks = pieces.map(({ batch }) => batch);
  return resultOf(fragment, blocks, execution);
});

export const partitionTask = defineTask('partition', (work: PartitionWork) => {
  const execution = executionOf(work, work.cancelFlag);
  for (const [id, batches] of work.buffers) execution.buffers.set(id, () => batches);
  return resultOf(work, [...work.buffers.values()].flat(), execution);
});
