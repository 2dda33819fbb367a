/**
 * A table's rows at one commit number: its segments and its log zone together, so a scan sees each row once.
 * Versions are immutable and share what they do not change, so a commit that appends rows never touches the segments.
 */
import type { Block, Part, TableSnapshot, VisibleBlock } from '../block.ts';
import type { MergedRun } from '../index/merged-run.ts';
import { TableIndexes } from '../index/table-indexes.ts';
import type { Bitmap } from './bitmap.ts';
import { appendRows, MemoryTablet, noRows, type MemoryRows } from './memory-rows.ts';
import type { RowSet } from './row-set.ts';
import { storedRows, type StoredRows, type StoredTablet } from './stored-tablet.ts';
import { firstOffset, type RowAddress, type SeenRows, type Tablet } from './tablet.ts';
import type { Chunk } from './sparse-chunks.ts';
import { TimeTree } from './time-tree.ts';

/** So few are tested one by one sooner than they are searched. */
const FEW_SEGMENTS = 32;

export type TabletRows = MemoryRows | StoredRows;

/** What one commit does to one table, in this order. */
export interface TableChange {
  readonly filenode: number;
  /** These are the ids of tablets whose rows have moved to `added`. */
  readonly removed?: readonly number[];
  readonly added?: readonly StoredTablet[];
  /** The log zone's tablet is named, so that recovery gives each row the TSN that later deletes use. */
  readonly appended?: { readonly tablet: number; readonly chunks: readonly Chunk[] };
  readonly deleted?: readonly (readonly [tablet: number, offsets: Bitmap])[];
  /** It takes the place of its index's runs for the same tablets. */
  readonly merged?: MergedRun;
}

export function blocksOf(state: TabletRows): readonly Block[] {
  return state.kind === 'memory' ? state.blocks : state.tablet.segment.blocks;
}

/** A block whose deletes are the same as when it was last seen keeps its flags. */
function visibleBlock(block: Block, at: number, deleted: Bitmap, last: SeenRows | undefined): VisibleBlock {
  const [start, before] = [firstOffset(block), last?.part.blocks[at]];
  if (before?.block === block && last!.deleted.sharesRange(deleted, start, start + block.rows)) return before;
  return { block, hidden: deleted.count === 0 ? null : deleted.flags(start, start + block.rows) };
}

function partHiding(state: TabletRows, deleted: Bitmap): Part {
  const blocks = blocksOf(state).map((block, at) => visibleBlock(block, at, deleted, state.tablet.lastSeen));
  if (state.kind === 'memory') return { zone: 'log', blocks };
  const { tablet } = state;
  const { zone, time } = tablet.entry.segment;
  const times = time && { low: BigInt(time.min), high: BigInt(time.max) };
  return { zone, blocks, times, tag: `${tablet.filenode}-${tablet.id}-${deleted.count}` };
}

export function partOf(state: TabletRows): Part {
  const { tablet, deleted } = state;
  const blocks = blocksOf(state);
  if (tablet.lastSeen?.blocks !== blocks || tablet.lastSeen.deleted !== deleted)
    tablet.lastSeen = { blocks, deleted, part: partHiding(state, deleted) };
  return tablet.lastSeen.part;
}

function totalRows(tablets: readonly TabletRows[]): number {
  return tablets.reduce((sum, { rows }) => sum + rows, 0);
}

/** `pending` is up to date. */
export function snapshotOf(tablets: readonly TabletRows[], indexes: TableIndexes, pending: RowSet): TableSnapshot {
  return {
    indexes,
    parts: tablets.map((state) => {
      const hidden = pending.within(state.tablet);
      return hidden.count > 0 ? partHiding(state, state.deleted.union(hidden)) : partOf(state);
    }),
    rows: totalRows(tablets),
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
export function replaceTablets<Rows extends TabletRows>(
  tablets: readonly Rows[],
  removed: readonly number[],
  added: readonly StoredTablet[],
): (Rows | StoredRows)[] {
  const gone = new Set(removed);
  const kept: (Rows | StoredRows)[] = tablets.filter(({ tablet }) => !gone.has(tablet.id));
  const at = kept.length < tablets.length ? tablets.findIndex(({ tablet }) => gone.has(tablet.id)) : kept.length;
  return kept.slice(0, at).concat(added.map(storedRows), kept.slice(at));
}

/** A table's segments, with what is worked out from them. Versions share one until a segment comes, goes or loses rows. */
class Manifest {
  private cachedParts: Part[] | undefined;
  private allOpen = false;

  constructor(
    readonly states: readonly StoredRows[],
    readonly rows = totalRows(states),
    private positions?: ReadonlyMap<number, number>,
    private tree?: TimeTree,
  ) {}

  get isOpen(): boolean {
    return (this.allOpen ||= this.states.every(({ tablet }) => tablet.isOpen));
  }

  get parts(): Part[] {
    return this.isOpen ? (this.cachedParts ??= this.states.map(partOf)) : this.states.map(partOf);
  }

  get times(): TimeTree {
    return (this.tree ??= new TimeTree(this.states));
  }

  partAt(position: number): Part {
    return this.cachedParts?.[position] ?? partOf(this.states[position]);
  }

  /** Gives -1 for an id that it does not have. */
  positionOf(id: number): number {
    this.positions ??= new Map(this.states.map(({ tablet }, at) => [tablet.id, at]));
    return this.positions.get(id) ?? -1;
  }

  deleting(deleted: NonNullable<TableChange['deleted']>): Manifest {
    const own = deleted.filter(([id]) => this.positionOf(id) >= 0);
    if (own.length === 0) return this;
    const next = new Manifest(this.states.slice(), this.rows, this.positions, this.tree);
    Object.assign(next, { allOpen: this.allOpen, cachedParts: this.cachedParts?.slice() });
    for (const [id, offsets] of own) {
      const at = this.positionOf(id);
      const state = { ...next.states[at], deleted: next.states[at].deleted.union(offsets) };
      (next.states as StoredRows[])[at] = state;
      if (next.cachedParts) next.cachedParts[at] = partOf(state);
    }
    return next;
  }
}

/** It lists all of the parts only if it is asked for them, so a query of a few days never touches the others. */
class CommittedSnapshot implements TableSnapshot {
  readonly rows: number;
  readonly isUnopened: boolean;
  private readonly fresh: readonly Part[];
  private all: readonly Part[] | undefined;

  constructor(
    private readonly manifest: Manifest,
    memory: readonly MemoryRows[],
    readonly indexes: TableIndexes,
  ) {
    this.rows = manifest.rows + totalRows(memory);
    this.isUnopened = !manifest.isOpen;
    this.fresh = memory.map(partOf);
    // Opening a segment gives it new blocks, and a statement must see the same ones throughout.
    if (this.isUnopened) this.all = this.parts;
  }

  get parts(): readonly Part[] {
    return (this.all ??= this.manifest.parts.concat(this.fresh));
  }

  partsNear(low: bigint, high: bigint): readonly Part[] {
    const { manifest } = this;
    if (manifest.states.length <= FEW_SEGMENTS) return this.parts;
    const found = manifest.times.search(Number(low), Number(high));
    return found.map((at) => this.all?.[at] ?? manifest.partAt(at)).concat(this.fresh);
  }
}

export class TableVersion {
  static readonly EMPTY = TableVersion.of([], []);

  private cachedSnapshot: TableSnapshot | undefined;
  private cachedTablets: readonly TabletRows[] | undefined;

  private constructor(
    private readonly manifest: Manifest,
    readonly memory: readonly MemoryRows[],
    readonly indexes: TableIndexes,
  ) {}

  static of(tablets: readonly TabletRows[], merged: readonly MergedRun[]): TableVersion {
    const stored = inFiles(tablets);
    return new TableVersion(new Manifest(stored), inMemory(tablets), new TableIndexes(stored, merged));
  }

  get stored(): readonly StoredRows[] {
    return this.manifest.states;
  }

  /** The segments come first, and then the log zone. */
  get tablets(): readonly TabletRows[] {
    return (this.cachedTablets ??= (this.stored as readonly TabletRows[]).concat(this.memory));
  }

  /** Says whether the synopsis of every segment has been read. */
  get isOpen(): boolean {
    return this.manifest.isOpen;
  }

  get snapshot(): TableSnapshot {
    if (this.cachedSnapshot) return this.cachedSnapshot;
    const snapshot = new CommittedSnapshot(this.manifest, this.memory, this.indexes);
    return snapshot.isUnopened ? snapshot : (this.cachedSnapshot = snapshot);
  }

  find(id: number): TabletRows | undefined {
    return this.memory.find(({ tablet }) => tablet.id === id) ?? this.stored[this.manifest.positionOf(id)];
  }

  stateOf(tablet: Tablet): TabletRows | undefined {
    const state = this.find(tablet.id);
    return state?.tablet === tablet ? state : undefined;
  }

  /** Says whether the row is in this version and not deleted. */
  isLive({ tablet, offset }: RowAddress): boolean {
    const state = this.stateOf(tablet);
    return state !== undefined && offset < state.rows && !state.deleted.has(offset);
  }

  withMemory(memory: readonly MemoryRows[]): TableVersion {
    return new TableVersion(this.manifest, memory, this.indexes);
  }

  apply({ removed = [], added = [], appended, deleted = [], merged }: TableChange, commit: number): TableVersion {
    let { manifest, indexes } = this;
    const memory = this.memory.filter(({ tablet }) => !removed.includes(tablet.id));
    if (removed.length + added.length > 0) manifest = new Manifest(replaceTablets(this.stored, removed, added));
    if (removed.length + added.length > 0 || merged) indexes = indexes.after(manifest.states, merged);
    if (appended) {
      let at = memory.findLastIndex(({ tablet }) => tablet.id === appended.tablet);
      if (at < 0) at = memory.push(noRows(new MemoryTablet(appended.tablet, commit))) - 1;
      memory[at] = appendRows(memory[at], appended.chunks);
    }
    for (const [id, offsets] of deleted) {
      const at = memory.findIndex(({ tablet }) => tablet.id === id);
      if (at >= 0) memory[at] = { ...memory[at], deleted: memory[at].deleted.union(offsets) };
    }
    return new TableVersion(manifest.deleting(deleted), memory, indexes);
  }
}
