/** The runs of a table's indexes. Versions of the table share one of these while they have the same files. */
import type { Index, Table } from '../../catalog/objects.ts';
import { isSplitByTime } from '../zones/stored-indexes.ts';
import type { StoredFiles, StoredTablet } from '../zones/stored-tablet.ts';
import type { TabletRows } from '../zones/table-version.ts';
import { IndexTree } from './index-tree.ts';
import type { MergedRun } from './merged-run.ts';
import { SortedRun } from './sorted-run.ts';

const NONE: ReadonlySet<number> = new Set();
const NO_RUNS = new IndexTree([], []);

export class TableIndexes {
  static readonly EMPTY = new TableIndexes([], []);

  /** It is keyed by index OID, as is the next. */
  private readonly trees = new Map<number, IndexTree>();
  private mergedTablets: Map<number, Set<number>> | undefined;

  /** A version that shares it has these tablets in these positions, and any further ones are in memory. */
  constructor(
    readonly tablets: readonly TabletRows[],
    readonly merged: readonly MergedRun[],
  ) {}

  /** For the same merged runs and these tablets. The same object if it describes them too. */
  over(tablets: readonly TabletRows[]): TableIndexes {
    const own = this.tablets;
    const isKnown = ({ kind, tablet }: TabletRows, at: number): boolean =>
      at < own.length ? own[at].tablet === tablet : kind === 'memory';
    return tablets.length >= own.length && tablets.every(isKnown) ? this : new TableIndexes(tablets, this.merged);
  }

  /** A merged run goes with the last of its tablets, or when `added` takes those over. */
  after(tablets: readonly TabletRows[], added: MergedRun | undefined): TableIndexes {
    if (this.merged.length === 0 && !added) return new TableIndexes(tablets, []);
    const present = new Set(tablets.map(({ tablet }) => tablet.id));
    const taken = new Set(added?.entry.tablets);
    const kept = this.merged.filter(({ entry }) =>
      entry.tablets.some((id) => present.has(id) && !(entry.index === added?.entry.index && taken.has(id))),
    );
    return new TableIndexes(tablets, added ? [...kept, added] : kept);
  }

  /** The OIDs of the indexes whose runs beside the tablet are still in use. */
  ownRunsOf({ id, entry }: StoredTablet): number[] {
    return Object.keys(entry.runs).flatMap((index) => (this.mergedIn(Number(index)).has(id) ? [] : [Number(index)]));
  }

  /** The runs that these have and `later` has not, but for those of tablets that have gone. */
  replacedIn(later: TableIndexes): StoredFiles[] {
    const added = later.merged.find((run) => !this.merged.includes(run))?.entry;
    const dropped: StoredFiles[] = this.merged.filter((run) => !later.merged.includes(run));
    if (!added) return dropped;
    const [before, now] = [this.mergedIn(added.index), later.mergedIn(added.index)];
    return dropped.concat(
      later.tablets.flatMap(({ kind, tablet }) =>
        kind === 'stored' && now.has(tablet.id) && !before.has(tablet.id) ? [tablet.runFiles(added.index)] : [],
      ),
    );
  }

  treeOf(table: Table, index: Index): IndexTree {
    if (this.tablets.length === 0) return NO_RUNS;
    let tree = this.trees.get(index.oid);
    if (!tree) this.trees.set(index.oid, (tree = this.buildTree(index.oid, isSplitByTime(table, index))));
    return tree;
  }

  /** The positions of the tablets that none of the tree's runs covers, in a version that has so many. */
  unindexedIn({ unindexed }: IndexTree, tablets: number): number[] {
    const positions = unindexed.slice();
    for (let position = this.tablets.length; position < tablets; position++) positions.push(position);
    return positions;
  }

  private mergedIn(index: number): ReadonlySet<number> {
    if (!this.mergedTablets) {
      this.mergedTablets = new Map(this.merged.map(({ entry }) => [entry.index, new Set()]));
      for (const { entry } of this.merged) for (const id of entry.tablets) this.mergedTablets.get(entry.index)!.add(id);
    }
    return this.mergedTablets.get(index) ?? NONE;
  }

  private buildTree(index: number, byTime: boolean): IndexTree {
    const positions = new Map(this.tablets.map(({ tablet }, at) => [tablet.id, at]));
    const runs = this.merged.flatMap(({ entry, files }) => {
      const tablets = entry.tablets.map((id) => positions.get(id) ?? -1);
      return entry.index === index && files.length > 0 ? [new SortedRun(files, tablets, entry.rows)] : [];
    });
    const unindexed: number[] = [];
    for (const [at, { kind, tablet, rows }] of this.tablets.entries()) {
      if (this.mergedIn(index).has(tablet.id)) continue;
      const file = kind === 'stored' ? tablet.runs.get(index) : undefined;
      if (!file) unindexed.push(at);
      else if (file.meta.entries > 0) runs.push(new SortedRun([file], [at], rows));
    }
    const tabletOf = (run: SortedRun): StoredTablet => this.tablets[run.tablets[0]].tablet as StoredTablet;
    return new IndexTree(runs, unindexed, byTime ? (run) => tabletOf(run).entry.segment.time : undefined);
  }
}
