/** Aggregates runs of rows with no hash table, when there is one group or one for each bucket of time. */
import type { Aggregate, Scan } from '../../planner/plan.ts';
import { memoized } from '../../types/memoized.ts';
import { sameType } from '../../types/sql-type.ts';
import { BATCH_ROWS, fixedVector, wordsOf, type Batch, type FixedVector, type Vector } from '../../types/vector.ts';
import type { BlockRuns } from './accumulator.ts';
import { addBlockRuns, argumentPositions, countRuns } from './block-runs.ts';
import { accumulatorOf } from './choose.ts';
import { gridsOf, nextLine, type Grids } from './sorted-runs.ts';
import type { Execution } from '../execution.ts';
import { timePosition } from '../scan/conditions.ts';
import { timeAt } from '../scan/time-search.ts';

const needsTable = memoized(({ keys, aggregates, grouping, input }: Aggregate): boolean => {
  const { columns } = input as Scan;
  const isBucket = ({ expr }: Aggregate['keys'][number]): boolean =>
    expr.kind === 'call' && sameType(expr.type, columns[timePosition(input as Scan)].type);
  return (
    grouping !== undefined ||
    keys.length > 1 ||
    !keys.every(isBucket) ||
    aggregates.some(({ directArgs }) => directArgs?.length)
  );
});

// For each run, the end of its bucket and its group. They hold nothing between calls.
const ends = new Float64Array(BATCH_ROWS);
const groups = new Int32Array(BATCH_ROWS);
/** By the bucket's distance from the first: its group + 1, or 0 if it has no row. */
const ranks = new Int32Array(BATCH_ROWS);

/** Fills in `groups`, and returns the start of each group's bucket. It declines buckets that lie far apart. */
function numberBuckets(blocks: readonly BlockRuns[], { time, widths, origins }: Grids): BigInt64Array | undefined {
  let runs = 0;
  let first = Infinity;
  let last = -Infinity;
  for (let block = 0; block < blocks.length; block++) {
    const { batch, bounds } = blocks[block];
    const words = wordsOf((batch.columns[time] as FixedVector<BigInt64Array>).values);
    for (let at = 0; at < bounds.length; at += 2) {
      const end = (ends[runs++] = nextLine(timeAt(words, bounds[at]), widths, origins));
      if (end < first) first = end;
      if (end > last) last = end;
    }
  }
  const width = widths[0];
  const span = runs > 0 ? (last - first) / width + 1 : 0;
  if (span > ranks.length) return undefined;
  ranks.fill(0, 0, span);
  for (let run = 0; run < runs; run++) ranks[(groups[run] = (ends[run] - first) / width)] = 1;
  let size = 0;
  for (let bucket = 0; bucket < span; bucket++) if (ranks[bucket] > 0) ranks[bucket] = ++size;
  for (let run = 0; run < runs; run++) groups[run] = ranks[groups[run]] - 1;
  const starts = new Int32Array(2 * size);
  for (let bucket = 0, word = 0; bucket < span; bucket++) {
    if (ranks[bucket] === 0) continue;
    const start = first + (bucket - 1) * width;
    starts[word++] = start;
    starts[word++] = Math.floor(start / 2 ** 32);
  }
  return new BigInt64Array(starts.buffer);
}

/** `blocks` has fewer than `BATCH_ROWS` runs, which were cut at the node's buckets. Undefined leaves them to an `Aggregator`. */
export function aggregateBuckets(
  plan: Aggregate,
  blocks: readonly BlockRuns[],
  execution: Execution,
): Batch | undefined {
  if (blocks.length === 0 || needsTable(plan) || execution.tuning.disabled.has('dense_buckets')) return undefined;
  const key = plan.keys.at(0);
  const starts = key && numberBuckets(blocks, gridsOf(plan, plan.input as Scan, execution.scope)!);
  if (key && !starts) return undefined;
  const length = starts ? starts.length : 1;
  const accumulators = plan.aggregates.map((call) => accumulatorOf(call, execution));
  for (const accumulator of accumulators) accumulator.reserve(length);
  if (!key) groups.fill(0, 0, countRuns(blocks));
  addBlockRuns(accumulators, argumentPositions(plan), blocks, groups);
  const columns: Vector[] = starts ? [fixedVector(starts)] : [];
  for (const accumulator of accumulators) columns.push(accumulator.finish(length, []));
  return { length, columns };
}
