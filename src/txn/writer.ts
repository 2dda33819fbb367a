/** What one transaction has done to one table's rows. */
import type { Table } from '../catalog/objects.ts';
import { TableIndexes } from '../storage/index/table-indexes.ts';
import type { Searchable } from '../storage/zones/key-search.ts';
import { appendRows, MemoryTablet, noRows, type MemoryRows } from '../storage/zones/memory-rows.ts';
import { RowSet } from '../storage/zones/row-set.ts';
import { sparseChunk, type Chunk } from '../storage/zones/sparse-chunks.ts';
import type { StoredTablet } from '../storage/zones/stored-tablet.ts';
import {
  inFiles,
  inMemory,
  memoryBytes,
  replaceTablets,
  type TableChange,
  type TabletRows,
} from '../storage/zones/table-version.ts';
import type { TabletFiles } from '../storage/zones/tablet-files.ts';
import { firstOffset, type RowAddress, type Tablet } from '../storage/zones/tablet.ts';
import { takeBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';
import type { FileDisposal } from './file-disposal.ts';
import type { Limits } from './limits.ts';

const PARALLEL_SPILLS = 2;
/** When memory is short, a tablet is spilled at this share of the usual size. */
const EARLY_SPILL = 1 / 16;
/** Until they are merged, a query of one series pays for each column of each tablet, so fewer rows wait for more. */
const AMPLE_ROWS = 2 ** 20;

/** Immutable, so statements and savepoints keep the one that they began with. */
export interface Staged {
  /** Their own `deleted` is empty. */
  readonly tablets: readonly TabletRows[];
  /** These are both committed rows and staged ones. */
  readonly deleted: RowSet;
  /** Foreign keys ask for the same rows again and again, and these are locked FOR KEY SHARE already. */
  readonly keyShared: RowSet;
}

export const NOTHING_STAGED: Staged = { tablets: [], deleted: RowSet.EMPTY, keyShared: RowSet.EMPTY };

/** A rollback may undo a later change of columns, so a staged tablet keeps to those that it was written under. */
class StagedTablet extends MemoryTablet {
  constructor(
    id: number,
    readonly table: Table,
  ) {
    super(id, 0);
  }
}

/** All writers, and what they share. */
export class Writers {
  stagedBytes = 0;

  constructor(
    readonly files: TabletFiles,
    readonly garbage: FileDisposal,
    readonly limits: Limits,
  ) {}
}

export class Writer {
  /** It is set once a row has been deleted in favour of a new version with the same keys. */
  hasUpdated = false;
  private state = NOTHING_STAGED;
  private indexes = TableIndexes.EMPTY;
  private lastTablet = 0;
  private readonly spills = new Map<MemoryRows, Promise<void>>();
  private spillFailure: unknown;

  constructor(
    readonly filenode: number,
    private readonly all: Writers,
  ) {}

  /** It is up to date with every move of rows. */
  get staged(): Staged {
    const deleted = this.state.deleted.upToDate();
    if (deleted !== this.state.deleted) this.state = { ...this.state, deleted };
    return this.state;
  }

  get searchable(): Searchable {
    const { tablets } = this.state;
    this.indexes = this.indexes.over(tablets);
    return { tablets, indexes: this.indexes };
  }

  stateOf(tablet: Tablet): TabletRows | undefined {
    return this.state.tablets.findLast((state) => state.tablet === tablet);
  }

  /** Says whether any of the rows, which are up to date, are staged ones. */
  isOwn(rows: RowSet): boolean {
    return this.state.tablets.some(({ tablet }) => rows.latest.has(tablet));
  }

  /** The files that its commit would add. */
  get files(): StoredTablet[] {
    return inFiles(this.state.tablets).map(({ tablet }) => tablet);
  }

  /** Returns the address of the first row; the others follow it. */
  append(table: Table, batch: Batch): RowAddress & { readonly tablet: MemoryTablet } {
    const { tablets } = this.state;
    const last = tablets.at(-1);
    const open =
      last?.kind === 'memory' && (last.tablet as StagedTablet).table.columns === table.columns && !this.spills.has(last)
        ? last
        : noRows(new StagedTablet(--this.lastTablet, table));
    const grown = appendRows(open, [sparseChunk(table.columns, batch)]);
    this.set({ ...this.state, tablets: open === last ? tablets.with(-1, grown) : [...tablets, grown] });
    return { tablet: open.tablet, offset: open.rows };
  }

  delete(rows: RowSet): void {
    this.state = { ...this.state, deleted: this.state.deleted.union(rows) };
  }

  noteKeyShared(rows: RowSet): void {
    this.state = { ...this.state, keyShared: this.state.keyShared.union(rows) };
  }

  /** Starts writing the rows in memory to segments once there are enough, and waits while that is behind. */
  async boundMemory(): Promise<void> {
    if (memoryBytes(this.unspilled) < this.spillBytes) return;
    await this.awaitSpills(PARALLEL_SPILLS - 1);
    this.startSpills();
  }

  /** Resolves when its files are durable. The last rows of a bulk load go there too, so that readers find them sorted. */
  finishFiles(): Promise<void> {
    const isBulk = this.spills.size + this.files.length > 0;
    if (isBulk && memoryBytes(this.unspilled) >= this.all.limits.spill * EARLY_SPILL) this.startSpills();
    return this.awaitSpills(0);
  }

  /** Waits until at most so many spills are running. The rows of one that failed are still in memory. */
  private async awaitSpills(most: number): Promise<void> {
    while (this.spills.size > most) await Promise.race(this.spills.values());
    const failure = this.spillFailure;
    this.spillFailure = undefined;
    if (failure) throw failure;
  }

  /** Goes back to an earlier state. */
  restore(earlier: Staged): void {
    const [kept, present] = [new Set(earlier.tablets), new Set(this.state.tablets)];
    this.all.garbage.abandon(inFiles(this.state.tablets).flatMap((state) => (kept.has(state) ? [] : [state.tablet])));
    for (const state of inMemory(earlier.tablets)) if (!present.has(state)) state.tablet.rewind();
    this.spillFailure = undefined;
    this.set(earlier);
  }

  /** `logTablet` names the log zone's tablet that takes the rows in memory. Undefined when nothing has changed. */
  change(logTablet: () => number): TableChange | undefined {
    const { tablets, deleted } = this.staged;
    const chunks = inMemory(tablets).flatMap((state) => survivingChunks(state, deleted));
    const deletes = [...deleted.latest].flatMap(([{ id }, offsets]) => (id > 0 ? [[id, offsets] as const] : []));
    const added = this.files;
    if (chunks.length + deletes.length + added.length === 0) return undefined;
    const appended = chunks.length > 0 ? { tablet: logTablet(), chunks } : undefined;
    return { filenode: this.filenode, added, appended, deleted: deletes };
  }

  /** Its files are now a manifest's, or the garbage's. */
  leave(): void {
    this.set(NOTHING_STAGED);
  }

  private get unspilled(): MemoryRows[] {
    return inMemory(this.state.tablets).filter((state) => !this.spills.has(state));
  }

  private get spillBytes(): number {
    const { limits, stagedBytes } = this.all;
    if (stagedBytes > limits.staged) return limits.spill * EARLY_SPILL;
    return this.unspilled.reduce((sum, { rows }) => sum + rows, 0) < AMPLE_ROWS ? limits.wideSpill : limits.spill;
  }

  private startSpills(): void {
    for (const state of this.unspilled) {
      const spill = this.spill(state).finally(() => this.spills.delete(state));
      this.spills.set(state, spill);
    }
  }

  private set(state: Staged): void {
    this.all.stagedBytes += memoryBytes(state.tablets) - memoryBytes(this.state.tablets);
    this.state = state;
  }

  /** Deleted rows go too: a rollback may bring them back, so until then their keys stay taken. */
  private async spill(state: MemoryRows): Promise<void> {
    const { files, garbage } = this.all;
    try {
      const { tablets, moves } = await files.rewrite((state.tablet as StagedTablet).table, [state], 'pre-shared');
      if (!this.state.tablets.includes(state)) return garbage.abandon(tablets);
      state.tablet.moved = moves[0];
      this.set({ ...this.state, tablets: replaceTablets(this.state.tablets, [state.tablet.id], tablets) });
    } catch (error) {
      if (this.state.tablets.includes(state)) this.spillFailure = error;
    }
  }
}

function survivingChunks({ tablet, blocks }: MemoryRows, deleted: RowSet): Chunk[] {
  return blocks.flatMap((block): Chunk[] => {
    const hidden = deleted.within(tablet).flags(firstOffset(block), firstOffset(block) + block.rows);
    if (!hidden) return [block];
    const kept = Int32Array.from(hidden.keys()).filter((row) => !hidden[row]);
    return kept.length > 0 ? [{ columns: block.columns, batch: takeBatch(block.batch, kept) }] : [];
  });
}
