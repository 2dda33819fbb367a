/** Settings that tune PostgreSQL's planner, heap and upkeep. None can change a result, so they are only kept. */
import { choice, flag, integer, real, restricted, text, type Setting } from './kinds.ts';

const HINT = 'A hint on how to run a query, which never changes its result. Varve makes its own choice.';
const UPKEEP = "Tunes PostgreSQL's storage or upkeep, which Varve does in its own way.";

const PLAN_KINDS = `seqscan indexscan indexonlyscan bitmapscan tidscan nestloop hashjoin mergejoin hashagg sort
  incremental_sort material memoize gathermerge parallel_hash parallel_append partition_pruning async_append`.split(
  /\s+/,
);
const ON = ['synchronize_seqscans', 'geqo', 'jit_expressions', 'jit_tuple_deforming', 'parallel_leader_participation'];
const OFF = ['jit', 'enable_partitionwise_join', 'enable_partitionwise_aggregate'];
const COSTS = {
  seq_page: 1,
  random_page: 4,
  cpu_tuple: 0.01,
  cpu_index_tuple: 0.005,
  cpu_operator: 0.0025,
  parallel_setup: 1000,
  parallel_tuple: 0.1,
};
const JIT_COSTS = { jit: 100_000, jit_inline: 500_000, jit_optimize: 500_000 };

const PLANNER: Setting[] = [
  ...[...ON, ...PLAN_KINDS.map((kind) => `enable_${kind}`)].map((name) => flag(name, 'on', HINT)),
  ...OFF.map((name) => flag(name, 'off', HINT)),
  ...Object.entries(COSTS).map(([kind, cost]) => real(`${kind}_cost`, cost, {}, HINT)),
  ...Object.entries(JIT_COSTS).map(([kind, cost]) => real(`${kind}_above_cost`, cost, { min: -1 }, HINT)),
  ...['join', 'from'].map((kind) => integer(`${kind}_collapse_limit`, 8, { min: 1 }, HINT)),
  integer('default_statistics_target', 100, { min: 1, max: 10_000 }, HINT),
  real('cursor_tuple_fraction', 0.1, { max: 1 }, HINT),
  real('recursive_worktable_factor', 10, { min: 0.001, max: 1e6 }, HINT),
  choice('constraint_exclusion', 'partition', ['partition', 'on', 'off'], HINT),
  choice('plan_cache_mode', 'auto', ['auto', 'force_generic_plan', 'force_custom_plan'], HINT),
  integer('geqo_threshold', 12, { min: 2 }, HINT),
  integer('geqo_effort', 5, { min: 1, max: 10 }, HINT),
  ...['generations', 'pool_size'].map((name) => integer(`geqo_${name}`, 0, {}, HINT)),
  real('geqo_seed', 0, { max: 1 }, HINT),
  real('geqo_selection_bias', 2, { min: 1.5, max: 2 }, HINT),
];

const RESOURCES: Setting[] = [
  integer('effective_cache_size', 4_194_304, { min: 8, unit: 'kB' }, HINT),
  integer('temp_buffers', 8192, { min: 800, unit: 'kB' }, HINT),
  integer('work_mem', 4096, { min: 64, unit: 'kB' }, HINT),
  real('hash_mem_multiplier', 2, { min: 1, max: 1000 }, HINT),
  integer('maintenance_work_mem', 65_536, { min: 1024, unit: 'kB' }, HINT),
  restricted(integer('max_stack_depth', 2048, { min: 100, unit: 'kB' }, HINT)),
  integer('effective_io_concurrency', 1, { max: 1000 }, HINT),
  integer('maintenance_io_concurrency', 10, { max: 1000 }, HINT),
  integer('max_parallel_workers', 8, { max: 1024 }, HINT),
  integer('max_parallel_workers_per_gather', 2, { max: 1024 }, HINT),
  integer('max_parallel_maintenance_workers', 2, { max: 1024 }, HINT),
  integer('min_parallel_table_scan_size', 8192, { unit: 'kB' }, HINT),
  integer('min_parallel_index_scan_size', 512, { unit: 'kB' }, HINT),
  choice('force_parallel_mode', 'off', ['off', 'on', 'regress'], HINT),
];

const VACUUM_PAGE_COSTS = { hit: 1, miss: 2, dirty: 20 };
const VACUUM_AGES = {
  freeze_min: 50_000_000,
  freeze_table: 150_000_000,
  failsafe: 1_600_000_000,
  multixact_freeze_min: 5_000_000,
  multixact_freeze_table: 150_000_000,
  multixact_failsafe: 1_600_000_000,
};

const STORAGE: Setting[] = [
  choice('default_toast_compression', 'pglz', ['pglz', 'lz4'], UPKEEP),
  integer('vacuum_cost_delay', 0, { max: 100, unit: 'ms', fractional: true }, UPKEEP),
  integer('vacuum_cost_limit', 200, { min: 1, max: 10_000 }, UPKEEP),
  ...Object.entries(VACUUM_PAGE_COSTS).map(([kind, cost]) =>
    integer(`vacuum_cost_page_${kind}`, cost, { max: 10_000 }, UPKEEP),
  ),
  ...Object.entries(VACUUM_AGES).map(([kind, age]) => integer(`vacuum_${kind}_age`, age, {}, UPKEEP)),
  integer('gin_pending_list_limit', 4096, { min: 64, unit: 'kB' }, UPKEEP),
  integer('backend_flush_after', 0, { max: 2048, unit: 'kB' }, UPKEEP),
  integer('wal_skip_threshold', 2048, { unit: 'kB' }, UPKEEP),
  restricted(choice('wal_compression', 'off', ['pglz', 'lz4', 'zstd', 'on', 'off'], UPKEEP)),
  restricted(integer('commit_delay', 0, { max: 100_000 }, UPKEEP)),
  integer('commit_siblings', 5, { max: 1000 }, UPKEEP),
  restricted(integer('deadlock_timeout', 1000, { min: 1, unit: 'ms' }, 'Varve finds a deadlock as soon as it forms.')),
  choice('stats_fetch_consistency', 'cache', ['none', 'cache', 'snapshot'], UPKEEP),
  text('temp_tablespaces', '', UPKEEP),
];

export const HINT_SETTINGS: Setting[] = [...PLANNER, ...RESOURCES, ...STORAGE];
