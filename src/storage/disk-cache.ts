/**
 * Keeps pages of a remote store's objects, as they are stored there, in the slots of one local file.
 *
 * What each slot holds, and its checksum, is kept in memory, and listed in a second file at a clean stop. Neither is
 * synced: a page that is damaged, or whose slot has been reused since, fails its checksum and is just a miss. A page of an
 * object that was replaced while the server was down fails its reader's checksum, and is fetched again.
 */
import { crc32 } from 'node:zlib';
import { asBuffer } from '../types/vector.ts';
import { CacheCounts, CacheTier, LONE_READ, type CacheEntry, type CacheReport, type Demand } from './cache-tier.ts';
import { isMissing, withFile, type File, type FileSystem } from './file-system.ts';
import type { ByteRange, ObjectStore } from './object-store.ts';

const PAGE_BYTES = 32 * 2 ** 10;
const CRC_BYTES = 4;

interface Listed {
  readonly key: string;
  readonly number: number;
  /** It is short only at the end of its object. */
  readonly length: number;
  readonly crc: number;
  slot: number;
}

type Page = Listed & CacheEntry;

/** Gives none when the list is missing or damaged. */
async function readList(files: FileSystem, path: string): Promise<Listed[]> {
  const read = withFile(files, path, 'read', async (file) => asBuffer(await file.read(0, await file.size())));
  const bytes = await read.catch(() => Buffer.alloc(0));
  const text = bytes.subarray(CRC_BYTES);
  return text.length > 0 && crc32(text) === bytes.readUInt32LE() ? JSON.parse(text.toString()) : [];
}

function writeList(files: FileSystem, path: string, pages: readonly Listed[]): Promise<void> {
  const text = Buffer.from(JSON.stringify(pages, ['key', 'number', 'length', 'crc', 'slot']));
  const crc = Buffer.alloc(CRC_BYTES);
  crc.writeUInt32LE(crc32(text));
  return withFile(files, path, 'create', (file) => file.write(0, [crc, text]));
}

export class DiskCache implements ObjectStore {
  private readonly counts = new CacheCounts();
  private readonly tier: CacheTier<Page>;
  private readonly pages = new Map<string, Map<number, Page>>();
  private readonly freeSlots: number[] = [];
  private slotCount = 0;

  private constructor(
    private readonly remote: ObjectStore,
    private readonly file: File,
    private readonly saveList: (pages: readonly Listed[]) => Promise<void>,
    limit: number,
    private readonly prefix: string,
  ) {
    this.tier = new CacheTier(limit, (page) => this.release(page));
  }

  /** Of the objects that are written, it keeps only those under `prefix`, which are the ones that are read by range. */
  static async open(
    remote: ObjectStore,
    files: FileSystem,
    path: string,
    limit: number,
    prefix = '',
  ): Promise<DiskCache> {
    const file = await files
      .open(path, 'update')
      .catch((error: unknown) => (isMissing(error) ? files.open(path, 'create') : Promise.reject(error)));
    const listPath = `${path}.pages`;
    const cache = new DiskCache(remote, file, (pages) => writeList(files, listPath, pages), limit, prefix);
    // The limit may be lower than it was.
    cache.restore((await readList(files, listPath)).filter(({ slot }) => (slot + 1) * PAGE_BYTES <= limit));
    await file.truncate(cache.slotCount * PAGE_BYTES);
    return cache;
  }

  /** New files are the likeliest to be read, if only by compaction. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    this.forget(key);
    await this.remote.put(key, bytes);
    if (key.startsWith(this.prefix) && this.tier.hasRoom(bytes.length)) await this.keep(key, 0, bytes);
  }

  async get(key: string, range?: ByteRange, demand: Demand = LONE_READ): Promise<Uint8Array | undefined> {
    if (!range) return this.remote.get(key);
    const first = Math.floor(range.offset / PAGE_BYTES);
    const count = Math.ceil((range.offset + range.length) / PAGE_BYTES) - first;
    let bytes = await this.readPages(key, first, count);
    if (bytes) {
      this.counts.hits++;
    } else {
      this.counts.misses++;
      if (!this.tier.admits(range.length, demand)) return this.remote.get(key, range);
      bytes = await this.remote.get(key, { offset: first * PAGE_BYTES, length: count * PAGE_BYTES });
      if (bytes) await this.keep(key, first, bytes);
    }
    const start = range.offset % PAGE_BYTES;
    return bytes?.subarray(start, start + range.length);
  }

  delete(key: string): Promise<void> {
    this.forget(key);
    return this.remote.delete(key);
  }

  list(prefix: string): Promise<string[]> {
    return this.remote.list(prefix);
  }

  address(key: string): string {
    return this.remote.address(key);
  }

  forget(key: string): void {
    for (const page of this.pages.get(key)?.values() ?? []) this.tier.drop(page);
  }

  report(): CacheReport {
    return { tier: 'disk', contents: 'files', softLimit: this.tier.softLimit, limit: this.tier.limit, ...this.counts };
  }

  /** A list that cannot be written only leaves the next start with fewer pages. */
  async close(): Promise<void> {
    await this.saveList([...this.pages.values()].flatMap((pages) => [...pages.values()])).catch(() => {});
    await this.file.close();
  }

  private restore(listed: readonly Listed[]): void {
    const taken = new Set(listed.map(({ slot }) => slot));
    for (; taken.size > 0; this.slotCount++) if (!taken.delete(this.slotCount)) this.freeSlots.push(this.slotCount);
    for (const page of listed) this.add(page);
  }

  /** Gives undefined when there is no room. */
  private add(listed: Listed): Page | undefined {
    const page = { ...listed, bytes: PAGE_BYTES, counts: this.counts, used: false };
    if (!this.tier.add(page)) return undefined;
    this.pages.set(page.key, (this.pages.get(page.key) ?? new Map<number, Page>()).set(page.number, page));
    return page;
  }

  private async readPages(key: string, first: number, count: number): Promise<Uint8Array | undefined> {
    const pages: Page[] = [];
    while (pages.length < count && (pages.at(-1)?.length ?? PAGE_BYTES) === PAGE_BYTES) {
      const page = this.pages.get(key)?.get(first + pages.length);
      if (!page) return undefined;
      pages.push(page);
    }
    const parts = await Promise.all(pages.map((page) => this.read(page)));
    return parts.every((part) => part !== undefined) ? Buffer.concat(parts) : undefined;
  }

  private async read(page: Page): Promise<Uint8Array | undefined> {
    page.used = true;
    const bytes = await this.file.read(page.slot * PAGE_BYTES, page.length).catch(() => undefined);
    if (bytes && crc32(bytes) === page.crc) return bytes;
    this.tier.drop(page);
    return undefined;
  }

  /** A write that fails, as on a full disk, only leaves its page uncached. */
  private async keep(key: string, first: number, bytes: Uint8Array): Promise<void> {
    for (let at = 0, number = first; at < bytes.length; at += PAGE_BYTES, number++) {
      if (this.pages.get(key)?.has(number)) continue;
      const part = bytes.subarray(at, at + PAGE_BYTES);
      const page = this.add({ key, number, length: part.length, crc: crc32(part), slot: -1 });
      if (!page) return;
      page.slot = this.freeSlots.pop() ?? this.slotCount++;
      await this.file.write(page.slot * PAGE_BYTES, [part]).catch(() => this.tier.drop(page));
    }
  }

  private release({ key, number, slot }: Page): void {
    const pages = this.pages.get(key)!;
    pages.delete(number);
    if (pages.size === 0) this.pages.delete(key);
    this.freeSlots.push(slot);
  }
}
