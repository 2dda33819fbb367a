import type { SqlType } from '../../types/sql-type.ts';
import type { CheckedRange } from '../checksum.ts';
import type { FormName } from '../parquet/forms.ts';

export const SEGMENT_FORMAT = 2;

export interface StoredColumn {
  readonly id: number;
  readonly type: SqlType;
  readonly form: FormName;
}

/** What a manifest keeps of a segment. It is plain JSON. */
export interface SegmentMeta {
  readonly format: number;
  readonly zone: 'pre-shared' | 'shared';
  readonly partition: number;
  /** It is equal for segments of the same time window. See windows.ts. */
  readonly window: string;
  readonly rows: number;
  /** How many runs of a series its blocks have together. */
  readonly seriesRuns: number;
  /** The size of the data file, and its CRC-32. */
  readonly bytes: number;
  readonly crc: number;
  /** Roughly the memory that all its columns take when decoded. */
  readonly decodedBytes: number;
  /** The least and greatest time, as microseconds in decimal. Absent without a time column, or when it is NULL. */
  readonly time?: { readonly min: string; readonly max: string };
  /** The rows in each block but the last, which may have fewer. */
  readonly blockRows: number;
  readonly columns: readonly StoredColumn[];
  readonly seriesKey: readonly number[];
  /** It is present when the data file is encrypted: what its key is derived from. */
  readonly fileId?: string;
  /** It is the whole synopsis file, or a stretch of the data file. */
  readonly synopsis: CheckedRange;
}

/** A small flush is one object: its synopsis lies between its last chunk and its footer, where other readers never look. */
export function hasInnerSynopsis({ synopsis }: SegmentMeta): boolean {
  return synopsis.offset > 0;
}
