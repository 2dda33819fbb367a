/** Runs a fragment on a worker, with the same operators that run on the statement's own thread. */
import { outputColumns } from '../../planner/columns.ts';
import type { Scan } from '../../planner/plan.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { MemoryBudget } from '../../runtime/memory.ts';
import { defineTask } from '../../runtime/pool.ts';
import type { Batch } from '../../types/vector.ts';
import { PartialAggregation } from '../aggregate/partial.ts';
import { compacted, dense, heldBytes } from '../batches.ts';
import type { Execution, Push } from '../execution.ts';
import { splitterOf } from '../partition/input.ts';
import { split } from '../partition/split.ts';
import { startExecution } from '../run.ts';
import type { Morsel } from '../scan/morsel.ts';
import { DONE, drive, type Task } from '../task.ts';
import type { Fragment, FragmentResult } from './fragment.ts';
import { unpackMorsels, type PackedMorsels } from './packed-morsels.ts';

/** A fragment whose rows take more than this gives up, and they stream through the statement's own thread instead. */
const MOST_RETURNED_BYTES = 2 ** 25;

interface Request extends Fragment {
  readonly scan?: Scan;
  readonly morsels?: PackedMorsels;
  readonly cancelFlag: Int32Array;
}

function* eachOf(morsels: readonly Morsel[], consume: (morsel: Morsel) => Task): Task {
  for (const morsel of morsels) yield* consume(morsel);
}

function* rowsOf({ plan, partial, partitionBy, memoryLimit }: Fragment, execution: Execution): Task<Batch[]> {
  const batches: Batch[] = [];
  const returned = new MemoryBudget(partitionBy ? memoryLimit : MOST_RETURNED_BYTES);
  const push: Push = (selection) => {
    const { length, columns } = dense(selection);
    const batch = { length, columns: columns.map(compacted) };
    returned.reserve(heldBytes(batch));
    batches.push(partitionBy ? { length, columns } : batch);
    return DONE;
  };
  yield* execution.run(partial ?? plan, { push });
  if (!partitionBy || batches.length === 0) return batches;
  return [split(batches, splitterOf(partitionBy, outputColumns(plan), execution))];
}

function* resultOf(request: Request): Task<FragmentResult> {
  const { partial, buffers, counted, scan } = request;
  const morsels = scan ? unpackMorsels(request.morsels!, scan.columns.length) : [];
  const execution = startExecution({
    scope: { functions: request.settings, parameters: request.parameters, failures: new Map() },
    tuning: request.tuning,
    interrupt: new Interrupt(request.cancelFlag),
    memory: new MemoryBudget(request.memoryLimit),
    profile: counted.length > 0 ? new Map() : undefined,
    depth: request.depth,
    share: (consume) => eachOf(morsels, consume),
  });
  for (const [id, batches] of buffers) execution.buffers.set(id, batches);
  const inputs = scan ? morsels.map(({ batch }) => batch) : [...buffers.values()].flat();
  const inputRows = inputs.reduce((sum, { length }) => sum + length, 0);
  const result =
    partial?.kind === 'aggregate'
      ? { state: yield* new PartialAggregation(partial, execution, inputRows).state() }
      : { batches: yield* rowsOf(request, execution) };
  return { ...result, rowCounts: counted.map((node) => execution.profile!.get(node)?.rows ?? 0) };
}

export const fragmentTask = defineTask('fragment', (request: Request) => drive(resultOf(request)));
