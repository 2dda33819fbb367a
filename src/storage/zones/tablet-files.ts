/** Writes, opens and deletes the files of stored tablets. */
import type { Table } from '../../catalog/objects.ts';
import type { Pool } from '../../runtime/pool.ts';
import { allEnded } from '../../runtime/promises.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import type { ColumnCache } from '../column-cache.ts';
import { MergedFiles } from '../index/merged-files.ts';
import { RunFile } from '../index/run-file.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import type { BuildSource } from '../segment/build.ts';
import type { SegmentMeta } from '../segment/meta.ts';
import { SegmentStore } from '../segment/store.ts';
import { buildTablets, type BuiltTablet, type BuiltTablets } from './build-tablets.ts';
import { mergeSegments } from './merge/merge-segments.ts';
import { Pace } from './merge/pace.ts';
import { SEGMENT_PREFIX, StoredTablet, type StoredRows } from './stored-tablet.ts';
import { inFiles, partOf, type TabletRows } from './table-version.ts';
import type { Move } from './tablet.ts';

const PARALLEL_REQUESTS = 8;
/** A merge of so many segments is behind already, and gives way to nothing. */
const URGENT_SOURCES = 32;
const MAX_PASS_BYTES = 128 * 2 ** 20;

export interface Rewritten {
  /** Durable and open, but in no manifest yet. */
  readonly tablets: readonly StoredTablet[];
  /** For each source. */
  readonly moves: readonly Move[];
}

/** Gives out ids for so many new tablets of a table. */
export type TabletNamer = (
  filenode: number,
  count: number,
) => Promise<{ readonly first: number; readonly term?: number }>;

export class TabletFiles {
  readonly merged: MergedFiles;
  readonly pace = new Pace();
  private readonly segments: SegmentStore;
  private readonly requests = new Semaphore(PARALLEL_REQUESTS);

  constructor(
    private readonly objects: ObjectStore,
    private readonly pool: Pool,
    private readonly cache: ColumnCache,
    private readonly namer: TabletNamer,
  ) {
    this.merged = new MergedFiles(objects, pool, cache, namer, this.pace);
    this.segments = new SegmentStore(objects, pool, cache);
  }

  /**
   * Writes the sources' rows, but for the deleted ones, to new tablets with the table's present columns. Rows in memory
   * go to the pre-shared zone, and segments of one partition and window to the shared one.
   */
  async rewrite(table: Table, states: readonly TabletRows[], zone: SegmentMeta['zone']): Promise<Rewritten> {
    const live = new Set(states.filter(({ rows, deleted }) => deleted.count < rows));
    const built = await (zone === 'shared' && live.size > 0
      ? this.merge(table, inFiles([...live]))
      : this.sort(table, [...live]));
    const tablets = await this.store(table, built.tablets);
    let end = 0;
    const moves = states.map((state) => ({
      targets: tablets,
      starts: built.starts,
      places: live.has(state) ? built.places.subarray(end, (end += state.rows)) : new Int32Array(state.rows).fill(-1),
    }));
    return { tablets, moves };
  }

  async open(tablets: readonly StoredTablet[]): Promise<void> {
    const open = async (tablet: StoredTablet): Promise<void> => {
      tablet.segment = await this.segments.open(tablet.name, tablet.entry.segment, tablet.rowId(0));
      this.openRuns(tablet);
    };
    await allEnded(tablets.map((tablet) => this.requests.run(() => open(tablet))));
  }

  delete(key: string): Promise<void> {
    return this.objects.delete(key);
  }

  /** Only while nothing is being written. */
  async deleteAllBut(files: readonly { readonly key: string }[]): Promise<void> {
    const kept = new Set(files.map(({ key }) => key));
    for (const key of await this.objects.list(SEGMENT_PREFIX)) if (!kept.has(key)) await this.delete(key);
  }

  private async sort(table: Table, states: readonly TabletRows[]): Promise<BuiltTablets> {
    const sources: BuildSource[] = [];
    for (const { block, hidden } of states.flatMap((state) => partOf(state).blocks)) {
      sources.push({ batch: { length: block.rows, columns: await block.load(table.columns, 'past') }, hidden });
    }
    // New rows are the likeliest to be read, but a long load should not fill the cache on a guess.
    const keepColumns = this.cache.hasRoom(this.cache.limit / 4);
    return buildTablets(this.pool, { table, sources, keepColumns, dataKey: this.objects.dataKey });
  }

  private merge(table: Table, sources: readonly StoredRows[]): Promise<BuiltTablets> {
    const { cache, objects } = this;
    const decodedBytes = sources.reduce((sum, { tablet }) => sum + tablet.entry.segment.decodedBytes, 0);
    return mergeSegments(this.pool, {
      table,
      sources,
      pace: sources.length < URGENT_SOURCES ? this.pace : new Pace(),
      passBytes: Math.min(cache.limit / 4, MAX_PASS_BYTES),
      keepColumns: cache.hasRoom(decodedBytes),
      dataKey: objects.dataKey,
    });
  }

  private async store(table: Table, built: readonly BuiltTablet[]): Promise<StoredTablet[]> {
    const names = table.columns.map(({ name }) => name);
    const { first, term } = await this.namer(table.filenode, built.length);
    const tablets = built.map(({ segment, runs }, at) => {
      const runMetas = Object.fromEntries(runs.map(([index, { meta }]) => [index, meta]));
      return new StoredTablet(table.filenode, { id: first + at, term, segment: segment.meta, names, runs: runMetas });
    });
    try {
      await allEnded(tablets.map((tablet, at) => this.requests.run(() => this.write(tablet, built[at]))));
      return tablets;
    } catch (error) {
      for (const tablet of tablets) if (tablet.segment) tablet.evict();
      // What cannot be deleted now goes at the next start.
      await Promise.allSettled(tablets.flatMap((tablet) => tablet.objectKeys).map((key) => this.delete(key)));
      throw ioError(`write a segment of table "${table.name}"`, error);
    }
  }

  private async write(tablet: StoredTablet, { segment, runs }: BuiltTablet): Promise<void> {
    const open = async (): Promise<void> => {
      tablet.segment = await this.segments.write(tablet.name, segment, tablet.rowId(0));
    };
    await allEnded([open(), ...runs.map(([index, { data }]) => this.objects.put(tablet.runKey(index), data))]);
    this.openRuns(tablet);
    if (segment.blocks)
      for (const [index, { data }] of runs) if (this.cache.hasRoom(data.length)) tablet.runs.get(index)!.seed(data);
  }

  private openRuns(tablet: StoredTablet): void {
    for (const [index, meta] of Object.entries(tablet.entry.runs)) {
      tablet.runs.set(Number(index), new RunFile(this.objects, this.cache, tablet.runKey(Number(index)), meta));
    }
  }
}
