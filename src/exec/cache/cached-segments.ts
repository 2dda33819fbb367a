/**
 * Finds the segments for which an aggregate's partial result is in the result cache, or should be put there.
 *
 * A small segment in fragments of its own costs more than its share of a large one, so it is set apart and kept only
 * when the same fragment asks for it a second time. A query that is not repeated runs as it would without the cache.
 */
import type { Block } from '../../storage/block.ts';
import { isSegment } from '../../storage/part-tags.ts';
import type { AggregateState } from '../aggregate/aggregator.ts';
import type { FragmentResult, ScanFragment } from '../exchange/fragment.ts';
import { profileOf, type Execution } from '../execution.ts';
import { wantedRows, type BlockRead } from '../scan/prune.ts';
import type { ResultCache } from './result-cache.ts';
import { resultKeys } from './result-keys.ts';

/** With this many rows, a segment fills fragments of its own anyway. */
const LARGE_SEGMENT_ROWS = 500_000;
const MOST_BYTES_PER_ROW = 2;

/** Consecutive reads: a segment whose `states` are known or are to be kept, or else the reads between such segments. */
interface Stretch {
  readonly reads: BlockRead[];
  readonly states?: readonly AggregateState[];
  /** Given how many fragments compute the stretch, returns a function that must be told the result of each. */
  readonly keep?: (fragments: number) => (result: FragmentResult | undefined) => void;
}

function keeperOf(key: string, reads: readonly BlockRead[], cache: ResultCache): Stretch['keep'] {
  return (fragments) => {
    const states: AggregateState[] = [];
    return (result) => {
      if (result && states.push(result.state!) === fragments)
        cache.set(key, states.splice(0), MOST_BYTES_PER_ROW * wantedRows(reads));
    };
  };
}

export function stretchesOf(
  { plan, partial, scan }: ScanFragment,
  all: readonly BlockRead[],
  execution: Execution,
): Stretch[] {
  const { statement, resultCache } = execution.environment!;
  const { disabled, thresholds } = execution.tuning;
  const isCacheable = partial?.kind === 'aggregate' && plan === scan && !scan.hints?.seriesEnd;
  if (!resultCache || !isCacheable || disabled.has('result_cache')) return [{ reads: [...all] }];
  const keyOf = resultKeys(partial, scan, execution);
  const readOf = new Map<Block, BlockRead>(all.map((read) => [read.block, read]));
  const stretches: Stretch[] = [];
  for (const part of statement.read(scan.table).parts) {
    const reads = part.blocks.flatMap(({ block }) => readOf.get(block) ?? []);
    const key = isSegment(part) && wantedRows(reads) >= thresholds.cachedSegmentRows ? keyOf?.(part, reads) : undefined;
    const found = key && resultCache.get(key);
    const last = stretches.at(-1);
    if (Array.isArray(found)) stretches.push({ reads, states: found });
    else if (found === 'asked' || (found === 'new' && wantedRows(reads) >= LARGE_SEGMENT_ROWS))
      stretches.push({ reads, keep: keeperOf(key!, reads, resultCache) });
    else if (last && !last.states && !last.keep) for (const read of reads) last.reads.push(read);
    else if (reads.length > 0) stretches.push({ reads });
  }
  const pruning = profileOf(scan, execution)?.pruning;
  if (pruning) pruning.segmentsCached = (pruning.segmentsCached ?? 0) + stretches.filter(({ states }) => states).length;
  return stretches;
}
