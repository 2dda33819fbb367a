/**
 * Runs a node once for each range of its partitioned inputs, together with the stage above it. A range goes to a worker
 * if it fits in memory and its output is bounded. Otherwise it streams through this thread, and may be split again.
 */
import { ignoresOrder, runsAnywhere } from '../../planner/physical/exchanges.ts';
import type { Plan } from '../../planner/plan.ts';
import type { Batch } from '../../types/vector.ts';
import type { Execution, Sink, Stage } from '../execution.ts';
import type { Partitions, Range } from '../partition/partitions.ts';
import { PARTITIONS } from '../partition/split.ts';
import { drive, type Task } from '../task.ts';
import { bufferId, fragmentOf, sizeShareOf, type FragmentResult } from './fragment.ts';
import { gather, type Job } from './gather.ts';

/** The memory that working on a range takes, for each byte of it. */
const WORKING_FACTOR = 4;
/** The build sides of the joins in a stage are hashed again for each range. */
const SMALL_BUILD_ROWS = 20_000;

type SizedRange = Range & { readonly bytes: number };

/** The sink's stage, if it can run on each partition of the node. */
export function stageOverPartitions(node: Plan, { stage }: Sink): Stage | undefined {
  if (!stage || !runsAnywhere(node)) return undefined;
  const { partial, partitionBy } = stage.output;
  if (!partial) return partitionBy && node.kind === 'aggregate' ? stage : undefined;
  const isSmall = [...stage.builds.values()].every(({ length }) => length <= SMALL_BUILD_ROWS);
  return isSmall && ignoresOrder(partial.plan) ? stage : undefined;
}

function rangesOf(inputs: readonly Partitions[], threads: number, rangeRows: number, mostBytes: number): SizedRange[] {
  const total = (read: (input: Partitions) => number): number => inputs.reduce((sum, input) => sum + read(input), 0);
  const mostRows = Math.min(rangeRows, total(({ length }) => length) / threads);
  const ranges: { from: number; to: number; rows: number; bytes: number }[] = [];
  for (let from = 0; from < PARTITIONS; from++) {
    const [rows, bytes] = [total((input) => input.rows[from]), total((input) => input.bytes[from])];
    if (rows === 0) continue;
    const last = ranges.at(-1);
    if (last && last.rows + rows <= mostRows && last.bytes + bytes <= mostBytes)
      Object.assign(last, { to: from + 1, rows: last.rows + rows, bytes: last.bytes + bytes });
    else ranges.push({ from, to: from + 1, rows, bytes });
  }
  return ranges;
}

/** `replacement` is the node as it reads `inputs[i]` by `fragmentInput(i)`. This closes the inputs. */
export function* runPartitions(
  node: Plan,
  replacement: Plan,
  inputs: readonly Partitions[],
  execution: Execution,
  output: Sink,
): Task {
  const { dispatcher } = execution.environment!;
  const stage = stageOverPartitions(node, output) ?? { top: node, output: { push: output.push }, builds: new Map() };
  const fragment = fragmentOf(stage, { node, replacement, inputs: inputs.length }, execution);
  const isBounded = fragment.partial !== undefined || node.kind !== 'join';
  const mayLeave = isBounded && runsAnywhere(node) && execution.scope.failures.size === 0;
  const inFlight = 2 * dispatcher.pool.size;
  const mostBytes = execution.memory.available / (2 * inFlight * WORKING_FACTOR);
  const memory = execution.memory.share();

  const send = async (range: Range): Promise<FragmentResult> => {
    const buffers = new Map<number, readonly Batch[]>(fragment.buffers);
    for (const [at, input] of inputs.entries()) buffers.set(bufferId(at), await drive(input.load(range)));
    return dispatcher.run({ ...fragment, buffers }, execution.interrupt);
  };
  const jobOf = (range: SizedRange): Job => ({
    send: () =>
      mayLeave && memory.tryResize(memory.reserved + WORKING_FACTOR * range.bytes) ? send(range) : undefined,
    settle: () => memory.release(WORKING_FACTOR * range.bytes),
    here() {
      const nested = execution.nested();
      inputs.forEach((input, at) => nested.buffers.set(bufferId(at), (push) => input.read(range, push)));
      return nested;
    },
  });

  try {
    const rangeRows = execution.tuning.thresholds.rangeRows * sizeShareOf(node);
    const ranges = rangesOf(inputs, dispatcher.pool.size, rangeRows, mostBytes);
    yield* gather(ranges.map(jobOf), inFlight, fragment, stage, execution);
  } finally {
    memory.release();
    for (const input of inputs) yield* input.close();
  }
}
