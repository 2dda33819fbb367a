/**
 * Keeps pages of a remote store's objects, as they are stored there, in the slots of one local file.
 *
 * What a slot holds, and its checksum, is known only in memory. So the file needs no syncing and starts empty, and a
 * page that is damaged, or whose slot is reused while it is being read, is just a miss.
 */
import { crc32 } from 'node:zlib';
import { CacheCounts, CacheTier, LONE_READ, type CacheEntry, type CacheReport, type Demand } from './cache-tier.ts';
import type { File } from './file-system.ts';
import type { ByteRange, ObjectStore } from './object-store.ts';

const PAGE_BYTES = 32 * 2 ** 10;

interface Page extends CacheEntry {
  readonly key: string;
  readonly number: number;
  /** Short only at the end of its object. */
  readonly length: number;
  readonly crc: number;
  slot: number;
}

export class DiskCache implements ObjectStore {
  private readonly counts = new CacheCounts();
  private readonly tier: CacheTier<Page>;
  private readonly pages = new Map<string, Map<number, Page>>();
  private readonly freeSlots: number[] = [];
  private slotCount = 0;

  constructor(
    private readonly remote: ObjectStore,
    private readonly file: File,
    limit: number,
  ) {
    this.tier = new CacheTier(limit, (page) => this.release(page));
  }

  /** New files are the likeliest to be read, if only by compaction. */
  async put(key: string, bytes: Uint8Array): Promise<void> {
    this.forget(key);
    await this.remote.put(key, bytes);
    if (this.tier.hasRoom(bytes.length)) await this.keep(key, 0, bytes);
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

  close(): Promise<void> {
    return this.file.close();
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
      const facts = { key, number, length: part.length, crc: crc32(part) };
      const page = { ...facts, slot: -1, bytes: PAGE_BYTES, counts: this.counts, used: false };
      if (!this.tier.add(page)) return;
      page.slot = this.freeSlots.pop() ?? this.slotCount++;
      this.pages.set(key, (this.pages.get(key) ?? new Map<number, Page>()).set(number, page));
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
