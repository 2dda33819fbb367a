/** Divides a large pipeline into fragments and gathers their results, in the order of the table's blocks. */
import type { Join, Plan } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { settingsOf } from '../../types/format-context.ts';
import { shareBatch } from '../../types/shared.ts';
import type { Batch } from '../../types/vector.ts';
import { gatherWithCache } from '../cache/cached-gather.ts';
import type { Batches } from '../context.ts';
import { profileOf, type Execution } from '../execution.ts';
import { readBuildSide } from '../join/build.ts';
import { loadedRows, loadPieces, quietly } from '../scan/load.ts';
import { findReads } from '../scan/look-up.ts';
import type { ScanReads } from '../scan/prune.ts';
import type { FragmentResult } from './fragment.ts';
import { isWorthSendingAlone, pipelineOf, runsAnywhere, type Pipeline } from './pipeline.ts';
import { sharesBySite, sharesInOrder, type Share } from './shares.ts';

/** Below this, the hop to other threads costs more than it saves. */
const SCATTER_ROWS = 120_000;
/** Bounds a task, so that other queries get their turn on the workers. */
const FRAGMENT_ROWS = 1_200_000;
/** A fragment without an aggregate or limit returns its rows, so it takes fewer. */
const STREAMED_FRAGMENT_ROWS = 65_536;
/** The part of a query's memory that its fragments' blocks may take while they are in flight. */
const IN_FLIGHT_SHARE = 0.25;
const TYPICAL_VALUE_BYTES = 8;
/** Each fragment hashes the build sides again. */
const BROADCAST_ROWS = 100_000;

/** The pipeline under `top`, if it is not running already and its table is large enough to look further. */
function scatterable(top: Plan, { environment, pieces, scope }: Execution): Pipeline | undefined {
  const pipeline = environment && pipelineOf(top);
  if (!pipeline || pieces.has(pipeline.scan) || scope.failures.size > 0) return undefined;
  return environment.statement.read(pipeline.scan.table).rows >= SCATTER_ROWS ? pipeline : undefined;
}

/**
 * Runs `plan`, which is `top` or an aggregate or limit on it, in fragments. Returns undefined when the caller should
 * run it here; what was read and pruned to decide that is left in `execution`, and is not done again.
 */
export async function scatter(
  plan: Plan,
  top: Plan,
  execution: Execution,
  memory: MemoryBudget,
): Promise<AsyncIterable<FragmentResult> | undefined> {
  const pipeline = scatterable(top, execution);
  if (!pipeline) return undefined;
  const builds = new Map<Join, Batch>();
  for (const join of pipeline.joins) builds.set(join, await readBuildSide(join, execution, memory));
  const pruned = await findReads(pipeline.scan, execution);
  const rows = pruned.reads.reduce((sum, read) => sum + read.rows, 0);
  const broadcastable = [...builds.values()].every(({ length }) => length > 0 && length <= BROADCAST_ROWS);
  if (rows >= SCATTER_ROWS && broadcastable && [plan, ...pipeline.nodes].every(runsAnywhere)) {
    for (const [join, batch] of builds) builds.set(join, shareBatch(batch));
    return gatherWithCache(plan, pruned.reads, execution, (reads) =>
      gather(plan, pipeline, builds, { ...pruned, reads }, execution),
    );
  }
  for (const [join, batch] of builds) execution.builds.set(join, batch);
  execution.pieces.set(pipeline.scan, loadPieces(pipeline.scan, pruned));
  return undefined;
}

/** Forgets what was made ready for a pipeline that will not run after all. */
export function abandon(top: Plan, { builds, pieces }: Execution): void {
  const pipeline = pipelineOf(top);
  if (!pipeline) return;
  for (const join of pipeline.joins) builds.delete(join);
  pieces.delete(pipeline.scan);
}

/** The pipeline under `top` when it has no aggregate or limit to end in, and is worth scattering all the same. */
export function streamsInFragments(top: Plan, execution: Execution): boolean {
  const pipeline = scatterable(top, execution);
  return pipeline !== undefined && isWorthSendingAlone(pipeline);
}

export async function* batchesOf(results: AsyncIterable<FragmentResult>): Batches {
  for await (const { batches } of results) yield* batches!;
}

async function* gather(
  plan: Plan,
  { nodes, scan }: Pipeline,
  builds: Map<Join, Batch>,
  pruned: ScanReads,
  execution: Execution,
): AsyncIterable<FragmentResult> {
  const { scope, interrupt, profile } = execution;
  const { dispatcher, memory: budget } = execution.environment!;
  const common = {
    plan,
    nodes,
    scan,
    builds,
    parameters: scope.parameters,
    settings: settingsOf(scope.functions),
    memoryLimit: execution.environment!.memory.limit / dispatcher.pool.size,
    profiled: profile !== undefined,
  };
  const total = loadedRows(pruned.reads);
  let started = 0;
  const start = ({ site, reads }: Share): Promise<FragmentResult> => {
    const place = { before: started, total };
    started += loadedRows(reads);
    return site.run(common, { reads, range: pruned.range, place }, interrupt);
  };
  const sites = dispatcher.place(scan.table, pruned.reads);
  const inFlight = 2 * [...new Set(sites)].reduce((sum, { width }) => sum + width, 0);
  const mostLoaded =
    (IN_FLIGHT_SHARE * budget.limit) / (inFlight * TYPICAL_VALUE_BYTES * Math.max(1, scan.columns.length));
  const mostRows = plan === nodes[0] ? STREAMED_FRAGMENT_ROWS : FRAGMENT_ROWS;
  const divide = plan.kind === 'aggregate' ? sharesBySite : sharesInOrder;
  const shares = divide(pruned.reads, sites, { rows: mostRows, loaded: mostLoaded });
  const running: Promise<FragmentResult>[] = [];
  while (shares.length + running.length > 0) {
    while (shares.length > 0 && running.length < inFlight) running.push(quietly(start(shares.shift()!)));
    const result = await interrupt.race(running.shift()!);
    result.rowCounts.forEach((rows, index) => {
      if (nodes[index] !== plan) profileOf(nodes[index], execution)!.rows += rows;
    });
    yield result;
  }
}
