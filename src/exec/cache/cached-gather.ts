/**
 * Gathers an aggregate over a table, taking whole segments from the result cache.
 *
 * A small segment in fragments of its own costs more than its share of a large one, so it is set apart and kept only
 * when the same fragment asks for it a second time. A query that is not repeated runs as it would without the cache.
 */
import type { Aggregate, Plan, Scan } from '../../planner/plan.ts';
import { quietly } from '../../runtime/promises.ts';
import type { Block } from '../../storage/block.ts';
import { isSegment } from '../../storage/part-tags.ts';
import type { AggregateState } from '../aggregate/aggregator.ts';
import { profileOf, type Execution } from '../execution.ts';
import type { FragmentResult } from '../fragments/fragment.ts';
import { wantedRows, type BlockRead } from '../scan/prune.ts';
import { resultKeys } from './result-keys.ts';

type Gather = (reads: readonly BlockRead[]) => AsyncIterable<FragmentResult>;

/** With this many, a segment fills fragments of its own anyway. */
const LARGE_SEGMENT_ROWS = 500_000;
const MOST_BYTES_PER_ROW = 2;

/** Consecutive reads: a segment whose `states` are known or are to be kept under `key`, or else the reads between such. */
interface Stretch {
  readonly reads: BlockRead[];
  readonly states?: readonly AggregateState[];
  readonly key?: string;
}

function stretchesOf(plan: Aggregate, scan: Scan, all: readonly BlockRead[], execution: Execution): Stretch[] {
  const { statement, resultCache } = execution.environment!;
  const keyOf = resultKeys(plan, scan, execution);
  const readOf = new Map<Block, BlockRead>(all.map((read) => [read.block, read]));
  const stretches: Stretch[] = [];
  for (const part of statement.read(scan.table).parts) {
    const reads = part.blocks.flatMap(({ block }) => readOf.get(block) ?? []);
    const key =
      isSegment(part) && wantedRows(reads) >= execution.tuning.thresholds.cachedSegmentRows
        ? keyOf?.(part, reads)
        : undefined;
    const found = key && resultCache!.get(key);
    const last = stretches.at(-1);
    if (Array.isArray(found)) stretches.push({ reads, states: found });
    else if (found === 'asked' || (found === 'new' && wantedRows(reads) >= LARGE_SEGMENT_ROWS))
      stretches.push({ reads, key });
    else if (last && !last.states && !last.key) for (const read of reads) last.reads.push(read);
    else if (reads.length > 0) stretches.push({ reads });
  }
  return stretches;
}

async function* resumed(
  first: Promise<IteratorResult<FragmentResult>>,
  rest: AsyncIterator<FragmentResult>,
): AsyncIterable<FragmentResult> {
  for (let step = await first; !step.done; step = await rest.next()) yield step.value;
}

/** Sets the work going without waiting to be read. */
function started(results: AsyncIterable<FragmentResult>): AsyncIterable<FragmentResult> {
  const iterator = results[Symbol.asyncIterator]();
  return resumed(quietly(iterator.next()), iterator);
}

async function* gatherStretches(
  stretches: readonly Stretch[],
  gather: Gather,
  execution: Execution,
): AsyncIterable<FragmentResult> {
  const { dispatcher, resultCache } = execution.environment!;
  const waiting = stretches.filter(({ states }) => !states).reverse();
  const running: AsyncIterable<FragmentResult>[] = [];
  for (const { reads, states, key } of stretches) {
    while (waiting.length > 0 && running.length < Math.max(2, dispatcher.pool.size))
      running.push(started(gather(waiting.pop()!.reads)));
    const computed: AggregateState[] = [];
    for await (const result of states?.map((state) => ({ state, rowCounts: [] })) ?? running.shift()!) {
      if (key) computed.push(result.state!);
      yield result;
    }
    if (key && computed.every(Boolean)) resultCache!.set(key, computed, MOST_BYTES_PER_ROW * wantedRows(reads));
    await execution.interrupt.breathe();
  }
}

export function gatherWithCache(
  plan: Plan,
  reads: readonly BlockRead[],
  execution: Execution,
  gather: Gather,
): AsyncIterable<FragmentResult> {
  if (
    !execution.environment!.resultCache ||
    execution.tuning.disabled.has('result_cache') ||
    plan.kind !== 'aggregate' ||
    plan.input.kind !== 'scan' ||
    plan.input.hints?.seriesEnd
  )
    return gather(reads);
  const stretches = stretchesOf(plan, plan.input, reads, execution);
  const pruning = profileOf(plan.input, execution)?.pruning;
  if (pruning) pruning.segmentsCached = (pruning.segmentsCached ?? 0) + stretches.filter(({ states }) => states).length;
  return gatherStretches(stretches, gather, execution);
}
