/** How much one merge can take. */
import type { SegmentMeta } from '../../segment/meta.ts';
import type { StoredRows } from '../stored-tablet.ts';

export interface MergeLimits {
  /** For all that it holds but the file that it writes. */
  readonly memory: number;
  /** The most that its sources' files may come to. */
  readonly fileBytes: number;
}

/** A row's source is kept in a byte. */
const MAX_SOURCES = 256;
/** Bounds the time of a merge, however well the rows compress. */
const MAX_ROWS = 2 ** 25;
const VALUE_BYTES = 8;
/** A row's source and its place in the TSN map. */
const ROW_BYTES = 5;
const RUN_BYTES = 64;
/** Sorting an index takes this much for each entry, beside a few copies of its key. */
const ENTRY_BYTES = 24;
const KEY_COPIES = 3;

/** Roughly the most that one column of one block takes, decoded. */
export function widestChunk({ decodedBytes, rows, blockRows, columns }: SegmentMeta): number {
  return blockRows * Math.max(VALUE_BYTES, decodedBytes / rows - VALUE_BYTES * (columns.length - 1));
}

/** Segments fit in one merge if their shares come to at most 1. One alone always does. */
export function shareOfMerge({ tablet }: StoredRows, { memory, fileBytes }: MergeLimits): number {
  const { segment, runs } = tablet.entry;
  const { rows, seriesRuns, bytes } = segment;
  const sorting = Math.max(0, ...Object.values(runs).map((run) => ENTRY_BYTES * rows + KEY_COPIES * run.bytes));
  const held = ROW_BYTES * rows + RUN_BYTES * seriesRuns + widestChunk(segment) + sorting;
  return Math.max(held / memory, bytes / fileBytes, rows / MAX_ROWS, 1 / MAX_SOURCES);
}
