/** Merges segments into the shared zone, one merge at a time. */
import { Semaphore } from '../runtime/semaphore.ts';
import { DATA_CORRUPTED } from '../storage/checksum.ts';
import { backlogOf, chooseCompaction, isPreShared, planVacuum } from '../storage/zones/compaction-policy.ts';
import type { StoredRows, StoredTablet } from '../storage/zones/stored-tablet.ts';
import { SqlError } from '../types/errors.ts';
import type { Limits } from '../txn/limits.ts';
import type { DueTables } from './due-tables.ts';
import { moveRows, type Mover } from './move-rows.ts';

const IDLE_AFTER_MS = 10_000;
const LOOK_AGAIN_MS = 1000;
const FAN_IN = 8;
/** A bulk load needs the cores more than its table needs few files. */
const FAN_IN_WHILE_LOADING = 32;
/** With this backlog the load waits after all. */
const STALL_BACKLOG = 48;
const LOAD_LASTS_MS = 3000;
const RETRY_AFTER_MS = 30_000;

/** The source whose file the error names as damaged. It may come from another node, so it has only its message. */
function damagedAmong(sources: readonly StoredRows[], error: unknown): StoredTablet | undefined {
  if (!(error instanceof SqlError && error.code === DATA_CORRUPTED)) return undefined;
  return sources.find(({ tablet }) => tablet.objectKeys.some((key) => error.message.includes(key)))?.tablet;
}

export class Compactor {
  private readonly turn = new Semaphore(1);
  /** The merge that is running in the background. */
  private running: { readonly filenode: number; readonly ended: Promise<unknown> } | undefined;
  /** When each segment with a damaged file is tried again. The rest of its table merges without it meanwhile. */
  private readonly damagedUntil = new WeakMap<StoredTablet, number>();

  constructor(
    private readonly mover: Mover,
    private readonly limits: Limits,
  ) {}

  /** Makes one merge in each table that is due for one, and says whether there was any. */
  async compactDue(tables: DueTables, lastLoad: number, stopped: () => boolean): Promise<boolean> {
    let merged = false;
    for (const filenode of tables.take()) {
      if (stopped()) break;
      try {
        if (await this.turn.run(() => this.compactOnce(filenode, lastLoad))) merged = true;
      } catch (error) {
        if (damagedAmong(this.segmentsOf(filenode), error)) tables.changed(filenode);
        else tables.rest(filenode, RETRY_AFTER_MS);
        throw error;
      }
      // Time alone can make a merge due: a window becomes idle, or a damaged segment is tried again.
      const isUnsettled = (state: StoredRows): boolean => isPreShared(state) || this.damagedUntil.has(state.tablet);
      if (this.segmentsOf(filenode).some(isUnsettled))
        tables.later(filenode, this.isFed(filenode) ? IDLE_AFTER_MS : LOOK_AGAIN_MS);
    }
    return merged;
  }

  /** It is for whatever is about to add segments. A merge that fails holds nothing back. */
  async admit(): Promise<void> {
    const { running } = this;
    if (running && backlogOf(this.soundSegmentsOf(running.filenode)) >= STALL_BACKLOG)
      await running.ended.catch(() => {});
  }

  /** Merged files are smaller than their sources, so they may merge again. Those flushed meanwhile are left out. */
  vacuum(filenode: number): Promise<void> {
    return this.turn.run(async () => {
      const start = performance.now();
      for (let again = true; again;) {
        const table = this.mover.history.definition(filenode);
        const segments = this.segmentsOf(filenode).filter(
          (state) => !isPreShared(state) || state.tablet.createdAt <= start,
        );
        const merges = table ? planVacuum(segments, table, this.limits.merge) : [];
        for (const sources of merges) await this.merge(filenode, sources);
        again = merges.some((sources) => sources.length > 1 || isPreShared(sources[0]));
      }
    });
  }

  private async compactOnce(filenode: number, lastLoad: number): Promise<boolean> {
    const table = this.mover.history.definition(filenode);
    if (!table) return false;
    const now = performance.now();
    const loading = now - lastLoad < LOAD_LASTS_MS;
    const sources = chooseCompaction(this.soundSegmentsOf(filenode), {
      table,
      isFed: this.isFed(filenode),
      limits: this.limits.merge,
      fanIn: loading ? FAN_IN_WHILE_LOADING : FAN_IN,
      idleSince: now - IDLE_AFTER_MS,
    });
    if (!sources) return false;
    this.running = { filenode, ended: this.merge(filenode, sources) };
    try {
      await this.running.ended;
      return true;
    } catch (error) {
      const damaged = damagedAmong(sources, error);
      if (damaged) this.damagedUntil.set(damaged, performance.now() + RETRY_AFTER_MS);
      throw error;
    } finally {
      this.running = undefined;
    }
  }

  private isFed(filenode: number): boolean {
    return this.mover.history.unflushed.has(filenode);
  }

  private segmentsOf(filenode: number): readonly StoredRows[] {
    return this.mover.history.version(filenode).stored;
  }

  private soundSegmentsOf(filenode: number): StoredRows[] {
    const now = performance.now();
    return this.segmentsOf(filenode).filter(({ tablet }) => now >= (this.damagedUntil.get(tablet) ?? 0));
  }

  private merge(filenode: number, sources: readonly StoredRows[]): Promise<void> {
    const tablets = sources.map(({ tablet }) => tablet);
    return moveRows(this.mover, filenode, tablets, 'shared');
  }
}
