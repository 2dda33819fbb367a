/** Writes and opens segments. The segment `name` is the object `name.parquet` and, unless it is small, `name.synopsis`. */
import type { Pool } from '../../runtime/pool.ts';
import { allEnded } from '../../runtime/promises.ts';
import { SqlError } from '../../types/errors.ts';
import type { Block } from '../block.ts';
import { checkFormat, damagedFile, DATA_CORRUPTED, fetchChecked } from '../checksum.ts';
import type { ColumnCache } from '../column-cache.ts';
import type { ObjectStore } from '../object-store.ts';
import { FileCipher } from '../parquet/encryption.ts';
import { synopsisSealer, type AssembledSegment } from './assemble.ts';
import { hasInnerSynopsis, SEGMENT_FORMAT, type SegmentMeta } from './meta.ts';
import { HeldRuns, RunsBudget } from './runs-budget.ts';
import { SegmentBlock, unreadableBlock, type BlockExtent, type SegmentFile } from './segment-block.ts';
import { decodeSynopsis, synopsisBytes, type BlockSynopsis } from './synopsis.ts';

export interface Segment {
  readonly meta: SegmentMeta;
  /** The absolute address of the data file. */
  readonly address: string;
  /** Row i of the segment is row `i % meta.blockRows` of block `floor(i / meta.blockRows)`. */
  readonly blocks: readonly Block[];
  /** Its synopsis could not be read, so every load fails. */
  readonly isDamaged?: boolean;
  /** Takes its columns out of the cache for good. It stays readable for as long as its files exist. */
  evict(): void;
}

export function dataKeyOf(name: string): string {
  return `${name}.parquet`;
}

/** The keys of a segment's objects. The last one has the synopsis. */
export function segmentKeys(name: string, meta: SegmentMeta): string[] {
  return hasInnerSynopsis(meta) ? [dataKeyOf(name)] : [dataKeyOf(name), `${name}.synopsis`];
}

export class SegmentStore {
  private readonly runsBudget: RunsBudget;

  constructor(
    private readonly objects: ObjectStore,
    private readonly pool: Pool,
    readonly cache: ColumnCache,
  ) {
    this.runsBudget = new RunsBudget(cache);
  }

  /** Makes its files durable, opens the segment, and seeds the cache with `built.blocks` while there is room. */
  async write(name: string, built: AssembledSegment, firstRowId: bigint): Promise<Segment> {
    const contents = [built.data, built.synopsis];
    await allEnded(segmentKeys(name, built.meta).map((key, at) => this.objects.put(key, contents[at])));
    const segment = this.describe(name, built.meta, built.synopses, firstRowId);
    built.blocks?.forEach((batch, block) => segment.blocks[block].seed(batch.columns));
    return segment;
  }

  /**
   * Reads the synopsis. Row i of the segment has the TSN `firstRowId + i`. A damaged or missing synopsis does not
   * fail this call, so that other tables stay usable: it fails each `load` with XX001.
   */
  async open(name: string, meta: SegmentMeta, firstRowId: bigint): Promise<Segment> {
    const address = this.objects.address(dataKeyOf(name));
    this.checkFormat(name, meta);
    try {
      return this.describe(name, meta, await this.readSynopses(name, meta), firstRowId);
    } catch (error) {
      if (!(error instanceof SqlError && error.code === DATA_CORRUPTED)) throw error;
      const blocks = blockExtents(meta, firstRowId).map((extent) => unreadableBlock(extent, error));
      return { meta, address, blocks, isDamaged: true, evict: () => {} };
    }
  }

  checkFormat(name: string, { format }: SegmentMeta): void {
    if (format > SEGMENT_FORMAT) checkFormat(this.objects.address(dataKeyOf(name)), format, SEGMENT_FORMAT);
  }

  /** Stands in for a segment whose synopsis has not been read. A scan of it is right, but can skip nothing. */
  unopened(name: string, meta: SegmentMeta, firstRowId: bigint, open: () => Promise<Segment>): Segment {
    const blocks = blockExtents(meta, firstRowId).map((extent, at): Block => ({
      ...extent,
      synopsis: () => undefined,
      peek: () => undefined,
      load: async (columns, demand) => (await open()).blocks[at].load(columns, demand),
    }));
    return { meta, address: this.objects.address(dataKeyOf(name)), blocks, evict: () => {} };
  }

  private async readSynopses(name: string, meta: SegmentMeta): Promise<BlockSynopsis[]> {
    const key = segmentKeys(name, meta).at(-1)!;
    const [stored] = await fetchChecked(this.objects, key, [meta.synopsis], 'past');
    const isSealed = meta.fileId && hasInnerSynopsis(meta);
    const bytes = isSealed ? synopsisSealer(this.objects.dataKey!, meta.fileId).open(stored, '') : stored;
    if (!bytes) throw damagedFile(this.objects, key, 'Its synopsis fails authentication.');
    this.cache.counts.synopsis.misses++;
    return this.pool.run(decodeSynopsis, { bytes, columns: meta.columns, seriesKey: meta.seriesKey });
  }

  private describe(
    name: string,
    meta: SegmentMeta,
    synopses: readonly BlockSynopsis[],
    firstRowId: bigint,
  ): Segment & { blocks: SegmentBlock[] } {
    const { objects, pool, cache } = this;
    const key = dataKeyOf(name);
    const runs = new HeldRuns(this.runsBudget, synopses, () => this.readSynopses(name, meta));
    const cipher = meta.fileId ? new FileCipher({ dataKey: objects.dataKey!, fileId: meta.fileId }) : undefined;
    const file = { objects, pool, cache, key, columns: meta.columns, cipher, runs };
    const blocks = blocksOf(file, blockExtents(meta, firstRowId), synopses);
    const unpin = cache.pin(cache.counts.synopsis, synopsisBytes(synopses));
    const evict = (): void => {
      unpin();
      runs.evict();
      for (const block of blocks) block.evict();
    };
    return { meta, address: objects.address(key), blocks, evict };
  }
}

/** A closure in `describe` that named `synopses` would keep their runs in memory for as long as the segment. */
function blocksOf(file: SegmentFile, extents: BlockExtent[], synopses: readonly BlockSynopsis[]): SegmentBlock[] {
  return extents.map((extent, at) => new SegmentBlock(file, at, extent, synopses[at]));
}

function blockExtents({ rows, blockRows }: SegmentMeta, firstRowId: bigint): BlockExtent[] {
  return Array.from({ length: Math.ceil(rows / blockRows) }, (_, block) => ({
    rows: Math.min(blockRows, rows - block * blockRows),
    firstRowId: firstRowId + BigInt(block * blockRows),
  }));
}
