/** An immutable sorted run of an index, on an object store. */
import { bytesVector, wordsOf, type BytesVector, type FixedVector } from '../../types/vector.ts';
import { decodeBatch } from '../batch-codec.ts';
import { checkFormat, fetchChecked, type CheckedRange } from '../checksum.ts';
import { CacheSlot, type ColumnCache } from '../column-cache.ts';
import type { ObjectStore } from '../object-store.ts';
import { bloomMayHold } from './bloom.ts';
import { compareBytes, hashKey } from './keys.ts';
import { RUN_FORMAT, RunBlock, type RunMeta } from './run-format.ts';
import type { RunContents } from './run-tasks.ts';

/** Blocks that a look-up needs are fetched with one request when they are at most this many apart. */
const MAX_GAP_BLOCKS = 32;
const MAX_REQUEST_BLOCKS = 1024;

interface Directory {
  readonly lastKeys: BytesVector;
  readonly blockEnds: Float64Array;
  readonly checksums: Float64Array;
  readonly bloom: Uint8Array;
}

/** The first row of `sorted` that is not less than the key. */
function lowerBound(sorted: BytesVector, keys: BytesVector, row: number): number {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compareBytes(sorted, middle, keys, row) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

function blockRange({ blockEnds, checksums }: Directory, block: number): CheckedRange {
  const offset = block === 0 ? 0 : blockEnds[block - 1];
  return { offset, length: blockEnds[block] - offset, crc: checksums[block] };
}

function requestGroups(blocks: readonly number[]): number[][] {
  const groups: number[][] = [];
  for (const block of blocks.toSorted((a, b) => a - b)) {
    const last = groups.at(-1);
    if (last && block - last.at(-1)! <= MAX_GAP_BLOCKS && block - last[0] < MAX_REQUEST_BLOCKS) last.push(block);
    else groups.push([block]);
  }
  return groups;
}

const searched = new RunBlock();

function searchBlock(bytes: Uint8Array, keys: BytesVector, rows: readonly number[], found: BigInt64Array): void {
  searched.read(bytes);
  for (const row of rows) {
    const at = lowerBound(searched.keys, keys, row);
    if (compareBytes(searched.keys, at, keys, row) === 0) found[row] = searched.rowIds[at];
  }
}

/** Reads nothing until it is used; then its directory and Bloom filter stay in memory. */
export class IndexRun {
  private directory: Directory | undefined;
  private unpin: (() => void) | undefined;
  private evicted = false;
  private readonly slots = new Map<number, CacheSlot>();

  /** The caller has put `BuiltRun.data` under `key`. */
  constructor(
    private readonly objects: ObjectStore,
    private readonly cache: ColumnCache,
    readonly key: string,
    readonly meta: RunMeta,
  ) {
    checkFormat(objects.address(key), meta.format, RUN_FORMAT);
  }

  /** Sets `found[i]` to the TSN of key i, where it is still NOT_FOUND. Keys flagged as NULL are never found. */
  async lookup(keys: BytesVector, found: BigInt64Array): Promise<void> {
    const directory = (this.directory ??= await this.readDirectory());
    const rowsByBlock = this.candidates(directory, keys, wordsOf(found));
    const absent: number[] = [];
    for (const [block, rows] of rowsByBlock) {
      const cached = this.cache.get(this.slotOf(block)) as BytesVector | undefined;
      if (cached) searchBlock(cached.data, keys, rows, found);
      else absent.push(block);
    }
    for (const blocks of requestGroups(absent)) {
      const ranges = blocks.map((block) => blockRange(directory, block));
      const parts = await fetchChecked(this.objects, this.key, ranges);
      this.cache.counts.index.misses += blocks.length;
      blocks.forEach((block, at) => {
        searchBlock(parts[at], keys, rowsByBlock.get(block)!, found);
        this.cache.admit(
          this.slotOf(block),
          bytesVector(Int32Array.of(0, parts[at].length), new Uint8Array(parts[at])),
        );
      });
    }
  }

  /** All of the run, for `mergeRuns`. */
  async contents(): Promise<RunContents> {
    const directory = (this.directory ??= await this.readDirectory());
    const { blockEnds } = directory;
    const ranges = Array.from(blockEnds, (_, block) => blockRange(directory, block));
    const parts = ranges.length > 0 ? await fetchChecked(this.objects, this.key, ranges, 'past') : [];
    return { entries: this.meta.entries, data: Buffer.concat(parts), blockEnds };
  }

  /** Takes its blocks out of the cache. */
  evict(): void {
    this.evicted = true;
    this.unpin?.();
    for (const slot of this.slots.values()) this.cache.drop(slot);
  }

  /** The rows whose keys may be here, by the block that would hold them. */
  private candidates({ lastKeys, bloom }: Directory, keys: BytesVector, foundWords: Int32Array): Map<number, number[]> {
    const rowsByBlock = new Map<number, number[]>();
    for (let row = 0; row < keys.length; row++) {
      if (foundWords[2 * row + 1] >= 0 || keys.nulls?.[row] || !bloomMayHold(bloom, hashKey(keys, row))) continue;
      const block = lowerBound(lastKeys, keys, row);
      if (block === lastKeys.length) continue;
      if (!rowsByBlock.has(block)) rowsByBlock.set(block, []);
      rowsByBlock.get(block)!.push(row);
    }
    return rowsByBlock;
  }

  private slotOf(block: number): CacheSlot {
    if (!this.slots.has(block)) this.slots.set(block, new CacheSlot(this.cache.counts.index));
    return this.slots.get(block)!;
  }

  private async readDirectory(): Promise<Directory> {
    const [bytes, bloom] = await fetchChecked(this.objects, this.key, [this.meta.directory, this.meta.bloom], 'past');
    if (!this.evicted) this.unpin ??= this.cache.pin(this.cache.counts.index, bytes.length + bloom.length);
    const [lastKeys, ends, checksums] = decodeBatch(bytes).columns as [BytesVector, ...FixedVector<Float64Array>[]];
    return { lastKeys, blockEnds: ends.values, checksums: checksums.values, bloom };
  }
}
