import type { RunFile } from '../index/run-file.ts';
import type { RunMeta } from '../index/run-format.ts';
import type { SegmentMeta } from '../segment/meta.ts';
import { segmentKeys, type Segment } from '../segment/store.ts';
import { Bitmap } from './bitmap.ts';
import { Tablet } from './tablet.ts';

export const SEGMENT_PREFIX = 'segments/';

/** The `term` in the name of a tablet's file, or 0. */
export function termOfKey(key: string): number {
  return Number(/\.t(\d+)\./.exec(key)?.[1] ?? 0);
}

/** What the names of a tablet's files start with. */
export function tabletName(filenode: number, id: number, term: number | undefined): string {
  return `${SEGMENT_PREFIX}${filenode}-${id}${term ? `.t${term}` : ''}`;
}

/** Files that leave a table together. */
export interface StoredFiles {
  readonly objectKeys: readonly string[];
  /** Takes them out of the cache. */
  evict(): void;
}

/** What a manifest says of one tablet. Plain JSON. */
export interface TabletEntry {
  readonly id: number;
  /** In a cluster, the term of the coordinator that gave the id. The next one may give it again, for other files. */
  readonly term?: number;
  readonly segment: SegmentMeta;
  /** Of the columns, as the data file has them. */
  readonly names: readonly string[];
  /** By the OID of each stored index. A run's file is gone once a merged run covers the tablet. */
  readonly runs: Readonly<Record<number, RunMeta>>;
}

/** A segment, and for each stored index the sorted run that maps its keys to their offsets. */
export class StoredTablet extends Tablet implements StoredFiles {
  /** Set by `TabletFiles` before any snapshot holds the tablet. */
  segment!: Segment;
  readonly runs = new Map<number, RunFile>();

  constructor(
    private readonly filenode: number,
    readonly entry: TabletEntry,
  ) {
    super(entry.id);
  }

  get name(): string {
    return tabletName(this.filenode, this.id, this.entry.term);
  }

  get objectKeys(): string[] {
    return [...segmentKeys(this.name), ...Object.keys(this.entry.runs).map((index) => this.runKey(Number(index)))];
  }

  runKey(index: number): string {
    return `${this.name}.${index}.run`;
  }

  runFiles(index: number): StoredFiles {
    return { objectKeys: [this.runKey(index)], evict: () => this.runs.get(index)?.evict() };
  }

  evict(): void {
    this.segment.evict();
    for (const run of this.runs.values()) run.evict();
  }
}

/** One version of a stored tablet. */
export interface StoredRows {
  readonly kind: 'stored';
  readonly tablet: StoredTablet;
  readonly rows: number;
  readonly deleted: Bitmap;
}

export function storedRows(tablet: StoredTablet): StoredRows {
  return { kind: 'stored', tablet, rows: tablet.entry.segment.rows, deleted: Bitmap.EMPTY };
}
