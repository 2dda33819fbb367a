/**
 * A table's rows at one commit number: its manifest and its log zone together, so a scan sees each row once.
 * Versions are immutable and share what they do not change.
 */
import type { Block, Part, TableSnapshot, VisibleBlock } from '../block.ts';
import type { MergedRun } from '../index/merged-run.ts';
import { TableIndexes } from '../index/table-indexes.ts';
import type { Bitmap } from './bitmap.ts';
import { appendRows, MemoryTablet, noRows, type Chunk, type MemoryRows } from './memory-rows.ts';
import type { RowSet } from './row-set.ts';
import { storedRows, type StoredRows, type StoredTablet } from './stored-tablet.ts';
import { firstOffset, type RowAddress, type Tablet } from './tablet.ts';

export type TabletRows = MemoryRows | StoredRows;

/** What one commit does to one table, in this order. */
export interface TableChange {
  readonly filenode: number;
  /** Ids of tablets whose rows have moved to `added`. */
  readonly removed?: readonly number[];
  readonly added?: readonly StoredTablet[];
  /** The log zone's tablet is named, so that recovery gives each row the TSN that later deletes use. */
  readonly appended?: { readonly tablet: number; readonly chunks: readonly Chunk[] };
  readonly deleted?: readonly (readonly [tablet: number, offsets: Bitmap])[];
  /** Takes the place of its index's runs for the same tablets. */
  readonly merged?: MergedRun;
}

export function blocksOf(state: TabletRows): readonly Block[] {
  return state.kind === 'memory' ? state.blocks : state.tablet.segment.blocks;
}

const lastSeen = new WeakMap<Block, { readonly deleted: Bitmap; readonly visible: VisibleBlock }>();
const committedParts = new WeakMap<TabletRows, Part>();

function visibleBlock(block: Block, deleted: Bitmap): VisibleBlock {
  if (deleted.count === 0) return { block, hidden: null };
  const start = firstOffset(block);
  const last = lastSeen.get(block);
  if (last?.deleted.sharesRange(deleted, start, start + block.rows)) return last.visible;
  const visible = { block, hidden: deleted.flags(start, start + block.rows) };
  lastSeen.set(block, { deleted, visible });
  return visible;
}

function partHiding(state: TabletRows, deleted: Bitmap): Part {
  return {
    zone: state.kind === 'memory' ? 'log' : state.tablet.entry.segment.zone,
    blocks: blocksOf(state).map((block) => visibleBlock(block, deleted)),
  };
}

export function partOf(state: TabletRows): Part {
  if (!committedParts.has(state)) committedParts.set(state, partHiding(state, state.deleted));
  return committedParts.get(state)!;
}

/** `pending` is up to date. */
export function snapshotOf(tablets: readonly TabletRows[], indexes: TableIndexes, pending?: RowSet): TableSnapshot {
  return {
    indexes,
    parts: tablets.map((state) => {
      const hidden = pending?.within(state.tablet);
      return hidden?.count ? partHiding(state, state.deleted.union(hidden)) : partOf(state);
    }),
    rows: tablets.reduce((sum, { rows }) => sum + rows, 0),
  };
}

export function inMemory(tablets: readonly TabletRows[]): MemoryRows[] {
  return tablets.filter((state) => state.kind === 'memory');
}

export function inFiles(tablets: readonly TabletRows[]): StoredRows[] {
  return tablets.filter((state) => state.kind === 'stored');
}

export function memoryBytes(tablets: readonly TabletRows[]): number {
  return tablets.reduce((sum, state) => sum + (state.kind === 'memory' ? state.bytes : 0), 0);
}

/** The new tablets take the place of the first old one, which keeps a table roughly in order of arrival. */
export function replaceTablets(
  tablets: readonly TabletRows[],
  removed: readonly number[],
  added: readonly StoredTablet[],
): TabletRows[] {
  const gone = new Set(removed);
  const kept = tablets.filter(({ tablet }) => !gone.has(tablet.id));
  const at = gone.size > 0 ? tablets.findIndex(({ tablet }) => gone.has(tablet.id)) : kept.length;
  return kept.slice(0, at).concat(added.map(storedRows), kept.slice(at));
}

export class TableVersion {
  static readonly EMPTY = new TableVersion([], TableIndexes.EMPTY);

  private cachedSnapshot: TableSnapshot | undefined;
  private cachedById: Map<number, TabletRows> | undefined;

  constructor(
    readonly tablets: readonly TabletRows[],
    readonly indexes: TableIndexes,
  ) {}

  get snapshot(): TableSnapshot {
    return (this.cachedSnapshot ??= snapshotOf(this.tablets, this.indexes));
  }

  byId(): ReadonlyMap<number, TabletRows> {
    return (this.cachedById ??= new Map(this.tablets.map((state) => [state.tablet.id, state])));
  }

  stateOf(tablet: Tablet): TabletRows | undefined {
    return this.tablets.findLast((state) => state.tablet === tablet);
  }

  /** Returns a test of whether a row is in this version and not deleted. */
  liveness(): (row: RowAddress) => boolean {
    const states = new Map<Tablet, TabletRows>(this.tablets.map((state) => [state.tablet, state]));
    return ({ tablet, offset }) => {
      const state = states.get(tablet);
      return state !== undefined && offset < state.rows && !state.deleted.has(offset);
    };
  }

  apply({ removed = [], added = [], appended, deleted, merged }: TableChange, commit: number): TableVersion {
    const tablets =
      removed.length + added.length > 0 ? replaceTablets(this.tablets, removed, added) : this.tablets.slice();
    if (appended) {
      let at = tablets.findLastIndex(({ tablet }) => tablet.id === appended.tablet);
      if (at < 0) at = tablets.push(noRows(new MemoryTablet(appended.tablet, commit))) - 1;
      tablets[at] = appendRows(tablets[at] as MemoryRows, appended.chunks);
    }
    if (deleted?.length) {
      const byTablet = new Map(deleted);
      tablets.forEach((state, at) => {
        const offsets = byTablet.get(state.tablet.id);
        if (offsets) tablets[at] = { ...state, deleted: state.deleted.union(offsets) };
      });
    }
    const sameFiles = removed.length + added.length === 0 && !merged;
    return new TableVersion(tablets, sameFiles ? this.indexes : this.indexes.after(tablets, merged));
  }
}
