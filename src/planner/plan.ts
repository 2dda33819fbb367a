/**
 * Relational plans. Plain, immutable data, so a fragment can run on any thread.
 * The binder produces the nodes and fields that are not marked as the optimizer's.
 */
import type { Table } from '../catalog/objects.ts';
import type { Grid } from '../functions/definition.ts';
import type { RowLockMode } from '../txn/transaction.ts';
import type { Column, ColumnId, CompareOperator, Expr, SortKey } from './expr.ts';
import type { Rollup } from './rollups/definition.ts';
import type { Tuning } from './tuning.ts';

export interface Computed {
  readonly column: Column;
  readonly expr: Expr;
}

/** Of each series' rows that pass the scan's filters, only the first `count` in this time order, and their ties, matter. */
export interface SeriesEnd {
  readonly count: number;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** Rows that the nodes above a scan would drop. The scan may ignore any hint, and the query's answer stays the same. */
export interface ScanHints {
  /** A join above may supply the values of `column` that can match. */
  readonly keyFilters?: readonly { readonly slot: number; readonly column: ColumnId }[];
  readonly seriesEnd?: SeriesEnd;
  /** Only the first `count` rows in this order of the column at `position`, and their ties, matter. */
  readonly first?: { readonly position: number; readonly count: number } & Omit<SortKey, 'expr'>;
}

/** Every field but `hints` changes the rows that come out. */
export interface Scan {
  readonly kind: 'scan';
  readonly table: Table;
  readonly columns: readonly Column[];
  /** For each of `columns`, the table column's id, or `ROW_ID`. */
  readonly sources: readonly number[];
  /** Optimizer: conditions over `columns` that every row passes. They also prune. */
  readonly filters?: readonly Expr[];
  /** Optimizer: the `TimeProbe` above supplies a range of times, and other rows are left out. */
  readonly probeSlot?: number;
  /** Optimizer: reads `only` the segments with these tags, or else all other rows. A text[] that reads no column. */
  readonly segments?: { readonly tags: Expr; readonly only: boolean };
  /**
   * Optimizer: these are a rollup's stored rows. Only those count whose tag, the first column, is of a segment that
   * `table` has now. `covered` is a text[] of the segments that they are of, and reads no column.
   */
  readonly rollup?: {
    readonly name: string;
    readonly table: Table;
    readonly covered: Expr;
  };
  readonly hints?: ScanHints;
}

/** A system relation, or the state of a sequence. `sources` are positions in it, from 0. */
export interface SystemScan {
  readonly kind: 'systemScan';
  readonly oid: number;
  readonly name: string;
  readonly columns: readonly Column[];
  readonly sources: readonly number[];
}

/** A SELECT without FROM reads one row of no columns. */
export interface Values {
  readonly kind: 'values';
  readonly columns: readonly Column[];
  readonly rows: readonly (readonly Expr[])[];
}

export interface Filter {
  readonly kind: 'filter';
  readonly input: Plan;
  readonly predicate: Expr;
}

/** Outputs exactly `items`. A column that is passed through may keep its id. */
export interface Project {
  readonly kind: 'project';
  readonly input: Plan;
  readonly items: readonly Computed[];
}

/**
 * Optimizer: the one node that calls functions with effects. It computes `items` a row at a time and from left to
 * right, and may wait for each. Outputs the input's columns, then the items'.
 */
export interface Call {
  readonly kind: 'call';
  readonly input: Plan;
  readonly items: readonly Computed[];
  /**
   * With `rows`, a batch goes on once all its rows are computed. With `singly`, each row goes on before the next is
   * computed. With `bulk`, no item can see another's effects, and each is asked for a whole batch of results at once.
   */
  readonly pace: 'rows' | 'singly' | 'bulk';
}

/**
 * Repeats each input row for the rows of set-returning calls, which run in step and are padded with NULL.
 * Outputs the input's columns, then each call's, then the ordinality. A call has one column for each output
 * parameter of its function, or else just one.
 */
export interface Expand {
  readonly kind: 'expand';
  readonly input: Plan;
  readonly calls: readonly {
    readonly fn: string;
    readonly args: readonly Expr[];
    readonly columns: readonly Column[];
  }[];
  readonly ordinality?: Column;
}

export interface JoinKey {
  readonly left: Expr;
  readonly right: Expr;
  readonly nullsEqual: boolean;
}

/**
 * Outputs the left columns, then the right. RIGHT JOIN arrives with its sides swapped. From the binder, `right`
 * may read `left`'s columns (LATERAL); the optimizer turns such joins into `Apply` or plain ones.
 */
export interface Join {
  readonly kind: 'join';
  /** Optimizer: `semi` and `anti` output the left columns alone, and `mark` those and `mark`. */
  readonly type: 'inner' | 'left' | 'full' | 'semi' | 'anti' | 'mark';
  readonly left: Plan;
  readonly right: Plan;
  /** Besides `keys`. */
  readonly condition?: Expr;
  /** Optimizer: equalities to hash on. */
  readonly keys?: readonly JoinKey[];
  /**
   * Optimizer: true where a right row matches. With `nullAware` (IN; one key and no condition), NULL where none
   * does but the left key or some right key is NULL, unless the right side is empty.
   */
  readonly mark?: { readonly column: Column; readonly nullAware: boolean };
  /** Optimizer: the side that is read first and held in memory; `right` unless given. */
  readonly build?: 'left' | 'right';
  /** Optimizer: publishes the build side's values of `keys[key]` to the `ScanHints.keyFilters` with this slot. */
  readonly keyFilters?: readonly { readonly slot: number; readonly key: number }[];
}

export interface AggregateCall {
  readonly column: Column;
  readonly fn: string;
  readonly args: readonly Expr[];
  /** WITHIN GROUP's direct arguments, over the node's output keys; `args` are then the expressions of `order`. */
  readonly directArgs?: readonly Expr[];
  readonly distinct?: boolean;
  readonly filter?: Expr;
  readonly order?: readonly SortKey[];
}

/** Outputs keys, then aggregates, then the set's number. Without keys or sets it always yields one row. */
export interface Aggregate {
  readonly kind: 'aggregate';
  readonly input: Plan;
  readonly keys: readonly Computed[];
  readonly aggregates: readonly AggregateCall[];
  /** Each set lists positions in `keys`; the other keys are NULL. `column` (int4) is the set's position. */
  readonly grouping?: { readonly sets: readonly (readonly number[])[]; readonly column: Column };
  /** Set in a rollup's own view. The optimizer starts by replacing the node. */
  readonly rollup?: Rollup;
  /** Optimizer: only the first `count` groups in this order matter. Only a hint. */
  readonly first?: { readonly order: readonly SortKey[]; readonly count: number };
  /**
   * Executor: a step for one partition of one of the node's hash tables. To `merge`, the input is that table's partial
   * results. To `fold`, it is the merged rows of the table of a call with DISTINCT.
   */
  readonly step?: { readonly kind: 'merge' | 'fold'; readonly table: number };
}

export interface FrameBound {
  readonly kind: 'unboundedPreceding' | 'preceding' | 'currentRow' | 'following' | 'unboundedFollowing';
  /** Reads no column. int8 for ROWS and GROUPS. */
  readonly offset?: Expr;
}

export interface Frame {
  readonly unit: 'rows' | 'range' | 'groups';
  readonly start: FrameBound;
  readonly end: FrameBound;
  readonly exclude: 'none' | 'currentRow' | 'group' | 'ties';
}

export interface WindowCall {
  readonly column: Column;
  /** A window function or an aggregate. */
  readonly fn: string;
  readonly args: readonly Expr[];
  readonly filter?: Expr;
  readonly frame: Frame;
}

/** Outputs the input's columns, then the calls', sorted by partition and order. */
export interface Window {
  readonly kind: 'window';
  readonly input: Plan;
  readonly partition: readonly Expr[];
  readonly order: readonly SortKey[];
  readonly calls: readonly WindowCall[];
}

/** A stable sort. Filters, projections, limits and order-sensitive aggregates above it see its order. */
export interface Sort {
  readonly kind: 'sort';
  readonly input: Plan;
  readonly keys: readonly SortKey[];
}

/**
 * ORDER BY with LIMIT, DISTINCT ON, and the limit of a decorrelated subquery: within each group, sorts by `order`,
 * skips `offset` rows and keeps `count`. The output is sorted by `order`, across groups too.
 */
export interface Limit {
  readonly kind: 'limit';
  readonly input: Plan;
  readonly groups: readonly Expr[];
  /** When empty, the input's order is kept. */
  readonly order: readonly SortKey[];
  /** int8, reading no column of `input`. NULL is as absent. */
  readonly count?: Expr;
  readonly offset?: Expr;
  readonly withTies?: boolean;
  /** This node keeps every row, and marks the top of a view that hides rows from its reader. See `rules/barriers.ts`. */
  readonly barrier?: boolean;
}

/** UNION ALL. Each input's output columns match `columns` by position and type. */
export interface Union {
  readonly kind: 'union';
  readonly inputs: readonly Plan[];
  readonly columns: readonly Column[];
}

export interface SetOperation {
  readonly kind: 'setOperation';
  readonly operator: 'intersect' | 'except';
  readonly all: boolean;
  readonly left: Plan;
  readonly right: Plan;
  readonly columns: readonly Column[];
}

/** Runs `step` over the previous round's rows, which it reads by a `Buffered` of this id, until it finds none. */
export interface Recursive {
  readonly kind: 'recursive';
  readonly id: number;
  readonly seed: Plan;
  readonly step: Plan;
  readonly distinct: boolean;
  readonly columns: readonly Column[];
}

/** Rows held under an id: one of `Query.ctes`, a `Recursive`'s last round, or an `Apply`'s domain. */
export interface Buffered {
  readonly kind: 'buffered';
  readonly id: number;
  readonly name: string;
  readonly columns: readonly Column[];
  /** For each of `columns`, its position in the held rows. */
  readonly sources: readonly number[];
  /** Their number, where the binder knows it. */
  readonly rows?: number;
}

/**
 * Optimizer: a correlated subquery, run once for all outer rows together.
 *
 * The domain is the distinct values of `correlated` in the input rows that pass `guard`. `subplan` reads it by a
 * `Buffered` of this id, whose position 0 numbers the domain's rows (int4, from 0) and the rest are `correlated`.
 * Its first output column is that number, by which its rows are joined back, in their order, to the input's.
 *
 * Outputs the input's columns, then for `inner`, `left` and `single` the subplan's other columns. `single` is `left`
 * that fails with 21000 on a second row. `exists` outputs `result`.
 */
export interface Apply {
  readonly kind: 'apply';
  readonly type: 'inner' | 'left' | 'single' | 'exists';
  readonly id: number;
  readonly input: Plan;
  readonly correlated: readonly Column[];
  readonly guard?: Expr;
  readonly subplan: Plan;
  readonly result?: Column;
  /**
   * An as-of join, `inner` or `left`, which has no domain. `correlated` is a time and then keys; the subplan starts
   * with its own time and keys, which are not output. An input row is joined to the row of its keys with the nearest
   * time for which `subplan's operator input's` holds; of several, to the first.
   */
  readonly asOf?: {
    readonly operator: CompareOperator;
    /** Publishes what is known of `correlated[link]` to the `ScanHints.keyFilters` with this slot. */
    readonly narrowings?: readonly { readonly slot: number; readonly link: number }[];
  };
}

/**
 * Optimizer: runs `input` on ever wider time ranges from one end of the table under it (see `Scan.probeSlot`),
 * and outputs the first result that has `rows` rows, or else the result over the whole table.
 */
export interface TimeProbe {
  readonly kind: 'timeProbe';
  readonly input: Plan;
  readonly slot: number;
  readonly rows: number;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
  /** Ranges end on these buckets. */
  readonly grid?: Grid;
}

/**
 * Optimizer: where rows may cross between threads or nodes. It outputs its input's rows. How many there are is known
 * only at run time, so when they are few, an exchange leaves them on the statement's own thread.
 *
 * - `gather` runs the streaming operators under it in fragments, and collects their results in order.
 * - `broadcast` gives all the rows of a join's build side to each fragment. If they are too many, both sides are hashed.
 * - `hash` splits its rows by `keys`, so that the join or window above it can run on each partition alone.
 */
export interface Exchange {
  readonly kind: 'exchange';
  readonly mode: 'gather' | 'broadcast' | 'hash';
  readonly input: Plan;
  /** For `gather`: each fragment also runs the first step of the node above, and returns only its result. */
  readonly partial?: 'aggregate' | 'limit';
  readonly keys?: readonly Expr[];
}

export interface RowCheck {
  readonly name: string;
  /** Over `Modify.columns`. Fails when false. */
  readonly expr: Expr;
}

export interface OnConflict {
  /** OIDs of the unique indexes whose conflicts are handled. */
  readonly indexes: readonly number[];
  /** Absent for DO NOTHING. The expressions read `existing`, and the input's row as EXCLUDED. */
  readonly update?: {
    readonly existing: readonly Column[];
    /** The whole new row. */
    readonly values: readonly Expr[];
    readonly assigned?: Modify['assigned'];
    /** This is that row again with its generated columns computed, over `Modify.columns`. */
    readonly generated?: readonly Expr[];
    readonly where?: Expr;
  };
}

/**
 * INSERT, UPDATE or DELETE. Outputs a row for each row changed: the input's columns, then `columns`, which is the
 * table's row as written (for DELETE, nothing). RETURNING is a projection above. 'lock' is SELECT ... FOR UPDATE,
 * which passes on its input in order.
 */
export interface Modify {
  readonly kind: 'modify';
  readonly action: 'insert' | 'update' | 'delete' | 'lock';
  readonly table: Table;
  readonly input: Plan;
  /** Input columns that hold the whole new row in table order, cast and with defaults. Empty for DELETE. */
  readonly row: readonly ColumnId[];
  /** The input column that holds the old row's `ROW_ID`. A row that the input repeats changes once. */
  readonly rowId?: ColumnId;
  readonly columns: readonly Column[];
  readonly checks: readonly RowCheck[];
  readonly onConflict?: OnConflict;
  /** For 'update': the ids of the columns that count as updated, which decide whether an UPDATE OF trigger fires. */
  readonly assigned?: readonly number[];
  /** For a table with BEFORE ROW triggers: the row with its generated columns computed, over `columns`. */
  readonly generated?: readonly Expr[];
  /** The input calls a user's volatile function, which may read and change the table as the statement goes. */
  readonly isInterleaved?: boolean;
  /** The caller fires the table's triggers itself. */
  readonly skipsTriggers?: boolean;
  /** For 'insert': the ids of the table's columns whose values are drawn afresh, as from a sequence. */
  readonly drawn?: readonly number[];
  /** For 'lock': how strongly. */
  readonly strength?: RowLockMode;
  /** For 'lock': what to do with a row that another transaction holds. */
  readonly ifLocked?: 'wait' | 'fail' | 'skip';
  /** For 'lock': no row is locked before it is asked for. */
  readonly singly?: boolean;
}

export type Plan = (
  | Scan
  | SystemScan
  | Values
  | Filter
  | Project
  | Call
  | Expand
  | Join
  | Aggregate
  | Window
  | Sort
  | Limit
  | Union
  | SetOperation
  | Recursive
  | Buffered
  | Apply
  | TimeProbe
  | Exchange
  | Modify
) & {
  /** Optimizer: the rows expected. */
  readonly estimate?: number;
};

export interface Cte {
  readonly id: number;
  readonly name: string;
  readonly plan: Plan;
  /** Changes data, so it runs to its end whether or not it is read. */
  readonly modifies: boolean;
}

export interface Query {
  /** Its output columns are the statement's result, in order. */
  readonly root: Plan;
  /** CTEs that are computed once, when first read. The binder puts the others in place of their references. */
  readonly ctes: readonly Cte[];
  readonly parameterCount: number;
  /** Optimizer: uncorrelated subqueries of one column and at most one row; each may read the ones before it. */
  readonly scalars: readonly Plan[];
  /** Above every column, buffer and slot id in use. */
  readonly nextId: number;
}

/** Bytes, by the optimizer's estimates. */
export interface MemoryNeed {
  /** What is held by the operators that cannot spill. */
  readonly required: number;
  /** What the others would hold if they did not spill. */
  readonly wanted: number;
}

/** What the optimizer makes of a query, and the executor runs. */
export interface PhysicalQuery extends Query {
  readonly tuning: Tuning;
  readonly memory: MemoryNeed;
}
