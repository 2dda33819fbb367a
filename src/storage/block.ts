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

/** It covers hidden rows too. */
export interface ColumnSynopsis {
  readonly nulls: number;
  /** The bounds are in `comparatorOf`'s order, so NaN is the greatest. Both are NULL when every row is. */
  readonly min: Value;
  readonly max: Value;
  /** An estimate of the number of distinct values. */
  readonly distinct?: number;
  /** The sum of a segment's floats, when it is finite, and of its integers, when it is exact. */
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
  /** Each run's first and last time. It is absent when the table has no time column or the block holds a NULL time. */
  readonly times?: { readonly first: BigInt64Array; readonly last: BigInt64Array };
}

/** How the rows of an unsorted block would lie with each series together and in time order. */
export interface SeriesOrder {
  /** The block's row at each place. */
  readonly rows: Int32Array;
  readonly times: BigInt64Array;
  readonly runs: SeriesRuns;
}

/** It is immutable. Its vectors sit in SharedArrayBuffers unless they are small or boxed. */
export interface Block {
  readonly rows: number;
  /** Row i has the TSN `firstRowId + i`. */
  readonly firstRowId: bigint;
  /** It is absent when the rows are in no order, when the runs are very short, and while they are not in memory. */
  readonly runs?: SeriesRuns;
  /** A block of very many series has this Bloom filter of the first column of their keys, which is always in memory. */
  readonly seriesFilter?: Int32Array;
  /** What `runs` is when in memory. */
  loadRuns?(): Promise<SeriesRuns | undefined>;
  /** Gives undefined when nothing is known, as for a column added later or a type with no cheap order. */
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
  /** A segment has one, as part-tags.ts explains. */
  readonly tag?: string;
  /** A segment's least and greatest time, which are known before its synopsis is read. */
  readonly times?: { readonly low: bigint; readonly high: bigint };
  /** Retention notes here the last span of a column in which it found no row, so that asking again reads nothing. */
  vacant?: { readonly column: number; readonly low: bigint; readonly high: bigint };
}

/** Holds each visible row once, and stays readable until the statement that took it is released. */
export interface TableSnapshot {
  readonly parts: readonly Part[];
  /** It counts hidden rows too. */
  readonly rows: number;
  /** They give positions in `parts` and offsets in the whole part, of hidden rows too. */
  readonly indexes: TableIndexes;
  /** It is set while some of the segments have not been opened, and so have no synopses. */
  readonly isUnopened?: boolean;
  /** Gives the parts but for segments that have no time from `low` to `high`. It need not look at each of them. */
  partsNear?(low: bigint, high: bigint): readonly Part[];
}
