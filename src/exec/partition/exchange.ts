/**
 * Runs a node once for each range of its partitioned inputs, together with the nodes above it. A range goes to a worker
 * if it fits in memory and its output is bounded. Otherwise it streams through this thread, and may be split again.
 */
import type { Column } from '../../planner/expr.ts';
import type { Buffered, Join, Plan } from '../../planner/plan.ts';
import { outputColumns } from '../../planner/columns.ts';
import { mapInputs } from '../../planner/traverse.ts';
import { quietly } from '../../runtime/promises.ts';
import type { Batch } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import type { FragmentPlan, FragmentResult } from '../fragments/fragment.ts';
import { countRows, runHere, unlessOutOfMemory } from '../fragments/here.ts';
import { canLeaveThread } from '../fragments/pipeline.ts';
import { partitionTask, surroundingsOf } from '../fragments/task.ts';
import { sidesOf } from '../join/sides.ts';
import type { Partitions, Range } from './partitions.ts';
import { PARTITIONS } from './split.ts';

/** The memory that working on a range takes, for each byte of it. */
const WORKING_FACTOR = 4;

export interface Exchange {
  /** Reads `inputs[i]` by `partitionInput(i)`. */
  readonly node: Plan;
  readonly inputs: readonly Partitions[];
}

type SizedRange = Range & { readonly bytes: number };

/** Plans number their own buffers from 0 upwards. */
function bufferId(input: number): number {
  return -1 - input;
}

export function partitionInput(input: number, columns: readonly Column[]): Buffered {
  return { kind: 'buffered', id: bufferId(input), name: 'partition', columns, sources: columns.map((_, at) => at) };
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

/** `chain` over the exchange's node in place of its last, with the build sides of its joins as further inputs. */
function graft(
  chain: readonly Plan[],
  { node, inputs }: Exchange,
  builds: ReadonlyMap<Join, Batch>,
): { grafted: Plan[]; buffers: Map<number, readonly Batch[]> } {
  const buffers = new Map<number, readonly Batch[]>();
  const grafted = [node];
  for (const upper of chain.slice(0, -1).reverse()) {
    const rewritten = mapInputs(upper, (input) => {
      if (upper.kind !== 'join' || input !== sidesOf(upper).build.plan) return grafted[0];
      const buffer = partitionInput(inputs.length + buffers.size, outputColumns(input));
      buffers.set(buffer.id, [builds.get(upper)!]);
      return buffer;
    });
    grafted.unshift(rewritten);
  }
  return { grafted, buffers };
}

async function loadRange(inputs: readonly Partitions[], range: Range): Promise<[number, Batch[]][]> {
  const loaded: [number, Batch[]][] = [];
  for (const [input, partitions] of inputs.entries()) {
    const chunks: Batch[] = [];
    for await (const chunk of partitions.read(range)) chunks.push(chunk);
    loaded.push([bufferId(input), chunks]);
  }
  return loaded;
}

/**
 * `nodes` go down to the one that the exchange stands for. `plan` is the first of them, or an aggregate or limit on it;
 * for a range that is run here, the results are the rows under such a `plan`. Closes the exchange's inputs.
 */
export async function* runPartitions(
  plan: Plan,
  nodes: readonly Plan[],
  exchange: Exchange,
  execution: Execution,
  { builds = new Map(), partitionBy }: Partial<Pick<FragmentPlan, 'builds' | 'partitionBy'>> = {},
): AsyncIterable<FragmentResult> {
  const { inputs } = exchange;
  const { pool } = execution.environment!.dispatcher;
  const hasSink = plan !== nodes[0];
  const { grafted, buffers } = graft(hasSink ? [plan, ...nodes] : nodes, exchange, builds);
  const common = { ...surroundingsOf(execution), plan: grafted[0], nodes: grafted.slice(Number(hasSink)) };
  const isBounded = hasSink || grafted.every(({ kind }) => kind !== 'join');
  const leaves = isBounded && canLeaveThread(grafted, execution);
  const inFlight = 2 * pool.size;
  const mostBytes = execution.memory.available / (2 * inFlight * WORKING_FACTOR);
  const memory = execution.memory.share();

  const send = async (range: Range): Promise<FragmentResult | undefined> => {
    const given = new Map([...buffers, ...(await loadRange(inputs, range))]);
    const cancelFlag = execution.interrupt.flag;
    return unlessOutOfMemory(pool.run(partitionTask, { ...common, partitionBy, buffers: given, cancelFlag }));
  };
  const here = (range: Range): AsyncIterable<FragmentResult> =>
    runHere(common.nodes, execution, (nested) => {
      for (const [id, batches] of buffers) nested.buffers.set(id, () => batches);
      inputs.forEach((partitions, input) => nested.buffers.set(bufferId(input), () => partitions.read(range)));
    });

  try {
    const waiting = rangesOf(inputs, pool.size, execution.tuning.thresholds.rangeRows, mostBytes);
    const running: { range: SizedRange; sent?: Promise<FragmentResult | undefined> }[] = [];
    while (waiting.length + running.length > 0) {
      while (waiting.length > 0 && running.length < inFlight) {
        const range = waiting.shift()!;
        const fits = leaves && memory.tryResize(memory.reserved + WORKING_FACTOR * range.bytes);
        running.push({ range, sent: fits ? quietly(send(range)) : undefined });
      }
      const { range, sent } = running.shift()!;
      const done = sent && (await execution.interrupt.race(sent));
      if (sent) memory.release(WORKING_FACTOR * range.bytes);
      for await (const result of done ? [done] : here(range)) {
        countRows(result, plan, nodes, execution);
        yield result;
      }
    }
  } finally {
    memory.release();
    for (const input of inputs) await input.close();
  }
}
