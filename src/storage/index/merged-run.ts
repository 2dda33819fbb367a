/**
 * A run that a merge has made of the runs of several segments, whose own runs of that index it replaces.
 *
 * Its entries name a tablet and an offset, and count only while that tablet is in the table. A compaction's new tablets
 * bring runs of their own, so no TSN map is ever applied to a run.
 */
import { tabletName, type StoredFiles } from '../zones/stored-tablet.ts';
import type { RunFile } from './run-file.ts';
import type { RunMeta } from './run-format.ts';

/** What a manifest says of a merged run. It is plain JSON. */
export interface MergedEntry {
  /** It is drawn from the ids of the table's tablets, as is the term. */
  readonly id: number;
  readonly term?: number;
  /** The index's OID. */
  readonly index: number;
  /** The id of each source that the entries name. */
  readonly tablets: readonly number[];
  /** How many rows those tablets have together. */
  readonly rows: number;
  /** They are in key order. */
  readonly files: readonly RunMeta[];
}

export function mergedFileKey(filenode: number, { id, term, index }: Omit<MergedEntry, 'files'>, file: number): string {
  return `${tabletName(filenode, id, term)}.${index}-${file}.run`;
}

export class MergedRun implements StoredFiles {
  /** It is set by `MergedFiles` before any snapshot holds the run. */
  files: readonly RunFile[] = [];

  constructor(
    private readonly filenode: number,
    readonly entry: MergedEntry,
  ) {}

  get objectKeys(): string[] {
    return this.entry.files.map((_, at) => mergedFileKey(this.filenode, this.entry, at));
  }

  evict(): void {
    for (const file of this.files) file.evict();
  }
}
