/** Writes and opens segments. The segment `name` is the objects `name.parquet` and `name.synopsis`. */
import type { Pool } from '../../runtime/pool.ts';
import { allEnded } from '../../runtime/promises.ts';
import { SqlError } from '../../types/errors.ts';
import type { Block } from '../block.ts';
import { checkFormat, DATA_CORRUPTED, fetchChecked } from '../checksum.ts';
import type { ColumnCache } from '../column-cache.ts';
import type { ObjectStore } from '../object-store.ts';
import { FileCipher } from '../parquet/encryption.ts';
import type { AssembledSegment } from './assemble.ts';
import { SEGMENT_FORMAT, type SegmentMeta } from './meta.ts';
import { HeldRuns, RunsBudget } from './runs-budget.ts';
import { SegmentBlock, unreadableBlock, type BlockExtent, type SegmentFile } from './segment-block.ts';
import { decodeSynopsis, synopsisBytes, type BlockSynopsis } from './synopsis.ts';

export interface Segment {
  readonly meta: SegmentMeta;
  /** The absolute address of the data file. */
  readonly address: string;
  /** Row i of the segment is row `i % meta.blockRows` of block `floor(i / meta.blockRows)`. */
  readonly blocks: readonly Block[];
  /** Takes its columns out of the cache for good. It stays readable for as long as its files exist. */
  evict(): void;
}

/** The keys of a segment's two objects. */
export function segmentKeys(name: string): [data: string, synopsis: string] {
  return [`${name}.parquet`, `${name}.synopsis`];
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

  /** Makes both files durable, opens the segment, and seeds the cache with `built.blocks` while there is room. */
  async write(name: string, built: AssembledSegment, firstRowId: bigint): Promise<Segment> {
    const [dataKey, synopsisKey] = segmentKeys(name);
    await allEnded([this.objects.put(dataKey, built.data), this.objects.put(synopsisKey, built.synopsis)]);
    const segment = this.describe(name, built.meta, built.synopses, firstRowId);
    built.blocks?.forEach((batch, block) => segment.blocks[block].seed(batch.columns));
    return segment;
  }

  /**
   * Reads the synopsis. Row i of the segment has the TSN `firstRowId + i`. A damaged or missing synopsis does not
   * fail this call, so that other tables stay usable: it fails each `load` with XX001.
   */
  async open(name: string, meta: SegmentMeta, firstRowId: bigint): Promise<Segment> {
    const address = this.objects.address(segmentKeys(name)[0]);
    checkFormat(address, meta.format, SEGMENT_FORMAT);
    try {
      return this.describe(name, meta, await this.readSynopses(name, meta), firstRowId);
    } catch (error) {
      if (!(error instanceof SqlError && error.code === DATA_CORRUPTED)) throw error;
      const blocks = blockExtents(meta, firstRowId).map((extent) => unreadableBlock(extent, error));
      return { meta, address, blocks, evict: () => {} };
    }
  }

  private async readSynopses(name: string, meta: SegmentMeta): Promise<BlockSynopsis[]> {
    const [bytes] = await fetchChecked(this.objects, segmentKeys(name)[1], [meta.synopsis], 'past');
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
    const [key] = segmentKeys(name);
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
