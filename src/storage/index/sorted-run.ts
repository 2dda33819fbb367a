/** A sorted run as one version of a table sees it: its files, and those of the tablets behind it that are still there. */
import { Hits } from './hits.ts';
import type { KeyRanges } from './key-ranges.ts';
import { Level, type Bounded } from './level.ts';
import type { RunFile } from './run-file.ts';

interface BoundedFile extends Bounded {
  readonly file: RunFile;
}

/** What a look-up asks of an index. */
export interface Probe {
  readonly ranges: KeyRanges;
  /** One range that holds them all. */
  readonly span: KeyRanges | undefined;
}

function bounded(file: RunFile): BoundedFile {
  return { file, first: Buffer.from(file.meta.first, 'base64'), last: Buffer.from(file.meta.last, 'base64') };
}

export class SortedRun implements Bounded {
  readonly first: Uint8Array;
  readonly last: Uint8Array;
  private readonly level: Level<BoundedFile>;

  /**
   * There is at least one file, and none is empty. `tablets` has the position in the table of each source that the
   * entries name, or -1 for one that has gone. `rows` counts the rows that all of them had.
   */
  constructor(
    readonly files: readonly RunFile[],
    readonly tablets: readonly number[],
    readonly rows: number,
  ) {
    const members = files.map(bounded);
    this.level = new Level(members);
    this.first = members[0].first;
    this.last = members.at(-1)!.last;
  }

  /** As `find`, but also undefined unless all that it needs is in memory. */
  peek({ ranges, span }: Probe, rows: Int32Array, mostEntries: number): Hits | undefined {
    const hits = new Hits(this.tablets, mostEntries);
    for (const visit of this.level.route(ranges, rows, span))
      if (!visit.member.file.peek(ranges, visit.rows, hits) || hits.allowance < 0) return undefined;
    return hits;
  }

  /** The entries of ranges number `rows`, of deleted rows too. Gives undefined if there are more than `mostEntries`. */
  async find({ ranges, span }: Probe, rows: Int32Array, mostEntries: number): Promise<Hits | undefined> {
    const hits = new Hits(this.tablets, mostEntries);
    for (const visit of this.level.route(ranges, rows, span)) {
      await visit.member.file.find(ranges, visit.rows, hits);
      if (hits.allowance < 0) return undefined;
    }
    return hits;
  }
}
