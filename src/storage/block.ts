/** What a scan sees of a table: blocks of rows, whatever zone they are in. */
import type { TableColumn } from '../catalog/objects.ts';
import type { Value } from '../types/value.ts';
import type { Vector } from '../types/vector.ts';
import type { Demand } from './cache-tier.ts';
import type { TableIndexes } from './index/table-indexes.ts';

/** Stands for the row's TSN (int8) where a column id is expected. */
export const ROW_ID = -1;

export const MAX_BLOCK_ROWS = 65_536;

export type Zone = 'log' | 'pre-shared' | 'shared';

/** Covers hidden rows too. */
export interface ColumnSynopsis {
  readonly nulls: number;
  /** In `comparatorOf`'s order, so NaN is the greatest. Both are NULL when every row is. */
  readonly min: Value;
  readonly max: Value;
  /** An estimate of the number of distinct values. */
  readonly distinct?: number;
  /** Of a segment's floats, when it is finite, and of its integers, when it is exact. */
  readonly sum?: number;
}

/**
 * The runs of a block whose rows are sorted by series key, then time, ascending with NULLs last.
 * A table with no series key has one run. A series may go on in other runs and blocks.
 */
export interface SeriesRuns {
  /** One vector for each series key column, with a row for each run. */
  readonly keys: readonly Vector[];
  /** Run i is rows `[starts[i], starts[i + 1])`. */
  readonly starts: Int32Array;
  /** Each run's first and last time. Absent when the table has no time column or the block holds a NULL time. */
  readonly times?: { readonly first: BigInt64Array; readonly last: BigInt64Array };
}

/** Immutable. Its vectors sit in SharedArrayBuffers unless they are small or boxed. */
export interface Block {
  readonly rows: number;
  /** Row i has the TSN `firstRowId + i`. */
  readonly firstRowId: bigint;
  /** Absent when the rows are in no order, when the runs are very short, and while they are not in memory. */
  readonly runs?: SeriesRuns;
  /** What `runs` is when in memory. */
  loadRuns?(): Promise<SeriesRuns | undefined>;
  /** Undefined when nothing is known, as for a column added later or a type with no cheap order. */
  synopsis(columnId: number): ColumnSynopsis | undefined;
  /** The column if it is in memory now. */
  peek(column: TableColumn): Vector | undefined;
  /** A column added after the block was written holds its `backfill`. */
  load(columns: readonly TableColumn[], demand?: Demand): Promise<Vector[]>;
  /** As `load`, for a merge: it leaves the caches alone, and columns after the first `plain` may be `FloatCodes`. */
  loadCompact?(columns: readonly TableColumn[], plain: number): Promise<Vector[]>;
}

export interface VisibleBlock {
  readonly block: Block;
  /** 1 for each row that the snapshot does not see; null when it sees all. Never changed afterwards. */
  readonly hidden: Uint8Array | null;
}

/** One segment, or the rows that are still in the log zone or in the reader's own transaction. */
export interface Part {
  readonly zone: Zone;
  readonly blocks: readonly VisibleBlock[];
}

/** Holds each visible row once, and stays readable until the statement that took it is released. */
export interface TableSnapshot {
  readonly parts: readonly Part[];
  /** Hidden rows included. */
  readonly rows: number;
  /** They give positions in `parts` and offsets in the whole part, of hidden rows too. */
  readonly indexes: TableIndexes;
}
