import type { RunFile } from '../index/run-file.ts';
import type { RunMeta } from '../index/run-format.ts';
import type { SegmentMeta } from '../segment/meta.ts';
import { segmentKeys, type Segment, type SegmentStore } from '../segment/store.ts';
import { Bitmap } from './bitmap.ts';
import type { SeriesDirectory } from './series-directory.ts';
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

/** What a manifest says of one tablet. It is plain JSON. */
export interface TabletEntry {
  readonly id: number;
  /** The term of the server or coordinator that gave the id. The next one may give it again, for other files. */
  readonly term?: number;
  readonly segment: SegmentMeta;
  /** The names of the columns, as the data file has them. */
  readonly names: readonly string[];
  /** It is keyed by the OID of each stored index. A run's file is gone once a merged run covers the tablet. */
  readonly runs: Readonly<Record<number, RunMeta>>;
}

/** A segment, and for each stored index the sorted run that maps its keys to their offsets. */
export class StoredTablet extends Tablet implements StoredFiles {
  readonly runs = new Map<number, RunFile>();
  /** `directoryOf` keeps its answer here for a while. */
  series?: { readonly directory: SeriesDirectory; readonly expiry: NodeJS.Timeout };
  /** `TabletFiles` sets it before any snapshot holds the tablet. */
  store: SegmentStore | undefined;
  private opened: Segment | undefined;
  private opening: Promise<Segment> | undefined;
  private unopened: Segment | undefined;
  private isEvicted = false;

  constructor(
    readonly filenode: number,
    readonly entry: TabletEntry,
  ) {
    super(entry.id);
  }

  get isOpen(): boolean {
    return this.opened !== undefined;
  }

  /** Until the tablet is open its blocks know nothing of their rows, and open it when they are loaded. */
  get segment(): Segment {
    if (this.opened) return this.opened;
    return (this.unopened ??= this.store!.unopened(this.name, this.entry.segment, this.rowId(0), () => this.open()));
  }

  set segment(segment: Segment) {
    [this.opened, this.unopened] = [segment, undefined];
    if (this.isEvicted) segment.evict();
  }

  /** Reads the synopsis, unless that has been done. One that is damaged is read again next time, in case it is mended. */
  async open(): Promise<Segment> {
    if (this.opened) return this.opened;
    this.opening ??= this.store!.open(this.name, this.entry.segment, this.rowId(0))
      .then((segment) => (segment.isDamaged ? segment : (this.segment = segment)))
      .finally(() => (this.opening = undefined));
    return this.opening;
  }

  get name(): string {
    return tabletName(this.filenode, this.id, this.entry.term);
  }

  get objectKeys(): string[] {
    return [
      ...segmentKeys(this.name, this.entry.segment),
      ...Object.keys(this.entry.runs).map((index) => this.runKey(Number(index))),
    ];
  }

  runKey(index: number): string {
    return `${this.name}.${index}.run`;
  }

  runFiles(index: number): StoredFiles {
    return { objectKeys: [this.runKey(index)], evict: () => this.runs.get(index)?.evict() };
  }

  evict(): void {
    this.isEvicted = true;
    this.opened?.evict();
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
