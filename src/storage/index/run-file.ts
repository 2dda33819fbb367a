/** One immutable file of a sorted run, on an object store. */
import { allEnded } from '../../runtime/promises.ts';
import { copyBytes } from '../../types/byte-ranges.ts';
import { asBuffer, fixedVector, type BytesVector, type FixedVector } from '../../types/vector.ts';
import { decodeBatch } from '../batch-codec.ts';
import { checkFormat, fetchChecked, type CheckedRange } from '../checksum.ts';
import { CacheSlot, type ColumnCache } from '../column-cache.ts';
import { ioError } from '../io-error.ts';
import type { ObjectStore } from '../object-store.ts';
import { passBloom } from './bloom.ts';
import type { Hits } from './hits.ts';
import { HIGH, LOW, placeOf, type KeyRanges } from './key-ranges.ts';
import { RUN_FORMAT, type RunMeta } from './run-format.ts';
import { PAGE_ENTRIES, RunPage } from './run-page.ts';
import { sortByKeys } from './sort-keys.ts';

/** Pages are fetched with one request when they are at most this many apart. */
const MAX_GAP_PAGES = 4;
const MAX_REQUEST_PAGES = 128;
/** While the cache has room to spare, a miss fetches this many, since a request costs far more than its bytes. */
const READ_AHEAD_PAGES = 32;
const PARALLEL_REQUESTS = 8;
/** So many keys are put in order first, so that each is likely to be found next to the one before. */
const MANY_KEYS = 512;

export interface Directory {
  readonly lastKeys: BytesVector;
  readonly ends: Float64Array;
  readonly checksums: Float64Array;
}

interface Guide extends Directory {
  readonly bloom: Int32Array;
}

/** The ranges to look for in one page. */
interface Wanted {
  readonly page: number;
  readonly ranges: number[];
}

function ownCopy(bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(bytes.length);
  copyBytes(bytes, asBuffer(copy), 0);
  return copy;
}

function directoryOf(bytes: Uint8Array): Directory {
  const [lastKeys, ends, checksums] = decodeBatch(bytes).columns as [BytesVector, ...FixedVector<Float64Array>[]];
  return { lastKeys, ends: ends.values, checksums: checksums.values };
}

export function extentOf({ ends, checksums }: Directory, page: number): CheckedRange {
  const offset = page > 0 ? ends[page - 1] : 0;
  return { offset, length: ends[page] - offset, crc: checksums[page] };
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

function candidatesOf({ bloom }: Guide, { lows, hashes }: KeyRanges, rows: Int32Array): ArrayLike<number> {
  if (!hashes) return rows;
  const passed = passBloom(bloom, hashes, rows);
  if (passed.length < MANY_KEYS) return passed;
  const sorted = new Int32Array(passed);
  sortByKeys(lows, sorted);
  return sorted;
}

/** Gives up, and wants nothing, if the pages that lie wholly within the ranges exceed the allowance. */
function wantedPages(guide: Guide, ranges: KeyRanges, rows: Int32Array, hits: Hits): Wanted[] {
  const { lastKeys } = guide;
  const candidates = candidatesOf(guide, ranges, rows);
  const wanted: Wanted[] = [];
  let certain = 0;
  for (let i = 0, first = -1; i < candidates.length; i++) {
    const range = candidates[i];
    first = placeOf(lastKeys, ranges.lows, range, LOW, first);
    const last = Math.min(placeOf(lastKeys, ranges.highs, range, HIGH, first), lastKeys.length - 1);
    certain += Math.max(last - first - 1, 0) * PAGE_ENTRIES;
    if (certain > hits.allowance) {
      hits.allowance = -1;
      return [];
    }
    for (let page = first; page <= last; page++) {
      if (wanted.length > 0 && wanted[wanted.length - 1].page === page) wanted[wanted.length - 1].ranges.push(range);
      else wanted.push({ page, ranges: [range] });
    }
  }
  return wanted;
}

function searchPage(bytes: Uint8Array, { lows, highs }: KeyRanges, ranges: readonly number[], hits: Hits): void {
  const page = new RunPage(bytes);
  for (let i = 0, end = -1; i < ranges.length; i++) {
    const range = ranges[i];
    const start = page.placeOf(lows, range, LOW, end);
    end = Math.max(start, page.placeOf(highs, range, HIGH, start + 1));
    if ((hits.allowance -= end - start) < 0) return;
    for (let entry = start; entry < end; entry++) hits.add(range, page.sourceOf(entry), page.offsetOf(entry));
  }
}

/** Reads nothing until it is used; then its directory and Bloom filter stay in memory. */
export class RunFile {
  private guide: Guide | undefined;
  private unpin: (() => void) | undefined;
  private evicted = false;
  /** It is keyed by page. */
  private slots: (CacheSlot | undefined)[] = [];

  /** The caller has put `BuiltRun.data` under `key`. */
  constructor(
    private readonly objects: ObjectStore,
    private readonly cache: ColumnCache,
    readonly key: string,
    readonly meta: RunMeta,
  ) {
    checkFormat(objects.address(key), meta.format, RUN_FORMAT);
  }

  /** Takes the file's bytes from its writer, so that the next keys of a load need not read them back. */
  seed(data: Uint8Array): void {
    const part = ({ offset, length }: CheckedRange): Uint8Array => data.subarray(offset, offset + length);
    const guide = (this.guide = this.guideOf([this.meta.directory, this.meta.bloom].map(part)));
    for (let page = 0; page < guide.ends.length; page++) this.keepPage(guide, page, part(extentOf(guide, page)));
  }

  /** As `find`, if all that it needs is in memory. If not, it says so, and `hits` may have got some of the entries. */
  peek(ranges: KeyRanges, rows: Int32Array, hits: Hits): boolean {
    const { guide } = this;
    return guide !== undefined && this.searchCached(ranges, wantedPages(guide, ranges, rows, hits), hits).length === 0;
  }

  /** Adds the entries of ranges number `rows` to `hits`. */
  async find(ranges: KeyRanges, rows: Int32Array, hits: Hits): Promise<void> {
    const guide = (this.guide ??= await this.readGuide());
    const absent = new Map<number, number[][]>();
    for (const wanted of this.searchCached(ranges, wantedPages(guide, ranges, rows, hits), hits)) {
      if (!absent.get(wanted.page)?.push(wanted.ranges)) absent.set(wanted.page, [wanted.ranges]);
    }
    const searchGroup = async (pages: readonly number[]): Promise<void> => {
      for (const [at, bytes] of (await this.loadPages(guide, pages)).entries())
        for (const wanted of absent.get(pages[at]) ?? []) searchPage(bytes, ranges, wanted, hits);
    };
    const groups = requestGroups(this.withNeighbours(guide, [...absent.keys()]));
    while (groups.length > 0 && hits.allowance >= 0) await allEnded(groups.splice(-PARALLEL_REQUESTS).map(searchGroup));
  }

  /** For a merge, as is the next. Both leave the caches alone. */
  async readDirectory(): Promise<Directory> {
    return this.guide ?? directoryOf((await this.fetch([this.meta.directory], 'past'))[0]);
  }

  readPages(directory: Directory, pages: readonly number[]): Promise<Uint8Array[]> {
    return this.fetch(
      pages.map((page) => extentOf(directory, page)),
      'past',
    );
  }

  /** Takes it out of the cache for good. It stays readable for as long as its file exists. */
  evict(): void {
    this.evicted = true;
    this.unpin?.();
    this.guide = undefined;
    for (const slot of this.slots) if (slot) this.cache.drop(slot);
    this.slots = [];
  }

  /** Returns those whose pages are not in the cache. */
  private searchCached(ranges: KeyRanges, all: readonly Wanted[], hits: Hits): Wanted[] {
    const absent: Wanted[] = [];
    for (const wanted of all) {
      const slot = this.slots[wanted.page];
      const cached = slot && (this.cache.get(slot) as FixedVector<Uint8Array> | undefined);
      if (cached) searchPage(cached.values, ranges, wanted.ranges, hits);
      else absent.push(wanted);
    }
    return absent;
  }

  private withNeighbours({ lastKeys }: Directory, pages: readonly number[]): readonly number[] {
    if (pages.length === 0 || this.evicted || !this.cache.hasRoom(this.cache.limit / 4)) return pages;
    const all = new Set(pages);
    for (const first of new Set(pages.map((page) => page - (page % READ_AHEAD_PAGES)))) {
      const end = Math.min(first + READ_AHEAD_PAGES, lastKeys.length);
      for (let page = first; page < end; page++) if (!this.slots[page]?.vector) all.add(page);
    }
    return [...all];
  }

  private async loadPages(directory: Directory, pages: readonly number[]): Promise<Uint8Array[]> {
    const { cache } = this;
    const fetched = await this.fetch(pages.map((page) => extentOf(directory, page)));
    cache.counts.index.misses += pages.length;
    if (!this.evicted) pages.forEach((page, at) => this.keepPage(directory, page, fetched[at]));
    return fetched;
  }

  /** Each gets memory of its own, since they are evicted one by one. */
  private keepPage({ ends }: Directory, page: number, bytes: Uint8Array): void {
    const { cache } = this;
    if (this.slots.length === 0) this.slots = new Array<undefined>(ends.length).fill(undefined);
    cache.admit((this.slots[page] ??= new CacheSlot(cache.counts.index)), fixedVector(ownCopy(bytes)));
  }

  private fetch(ranges: readonly CheckedRange[], demand?: 'past'): Promise<Uint8Array[]> {
    return fetchChecked(this.objects, this.key, ranges, demand).catch((error: unknown) => {
      throw ioError(`read file "${this.objects.address(this.key)}"`, error);
    });
  }

  private async readGuide(): Promise<Guide> {
    return this.guideOf(await this.fetch([this.meta.directory, this.meta.bloom], 'past'));
  }

  private guideOf(parts: readonly Uint8Array[]): Guide {
    const [directory, bloom] = parts.map(ownCopy);
    if (!this.evicted) this.unpin ??= this.cache.pin(this.cache.counts.index, directory.length + bloom.length);
    return { ...directoryOf(directory), bloom: new Int32Array(bloom.buffer) };
  }
}
