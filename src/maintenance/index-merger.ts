/** Merges the runs of indexes across segments, one merge at a time. Flushes and compactions go on meanwhile. */
import type { Index, Table } from '../catalog/objects.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import { chooseMerge } from '../storage/index/merge-policy.ts';
import type { MergedFiles } from '../storage/index/merged-files.ts';
import type { SortedRun } from '../storage/index/sorted-run.ts';
import { isSplitByTime, storedIndexes } from '../storage/zones/stored-indexes.ts';
import type { Committer } from '../txn/committer.ts';
import type { History } from '../txn/history.ts';
import type { Limits } from '../txn/limits.ts';
import type { DueTables } from './due-tables.ts';

const FAN_IN = 4;
const FAN_IN_FOR_VACUUM = 2;
/** A younger segment is likely to be compacted soon, which would waste the merge. */
const SETTLED_AFTER_MS = 15_000;
const RETRY_AFTER_MS = 30_000;

interface Rules {
  readonly fanIn: number;
  /** The runs of segments written after this `performance.now()` are left alone. */
  readonly writtenBy: number;
  readonly stopped: () => boolean;
}

export class IndexMerger {
  private readonly turn = new Semaphore(1);

  constructor(
    private readonly history: History,
    private readonly committer: Committer,
    private readonly files: MergedFiles,
    private readonly limits: Limits,
  ) {}

  /** Makes the merges that are due. */
  async mergeDue(tables: DueTables, stopped: () => boolean): Promise<void> {
    for (const filenode of tables.take()) {
      const table = this.history.definition(filenode);
      if (!table || storedIndexes(table).length === 0) continue;
      const writtenBy = performance.now() - SETTLED_AFTER_MS;
      await this.mergeTable(filenode, { fanIn: FAN_IN, writtenBy, stopped }).catch((error: unknown) => {
        tables.rest(filenode, RETRY_AFTER_MS);
        throw error;
      });
      const isYoung = this.history.version(filenode).stored.some(({ tablet }) => tablet.createdAt > writtenBy);
      if (isYoung) tables.later(filenode, SETTLED_AFTER_MS);
    }
  }

  vacuum(filenode: number): Promise<void> {
    return this.mergeTable(filenode, { fanIn: FAN_IN_FOR_VACUUM, writtenBy: Infinity, stopped: () => false });
  }

  private async mergeTable(filenode: number, rules: Rules): Promise<void> {
    const table = this.history.definition(filenode);
    if (!table) return;
    const writtenBy = Math.min(rules.writtenBy, performance.now());
    for (const index of storedIndexes(table).filter((stored) => !isSplitByTime(table, stored))) {
      while (!rules.stopped() && (await this.turn.run(() => this.mergeOnce(table, index, { ...rules, writtenBy }))));
    }
  }

  /** Says whether there was anything to merge. */
  private async mergeOnce(table: Table, index: Index, { fanIn, writtenBy, stopped }: Rules): Promise<boolean> {
    const { history } = this;
    const { filenode } = table;
    const { tablets, indexes } = history.version(filenode);
    const isSettled = (run: SortedRun): boolean =>
      run.tablets.length > 1 || tablets[run.tablets[0]].tablet.createdAt <= writtenBy;
    const liveRows = (run: SortedRun): number =>
      run.tablets.reduce((sum, at) => sum + (at < 0 ? 0 : tablets[at].rows), 0);
    const sources = chooseMerge(indexes.treeOf(table, index).runs.filter(isSettled), liveRows, fanIn);
    if (!sources) return false;
    const isNeedless = (): boolean => stopped() || !history.definition(filenode);
    const snapshot = history.pin();
    const merged = await this.files
      .write({ table, index, sources, tablets, stepBytes: this.limits.tablet, stopped: isNeedless })
      .finally(() => history.unpin(snapshot));
    if (!merged) return false;
    const isNeeded = (): boolean => merged.entry.tablets.some((id) => history.version(filenode).find(id));
    await this.committer.propose({
      alone: true,
      files: [merged],
      prepare: () => (isNeeded() ? { tables: [{ filenode, merged }] } : undefined),
    });
    return true;
  }
}
