/** One row group of a segment as a `Block`. */
import type { TableColumn } from '../../catalog/objects.ts';
import type { Pool } from '../../runtime/pool.ts';
import { vectorBytes } from '../../types/vector-ops.ts';
import type { Vector } from '../../types/vector.ts';
import type { Block, ColumnSynopsis, SeriesRuns } from '../block.ts';
import { LONE_READ, type CacheCounts, type Demand } from '../cache-tier.ts';
import { damagedFile, fetchUnchecked, withSecondTry } from '../checksum.ts';
import { CacheSlot, type ColumnCache } from '../column-cache.ts';
import { backfillColumn, nullColumn } from '../constant-columns.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import type { FileCipher } from '../parquet/encryption.ts';
import { decodeColumns } from './decode-columns.ts';
import type { StoredColumn } from './meta.ts';
import type { HeldRuns } from './runs-budget.ts';
import type { BlockSynopsis, ChunkSynopsis } from './synopsis.ts';

/** What the blocks of one segment have in common. */
export interface SegmentFile {
  readonly objects: ObjectStore;
  readonly pool: Pool;
  readonly cache: ColumnCache;
  readonly key: string;
  readonly columns: readonly StoredColumn[];
  readonly cipher: FileCipher | undefined;
  readonly runs: HeldRuns;
}

export type BlockExtent = Pick<Block, 'rows' | 'firstRowId'>;

class Slot extends CacheSlot {
  loading: Promise<Vector> | undefined = undefined;

  constructor(
    readonly column: StoredColumn,
    readonly chunk: ChunkSynopsis,
    counts: CacheCounts,
  ) {
    super(counts);
  }
}

/** Groups chunks that follow one another in the file, so that each group takes one request. */
function adjacentGroups(slots: readonly Slot[]): Slot[][] {
  const groups: Slot[][] = [];
  let end = -1;
  for (const slot of slots.toSorted((a, b) => a.chunk.range.offset - b.chunk.range.offset)) {
    const { offset, length } = slot.chunk.range;
    if (offset !== end) groups.push([]);
    groups[groups.length - 1].push(slot);
    end = offset + length;
  }
  return groups;
}

function scaled(demand: Demand, factor: number): Demand {
  return demand === 'past' ? demand : { ...demand, scale: demand.scale * factor };
}

function bytesOf(vectors: readonly (Vector | undefined)[]): number {
  return vectors.reduce((sum, vector) => sum + (vector ? vectorBytes(vector) : 0), 0);
}

export class SegmentBlock implements Block {
  readonly rows: number;
  readonly firstRowId: bigint;
  readonly seriesFilter: Int32Array | undefined;
  /** It is keyed by column id. */
  private readonly slots: (Slot | undefined)[] = [];
  private evicted = false;

  constructor(
    private readonly file: SegmentFile,
    private readonly ordinal: number,
    extent: BlockExtent,
    synopsis: BlockSynopsis,
  ) {
    this.rows = extent.rows;
    this.firstRowId = extent.firstRowId;
    this.seriesFilter = synopsis.seriesFilter;
    file.columns.forEach(
      (column, at) => (this.slots[column.id] = new Slot(column, synopsis.chunks[at], file.cache.counts.data)),
    );
  }

  get runs(): SeriesRuns | undefined {
    return this.file.runs.peek(this.ordinal);
  }

  loadRuns(): Promise<SeriesRuns | undefined> {
    return this.file.runs.load(this.ordinal);
  }

  synopsis(columnId: number): ColumnSynopsis | undefined {
    this.file.cache.counts.synopsis.hits++;
    return this.slots[columnId]?.chunk.bounds;
  }

  peek(column: TableColumn): Vector | undefined {
    const slot = this.slots[column.id];
    if (!slot) return backfillColumn(column, this.rows);
    return (
      this.file.cache.get(slot) ?? (slot.chunk.nulls === this.rows ? nullColumn(column.type, this.rows) : undefined)
    );
  }

  async load(columns: readonly TableColumn[], demand: Demand = LONE_READ): Promise<Vector[]> {
    const present = columns.map((column) => this.peek(column));
    const absent = new Set(columns.filter((_, at) => !present[at]).map(({ id }) => this.slots[id]!));
    const wanted = [...absent].filter((slot) => !slot.loading);
    if (wanted.length > 0) this.startLoading(adjacentGroups(wanted), present, demand);
    return Promise.all(columns.map(({ id }, at) => present[at] ?? this.slots[id]!.loading!));
  }

  async loadCompact(columns: readonly TableColumn[], plain: number): Promise<Vector[]> {
    const present = columns.map((column) => this.peek(column));
    const groups = adjacentGroups(columns.filter((_, at) => !present[at]).map(({ id }) => this.slots[id]!));
    const compact = columns.slice(plain).map(({ id }) => id);
    const fetched = (await Promise.all(groups.map((group) => this.fetch(group, 'past', compact)))).flat();
    const slots = groups.flat();
    return columns.map(({ id }, at) => present[at] ?? fetched[slots.indexOf(this.slots[id]!)]);
  }

  /** Offers the cache one vector for each stored column. */
  seed(vectors: readonly Vector[]): void {
    this.file.columns.forEach(({ id }, at) => {
      const slot = this.slots[id]!;
      if (slot.chunk.nulls < this.rows) this.file.cache.seed(slot, vectors[at]);
    });
  }

  evict(): void {
    this.evicted = true;
    for (const { id } of this.file.columns) this.file.cache.drop(this.slots[id]!);
  }

  /** `present` has an entry for each column that the scan reads. They are all weighed, since their sizes differ widely. */
  private startLoading(groups: readonly Slot[][], present: readonly (Vector | undefined)[], demand: Demand): void {
    const { cache } = this.file;
    const slots = groups.flat();
    if (demand !== 'past') cache.counts.data.misses += slots.length;
    const fetching = groups.map((group) => this.fetch(group, scaled(demand, present.length / group.length)));
    const decoded = Promise.all(fetching).then((fetched) => {
      const vectors = fetched.flat();
      const bytes = bytesOf(vectors);
      const whole = scaled(demand, 1 + bytesOf(present) / bytes);
      if (this.evicted || !cache.admits(bytes, whole)) return vectors;
      cache.makeRoom(bytes, whole);
      slots.forEach((slot, at) => cache.admit(slot, vectors[at]));
      return vectors;
    });
    slots.forEach((slot, at) => {
      slot.loading = decoded.then((vectors) => vectors[at]).finally(() => (slot.loading = undefined));
    });
  }

  private fetch(slots: readonly Slot[], demand: Demand, compactIds: readonly number[] = []): Promise<Vector[]> {
    const { objects, key, pool, columns, cipher } = this.file;
    const ranges = slots.map(({ chunk }) => chunk.range);
    return withSecondTry(async () => {
      const parts = await fetchUnchecked(objects, key, ranges, demand).catch((error: unknown) => {
        throw ioError(`read file "${objects.address(key)}"`, error);
      });
      const chunks = slots.map(({ column, chunk: { range, codec, coded } }, at) => ({
        column,
        position: columns.indexOf(column),
        bytes: parts[at],
        range,
        codec,
        coded,
        compact: compactIds.includes(column.id),
      }));
      const decoded = await pool.run(decodeColumns, { rows: this.rows, group: this.ordinal, key: cipher?.key, chunks });
      if ('fault' in decoded) throw damagedFile(objects, key, decoded.fault);
      return decoded;
    });
  }
}

/** Stands for a block whose synopsis could not be read. */
export function unreadableBlock(extent: BlockExtent, error: Error): Block {
  return { ...extent, synopsis: () => undefined, peek: () => undefined, load: () => Promise.reject(error) };
}
