/** Writes and opens the files of merged runs. */
import type { Index, Table } from '../../catalog/objects.ts';
import type { Pool } from '../../runtime/pool.ts';
import type { ColumnCache } from '../column-cache.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import type { Pace } from '../zones/merge/pace.ts';
import type { TabletRows } from '../zones/table-version.ts';
import type { TabletNamer } from '../zones/tablet-files.ts';
import { mergeRuns } from './merge-runs.ts';
import { mergedFileKey, MergedRun } from './merged-run.ts';
import { RunFile } from './run-file.ts';
import type { RunMeta } from './run-format.ts';
import type { SortedRun } from './sorted-run.ts';

interface MergeOrder {
  readonly table: Table;
  readonly index: Index;
  readonly sources: readonly SortedRun[];
  /** Of the version that the sources belong to. */
  readonly tablets: readonly TabletRows[];
  readonly stepBytes: number;
  /** Asked between steps. */
  readonly stopped: () => boolean;
}

export class MergedFiles {
  constructor(
    private readonly objects: ObjectStore,
    private readonly pool: Pool,
    private readonly cache: ColumnCache,
    private readonly namer: TabletNamer,
    private readonly pace: Pace,
  ) {}

  open(runs: readonly MergedRun[]): void {
    for (const run of runs)
      run.files = run.objectKeys.map((key, at) => new RunFile(this.objects, this.cache, key, run.entry.files[at]));
  }

  /** The run is durable and open, but in no manifest yet. Gives undefined if the merge was stopped. */
  async write({ table, index, sources, tablets, stepBytes, stopped }: MergeOrder): Promise<MergedRun | undefined> {
    const live: TabletRows[] = [];
    const inputs = sources.map(({ files, tablets: positions }) => ({
      files,
      renumbering: positions.map((position) => (position < 0 ? -1 : live.push(tablets[position]) - 1)),
    }));
    const { first: id, term } = await this.namer(table.filenode, 1);
    const files: RunMeta[] = [];
    const rows = live.reduce((sum, state) => sum + state.rows, 0);
    const entry = { id, term, index: index.oid, tablets: live.map(({ tablet }) => tablet.id), rows, files };
    const run = new MergedRun(table.filenode, entry);
    try {
      for await (const file of mergeRuns(inputs, this.pool, this.pace, stepBytes)) {
        if (stopped()) return await this.discard(run);
        if (file) await this.objects.put(mergedFileKey(table.filenode, entry, files.push(file.meta) - 1), file.data);
      }
    } catch (error) {
      await this.discard(run);
      throw ioError(`merge the runs of index "${index.name}"`, error);
    }
    this.open([run]);
    return run;
  }

  /** What cannot be deleted now goes at the next start. */
  private async discard({ objectKeys }: MergedRun): Promise<undefined> {
    await Promise.allSettled(objectKeys.map((key) => this.objects.delete(key)));
  }
}
