/**
 * The switches and thresholds that decide how a query runs. None of them changes its answer, which is what the tests
 * check by drawing them at random. A plan carries its tuning, so workers and other nodes follow it too.
 */
import type { RuleName } from './rules/index.ts';

/** The executor's shortcuts, each with a line on what it does and when it holds. The rules are in rules/index.ts. */
export const SHORTCUTS = {
  block_synopses: 'Skips a block, or a condition on it, when its minimum and maximum settle the condition.',
  time_search: 'Finds a range of times by search, when a condition compares the time column with a constant.',
  series_lists: "Picks series from a block's list of them, when a condition reads only the series key.",
  series_search: "Finds a few series by binary search, given = or IN on the series key's first column.",
  index_lookup: 'Takes the rows that a stored index names, when the synopses leave many rows in doubt.',
  value_maps: "Looks values up in a map of a small table's column, when = or IN on it is asked often.",
  segment_ends: "Keeps the first or last row of a segment's series together, for scans that want only those.",
  superseded_blocks: 'Remembers the blocks in which no series ends, for scans that want only the ends.',
  synopsis_aggregates: 'Answers count, sum, avg, min and max for whole blocks from their synopses, without GROUP BY.',
  sorted_runs: 'Reduces runs of rows without hashing them, when grouping by series and buckets of time.',
  filtered_runs: 'Treats the rows that pass a simple filter, or are not deleted, as such runs.',
  dense_buckets: 'Numbers buckets by their distance from the first, when few runs are grouped by one bucket alone.',
  top_n_cutoff: 'Turns rows away by comparing them with the last row that ORDER BY with LIMIT has kept so far.',
  band_search: "Finds a row's partners in a join by search, when the condition has an inequality between the sides.",
  fused_expressions: 'Runs a tree of arithmetic, comparisons and CASE on numbers and booleans as one loop.',
  result_cache: "Reuses an aggregate's partial result for a whole segment.",
} as const;

export type OptimizationName = RuleName | keyof typeof SHORTCUTS;

export const DEFAULT_THRESHOLDS = {
  /** A batch of several rows has at most this many bytes of text and arrays. */
  batchBytes: 2 ** 22,
  /** An expression is compiled again, with its operations fused, once it has seen enough rows to repay that. */
  fusedRows: 2048,
  /** A scan of fewer rows stays on the statement's thread, since the hop to a worker would cost more than it saves. */
  parallelRows: 120_000,
  /** A fragment reads at most this many rows, so that other queries get their turn on the workers. */
  fragmentRows: 1_200_000,
  /** Each fragment hashes a join's build side again, so a larger one is partitioned. */
  broadcastRows: 300_000,
  /** A build side of up to this many rows passes its keys to the scan under the probe side as a list. */
  keyListRows: 20_000,
  /** A window over more rows than this is computed by partition on the workers. */
  parallelWindowRows: 200_000,
  /** A table of this many groups has outgrown the processor's cache, and is drained into partitions. */
  tableGroups: 24_576,
  /** A range of partitions has enough rows to repay a task, and few enough for its table to stay in the cache. */
  rangeRows: 49_152,
  /** Sorting this many rows would hold up other connections, so a worker does it. */
  workerSortRows: 100_000,
  /** Putting a sorted run's batches together holds the thread, so it stays this small even when memory is plentiful. */
  sortedRunBytes: 2 ** 30,
  /** A scan of up to this many rows is read whole sooner than it is probed from one end of time. */
  timeProbeRows: 16_384,
  /** Testing this many rows costs no more than one index look-up that has to read. */
  indexRows: 1024,
  /** Fewer rows than this are added up sooner than their synopses are. */
  synopsisRows: 65_536,
  /** A segment with fewer wanted rows is as quick to read as its cached result is to merge. */
  cachedSegmentRows: 4096,
};

export type Thresholds = Readonly<typeof DEFAULT_THRESHOLDS>;

export interface Tuning {
  readonly disabled: ReadonlySet<OptimizationName>;
  readonly thresholds: Thresholds;
  /** Whether the plan is checked after each rule. */
  readonly verifies: boolean;
}

export const DEFAULT_TUNING: Tuning = { disabled: new Set(), thresholds: DEFAULT_THRESHOLDS, verifies: false };
