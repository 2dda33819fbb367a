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

const PARALLEL_WRITES = 16;
const PARALLEL_READS = 32;
/** A merge of so many segments is behind already, and gives way to nothing. */
const URGENT_SOURCES = 32;
const MAX_PASS_BYTES = 128 * 2 ** 20;

export interface Rewritten {
  /** They are durable and open, but in no manifest yet. */
  readonly tablets: readonly StoredTablet[];
  /** There is one for each source. */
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
  private readonly writes = new Semaphore(PARALLEL_WRITES);
  private readonly reads = new Semaphore(PARALLEL_READS);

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
   * go to the pre-shared zone, and segments to one in the shared zone.
   */
  async rewrite(table: Table, states: readonly TabletRows[], zone: SegmentMeta['zone']): Promise<Rewritten> {
    const live = new Set(states.filter(({ rows, deleted }) => deleted.count < rows));
    await this.open(inFiles([...live]).map(({ tablet }) => tablet));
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

  /** Readies tablets that a record or a checkpoint names. It reads nothing, so each is opened when it is first needed. */
  attach(tablets: readonly StoredTablet[]): void {
    for (const tablet of tablets) {
      if (tablet.store) continue;
      this.segments.checkFormat(tablet.name, tablet.entry.segment);
      tablet.store = this.segments;
      this.openRuns(tablet);
    }
  }

  async open(tablets: readonly StoredTablet[]): Promise<void> {
    const closed = tablets.filter(({ isOpen }) => !isOpen);
    this.attach(closed);
    await allEnded(closed.map((tablet) => this.reads.run(() => tablet.open()))).catch((error: unknown) => {
      throw ioError('read a synopsis', error);
    });
  }

  delete(key: string): Promise<void> {
    return this.objects.delete(key);
  }

  /** It may be called only while nothing is being written. */
  async deleteAllBut(isKept: (key: string) => boolean): Promise<void> {
    const others = (await this.objects.list(SEGMENT_PREFIX)).filter((key) => !isKept(key));
    // A file that cannot be deleted must not keep all others from being written. The next start tries it again.
    await Promise.allSettled(others.map((key) => this.writes.run(() => this.delete(key))));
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
      pace: this.pace,
      isUrgent: sources.length >= URGENT_SOURCES,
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
      await allEnded(tablets.map((tablet, at) => this.writes.run(() => this.write(tablet, built[at]))));
      return tablets;
    } catch (error) {
      for (const tablet of tablets) tablet.evict();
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
    this.attach([tablet]);
    if (segment.blocks)
      for (const [index, { data }] of runs) if (this.cache.hasRoom(data.length)) tablet.runs.get(index)!.seed(data);
  }

  private openRuns(tablet: StoredTablet): void {
    for (const [index, meta] of Object.entries(tablet.entry.runs)) {
      tablet.runs.set(Number(index), new RunFile(this.objects, this.cache, tablet.runKey(Number(index)), meta));
    }
  }
}
