/** Divides a large pipeline into fragments and gathers their results, in the order of the table's blocks. */
import type { Expr } from '../../planner/expr.ts';
import type { Join, Plan, Scan } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { quietly } from '../../runtime/promises.ts';
import { layoutOf } from '../../types/sql-type.ts';
import { shareBatch } from '../../types/shared.ts';
import type { Batch } from '../../types/vector.ts';
import { gatherWithCache } from '../cache/cached-gather.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { joinExchange, readBuildSide } from '../join/build.ts';
import { runPartitions } from '../partition/exchange.ts';
import { Partitions } from '../partition/partitions.ts';
import { ignoresOrder, overPartitions } from '../partition/sources.ts';
import { loadedRows, loadPieces } from '../scan/load.ts';
import { findReads } from '../scan/look-up.ts';
import { wantedRows, type ScanReads } from '../scan/prune.ts';
import type { FragmentResult } from './fragment.ts';
import { countRows, runHere, unlessOutOfMemory } from './here.ts';
import { canLeaveThread, isLight, isWorthSendingAlone, pipelineOf, type Pipeline } from './pipeline.ts';
import { sharesBySite, sharesInOrder, type Share } from './shares.ts';
import { surroundingsOf } from './task.ts';

/** One that only compares numbers and adds them to a few groups is soon done, and may read this many values. */
const LIGHT_FRAGMENT_VALUES = 2 ** 23;
/** A fragment without an aggregate or limit returns its rows, so it takes fewer. */
const STREAMED_FRAGMENT_ROWS = 65_536;
/** The part of a query's memory that its fragments' blocks may take while they are in flight. */
const IN_FLIGHT_SHARE = 0.25;
const TYPICAL_VALUE_BYTES = 8;
const TYPICAL_TEXT_BYTES = 48;
/** Above a partitioned join, the build sides of other joins are hashed again for each range. */
const SMALL_BUILD_ROWS = 20_000;

interface Extras {
  readonly partitionBy?: readonly Expr[];
  /** Takes out the reads that the caller can answer by itself. */
  readonly sift?: (pruned: ScanReads) => ScanReads;
}

/** The pipeline under `top`, if it is not running already and its table is large enough to look further. */
function scatterable(top: Plan, { environment, pieces, builds, scope, tuning }: Execution): Pipeline | undefined {
  const pipeline = environment && pipelineOf(top);
  if (
    !pipeline ||
    pieces.has(pipeline.scan) ||
    pipeline.joins.some((join) => builds.has(join)) ||
    scope.failures.size > 0
  )
    return undefined;
  return environment.statement.read(pipeline.scan.table).rows >= tuning.thresholds.parallelRows ? pipeline : undefined;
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
  { partitionBy, sift }: Extras = {},
): Promise<AsyncIterable<FragmentResult> | undefined> {
  const pipeline = scatterable(top, execution);
  if (!pipeline) return plan === top ? undefined : overPartitions(plan, top, execution, memory);
  const { nodes } = pipeline;
  const { parallelRows, broadcastRows } = execution.tuning.thresholds;
  const leaves = canLeaveThread([plan, ...nodes], execution);
  const mostRows = leaves && ignoresOrder(plan) ? broadcastRows : Infinity;
  const builds = new Map<Join, Batch>();
  for (const join of pipeline.joins) {
    const build = await readBuildSide(join, execution, memory, mostRows);
    if (!(build instanceof Partitions)) {
      builds.set(join, build);
    } else if (leaves && [...builds.values()].every(({ length }) => length > 0 && length <= SMALL_BUILD_ROWS)) {
      const exchange = await joinExchange(join, build, execution, memory);
      return runPartitions(plan, nodes.slice(0, nodes.indexOf(join) + 1), exchange, execution, { builds });
    } else {
      for (const [upper, held] of [...builds, [join, build] as const]) execution.builds.set(upper, held);
      return undefined;
    }
  }
  const found = await findReads(pipeline.scan, execution);
  const pruned = sift && !execution.profile ? sift(found) : found;
  const rows = wantedRows(pruned.reads);
  const broadcastable = [...builds.values()].every(({ length }) => length > 0 && length <= broadcastRows);
  if (rows >= parallelRows && broadcastable && leaves) {
    for (const [join, batch] of builds) builds.set(join, shareBatch(batch));
    return gatherWithCache(plan, pruned.reads, execution, (reads) =>
      gather(plan, pipeline, builds, { ...pruned, reads }, execution, partitionBy),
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

function rowBytesOf({ columns }: Scan): number {
  const sizes = columns.map(({ type }) => (layoutOf(type) === 'bytes' ? TYPICAL_TEXT_BYTES : TYPICAL_VALUE_BYTES));
  return sizes.reduce((sum, size) => sum + size, 0) || TYPICAL_VALUE_BYTES;
}

function fragmentRows(plan: Plan, pipeline: Pipeline, { tuning }: Execution): number {
  const light = isLight(plan, pipeline) ? LIGHT_FRAGMENT_VALUES / (pipeline.scan.columns.length || 1) : 0;
  return Math.max(light, tuning.thresholds.fragmentRows);
}

async function* gather(
  plan: Plan,
  pipeline: Pipeline,
  builds: Map<Join, Batch>,
  pruned: ScanReads,
  execution: Execution,
  partitionBy: readonly Expr[] | undefined,
): AsyncIterable<FragmentResult> {
  const [{ nodes, scan }, { interrupt }] = [pipeline, execution];
  const { dispatcher, memory: budget } = execution.environment!;
  const common = { ...surroundingsOf(execution), plan, nodes, scan, builds, partitionBy };
  const total = loadedRows(pruned.reads);
  let started = 0;
  const start = ({ site, reads }: Share): Promise<FragmentResult | undefined> => {
    const place = { before: started, total };
    started += loadedRows(reads);
    return unlessOutOfMemory(site.run(common, { reads, range: pruned.range, place }, interrupt));
  };
  const here = ({ reads }: Share): AsyncIterable<FragmentResult> =>
    runHere(nodes, execution, (nested) => {
      nested.pieces.set(scan, loadPieces(scan, { ...pruned, reads }));
      for (const [join, batch] of builds) nested.builds.set(join, batch);
    });
  const sites = dispatcher.place(scan.table, pruned.reads);
  const inFlight = 2 * [...new Set(sites)].reduce((sum, { width }) => sum + width, 0);
  const mostLoaded = (IN_FLIGHT_SHARE * budget.limit) / (inFlight * rowBytesOf(scan));
  const mostRows = plan === nodes[0] && !partitionBy ? STREAMED_FRAGMENT_ROWS : fragmentRows(plan, pipeline, execution);
  const divide = plan.kind === 'aggregate' ? sharesBySite : sharesInOrder;
  const shares = divide(pruned.reads, sites, { rows: mostRows, loaded: mostLoaded });
  const running: { share: Share; sent: Promise<FragmentResult | undefined> }[] = [];
  while (shares.length + running.length > 0) {
    for (const share of shares.splice(0, inFlight - running.length))
      running.push({ share, sent: quietly(start(share)) });
    const { share, sent } = running.shift()!;
    const done = await interrupt.race(sent);
    for await (const result of done ? [done] : here(share)) {
      countRows(result, plan, nodes, execution);
      yield result;
    }
  }
}
