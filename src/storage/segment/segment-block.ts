/** One row group of a segment as a `Block`. */
import type { TableColumn } from '../../catalog/objects.ts';
import { defineTask, type Pool } from '../../runtime/pool.ts';
import { shareVector } from '../../types/shared.ts';
import type { Vector } from '../../types/vector.ts';
import type { Block, ColumnSynopsis, SeriesRuns } from '../block.ts';
import { fetchChecked } from '../checksum.ts';
import { CacheSlot, type ColumnCache } from '../column-cache.ts';
import { backfillColumn, nullColumn } from '../constant-columns.ts';
import type { ObjectStore } from '../object-store.ts';
import { decodeChunk } from '../parquet/chunk.ts';
import type { StoredColumn } from './meta.ts';
import type { BlockSynopsis, ChunkSynopsis } from './synopsis.ts';

/** What the blocks of one segment have in common. */
export interface SegmentFile {
  readonly objects: ObjectStore;
  readonly pool: Pool;
  readonly cache: ColumnCache;
  readonly key: string;
  readonly columns: readonly StoredColumn[];
}

export type BlockExtent = Pick<Block, 'rows' | 'firstRowId'>;

interface EncodedColumn {
  readonly column: StoredColumn;
  readonly bytes: Uint8Array;
  readonly codec: number;
  readonly coded: boolean;
}

export const decodeColumns = defineTask(
  'decode-columns',
  ({ rows, columns }: { rows: number; columns: readonly EncodedColumn[] }): Vector[] =>
    columns.map((encoded) => shareVector(decodeChunk(encoded, rows, encoded.column, encoded.coded))),
);

class Slot extends CacheSlot {
  loading: Promise<Vector> | undefined = undefined;

  constructor(
    readonly column: StoredColumn,
    readonly chunk: ChunkSynopsis,
  ) {
    super();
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

export class SegmentBlock implements Block {
  readonly rows: number;
  readonly firstRowId: bigint;
  readonly runs: SeriesRuns;
  /** By column id. */
  private readonly slots: (Slot | undefined)[] = [];
  private evicted = false;

  constructor(
    private readonly file: SegmentFile,
    extent: BlockExtent,
    synopsis: BlockSynopsis,
  ) {
    this.rows = extent.rows;
    this.firstRowId = extent.firstRowId;
    this.runs = synopsis.runs;
    file.columns.forEach((column, at) => (this.slots[column.id] = new Slot(column, synopsis.chunks[at])));
  }

  synopsis(columnId: number): ColumnSynopsis | undefined {
    return this.slots[columnId]?.chunk.bounds;
  }

  peek(column: TableColumn): Vector | undefined {
    const slot = this.slots[column.id];
    if (!slot) return backfillColumn(column, this.rows);
    return slot.chunk.nulls === this.rows ? nullColumn(column.type, this.rows) : this.file.cache.get(slot);
  }

  async load(columns: readonly TableColumn[]): Promise<Vector[]> {
    const present = columns.map((column) => this.peek(column));
    const absent = new Set(columns.filter((_, at) => !present[at]).map(({ id }) => this.slots[id]!));
    for (const group of adjacentGroups([...absent].filter((slot) => !slot.loading))) this.startLoading(group);
    return Promise.all(columns.map(({ id }, at) => present[at] ?? this.slots[id]!.loading!));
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

  private startLoading(slots: readonly Slot[]): void {
    const { cache } = this.file;
    cache.misses += slots.length;
    const decoded = this.fetch(slots);
    slots.forEach((slot, at) => {
      slot.loading = decoded
        .then((vectors) => {
          if (!this.evicted) cache.admit(slot, vectors[at]);
          return vectors[at];
        })
        .finally(() => (slot.loading = undefined));
    });
  }

  private async fetch(slots: readonly Slot[]): Promise<Vector[]> {
    const { objects, key, pool } = this.file;
    const ranges = slots.map(({ chunk }) => chunk.range);
    const parts = await fetchChecked(objects, key, ranges);
    const columns = slots.map(({ column, chunk: { codec, coded } }, at) => ({
      column,
      bytes: parts[at],
      codec,
      coded,
    }));
    return pool.run(decodeColumns, { rows: this.rows, columns });
  }
}

/** Stands for a block whose synopsis could not be read. */
export function unreadableBlock(extent: BlockExtent, error: Error): Block {
  return { ...extent, synopsis: () => undefined, peek: () => undefined, load: () => Promise.reject(error) };
}
