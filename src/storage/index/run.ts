/** An immutable sorted run of an index, on an object store. */
import { allEnded } from '../../runtime/semaphore.ts';
import { bytesVector, wordsOf, type BytesVector, type FixedVector } from '../../types/vector.ts';
import { decodeBatch } from '../batch-codec.ts';
import { checkFormat, fetchChecked, type CheckedRange } from '../checksum.ts';
import { CacheSlot, type ColumnCache } from '../column-cache.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import { bloomMayHold } from './bloom.ts';
import type { KeyRanges } from './key-ranges.ts';
import { compareBytes, hashesOf } from './keys.ts';
import { BLOCK_ENTRIES, RUN_FORMAT, RunBlock, type RunMeta } from './run-format.ts';

/** Blocks are fetched and cached in pages of so many. */
const PAGE_BLOCKS = 8;
/** Pages are fetched with one request when they are at most this many apart. */
const MAX_GAP_PAGES = 4;
const MAX_REQUEST_PAGES = 128;
/** While the cache has room to spare, a miss fetches this many, since a request costs far more than its bytes. */
const READ_AHEAD_PAGES = 32;
const PARALLEL_REQUESTS = 8;

interface Directory {
  readonly lastKeys: BytesVector;
  readonly blockEnds: Float64Array;
  readonly checksums: Float64Array;
  readonly bloom: Uint8Array;
}

/** The rows of some keys or ranges, by the block in which to look for them. */
type Wanted = Map<number, number[]>;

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

function addTo(lists: Map<number, number[]>, key: number, item: number): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

function pageRanges({ blockEnds, checksums }: Directory, page: number): CheckedRange[] {
  const first = page * PAGE_BLOCKS;
  return Array.from(blockEnds.subarray(first, first + PAGE_BLOCKS), (end, at) => {
    const offset = blockEnds[first + at - 1] ?? 0;
    return { offset, length: end - offset, crc: checksums[first + at] };
  });
}

function requestGroups(pages: readonly number[]): number[][] {
  const groups: number[][] = [];
  for (const page of pages.toSorted((a, b) => a - b)) {
    const last = groups.at(-1);
    if (last && page - last.at(-1)! <= MAX_GAP_PAGES && page - last[0] < MAX_REQUEST_PAGES) last.push(page);
    else groups.push([page]);
  }
  return groups;
}

/** A vector with a row for each block. */
function pageOf(blocks: readonly Uint8Array[]): BytesVector {
  let end = 0;
  const offsets = Int32Array.from([0, ...blocks.map(({ length }) => (end += length))]);
  const data = new Uint8Array(end);
  blocks.forEach((block, at) => data.set(block, offsets[at]));
  return bytesVector(offsets, data);
}

const searched = new RunBlock();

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

  /**
   * For a unique index. Sets `found[i]` to the TSN of key i, where it is still NOT_FOUND. Keys flagged as NULL are
   * never found.
   */
  async lookup(keys: BytesVector, found: BigInt64Array): Promise<void> {
    const directory = (this.directory ??= await this.readDirectory());
    const { lastKeys, bloom } = directory;
    const [hashes, foundWords] = [hashesOf(keys), wordsOf(found)];
    const wanted: Wanted = new Map();
    for (let row = 0; row < keys.length; row++) {
      if (!bloomMayHold(bloom, hashes[row]) || foundWords[2 * row + 1] >= 0 || keys.nulls?.[row]) continue;
      const block = lowerBound(lastKeys, keys, row);
      if (block < lastKeys.length) addTo(wanted, block, row);
    }
    await this.search(directory, wanted, (row) => {
      const at = lowerBound(searched.keys, keys, row);
      if (compareBytes(searched.keys, at, keys, row) === 0) found[row] = searched.rowIds[at];
    });
  }

  /**
   * The offsets of the rows whose keys are in the ranges, rising. Undefined, and no block is read, if that would take
   * looking through more than `mostEntries`.
   */
  async find({ lows, highs, exact }: KeyRanges, mostEntries: number): Promise<Int32Array | undefined> {
    const directory = (this.directory ??= await this.readDirectory());
    const { lastKeys, bloom } = directory;
    const wanted: Wanted = new Map();
    for (let row = 0; row < lows.length; row++) {
      if (exact && !bloomMayHold(bloom, hashesOf(lows)[row])) continue;
      const last = Math.min(lowerBound(lastKeys, highs, row), lastKeys.length - 1);
      const first = lowerBound(lastKeys, lows, row);
      if (Math.max(wanted.size, last - first) * BLOCK_ENTRIES > mostEntries) return undefined;
      for (let block = first; block <= last; block++) addTo(wanted, block, row);
    }
    const offsets: number[] = [];
    await this.search(directory, wanted, (row) => {
      const end = lowerBound(searched.keys, highs, row);
      for (let at = lowerBound(searched.keys, lows, row); at < end; at++) offsets.push(searched.words[2 * at]);
    });
    return Int32Array.from(offsets).sort();
  }

  /** Takes its blocks out of the cache. */
  evict(): void {
    this.evicted = true;
    this.unpin?.();
    for (const slot of this.slots.values()) this.cache.drop(slot);
  }

  /** Calls `visit` for each wanted row while `searched` holds its block. */
  private async search(directory: Directory, wanted: Wanted, visit: (row: number) => void): Promise<void> {
    const blocksByPage = new Map<number, number[]>();
    for (const block of wanted.keys()) addTo(blocksByPage, Math.floor(block / PAGE_BLOCKS), block);
    const searchPage = (page: number, { offsets, data }: BytesVector): void => {
      for (const block of blocksByPage.get(page) ?? []) {
        searched.read(data.subarray(offsets[block % PAGE_BLOCKS], offsets[(block % PAGE_BLOCKS) + 1]));
        for (const row of wanted.get(block)!) visit(row);
      }
    };
    const absent: number[] = [];
    for (const page of blocksByPage.keys()) {
      const cached = this.cache.get(this.slotOf(page)) as BytesVector | undefined;
      if (cached) searchPage(page, cached);
      else absent.push(page);
    }
    const searchGroup = async (pages: readonly number[]): Promise<void> =>
      (await this.fetchPages(directory, pages)).forEach((fetched, at) => searchPage(pages[at], fetched));
    const groups = requestGroups(this.withNeighbours(directory, absent));
    while (groups.length > 0) await allEnded(groups.splice(-PARALLEL_REQUESTS).map(searchGroup));
  }

  private withNeighbours({ lastKeys }: Directory, pages: readonly number[]): readonly number[] {
    if (pages.length === 0 || !this.cache.hasRoom(this.cache.limit / 4)) return pages;
    const all = new Set(pages);
    for (const first of new Set(pages.map((page) => page - (page % READ_AHEAD_PAGES)))) {
      const end = Math.min(first + READ_AHEAD_PAGES, lastKeys.length / PAGE_BLOCKS);
      for (let page = first; page < end; page++) if (!this.slots.get(page)?.vector) all.add(page);
    }
    return [...all];
  }

  private async fetchPages(directory: Directory, pages: readonly number[]): Promise<BytesVector[]> {
    const blocks = await this.fetch(pages.flatMap((page) => pageRanges(directory, page)));
    this.cache.counts.index.misses += pages.length;
    return pages.map((page, at) => {
      const fetched = pageOf(blocks.slice(at * PAGE_BLOCKS, (at + 1) * PAGE_BLOCKS));
      if (!this.evicted) this.cache.admit(this.slotOf(page), fetched);
      return fetched;
    });
  }

  private fetch(ranges: readonly CheckedRange[], demand?: 'past'): Promise<Uint8Array[]> {
    return fetchChecked(this.objects, this.key, ranges, demand).catch((error: unknown) => {
      throw ioError(`read file "${this.objects.address(this.key)}"`, error);
    });
  }

  private slotOf(page: number): CacheSlot {
    if (!this.slots.has(page)) this.slots.set(page, new CacheSlot(this.cache.counts.index));
    return this.slots.get(page)!;
  }

  private async readDirectory(): Promise<Directory> {
    const [bytes, bloom] = await this.fetch([this.meta.directory, this.meta.bloom], 'past');
    if (!this.evicted) this.unpin ??= this.cache.pin(this.cache.counts.index, bytes.length + bloom.length);
    const [lastKeys, ends, checksums] = decodeBatch(bytes).columns as [BytesVector, ...FixedVector<Float64Array>[]];
    return { lastKeys, blockEnds: ends.values, checksums: checksums.values, bloom };
  }
}
