/** An immutable set of row offsets. Versions share the pages that they do not change. */
import { asBuffer } from '../../types/vector.ts';

const PAGE_SHIFT = 13;
const PAGE_WORDS = 2 ** PAGE_SHIFT / 32;
/** Up to this many offsets, a list is shorter than a page's bits in base64. */
const MAX_LISTED = 128;

type Page = Int32Array;

/** The JSON form: each page that has members, by number, as their offsets or as its bits in base64. */
export type StoredBitmap = readonly (readonly [page: number, members: readonly number[] | string])[];

function forEachMember(page: Page, pageNumber: number, visit: (offset: number) => void): void {
  for (let word = 0; word < PAGE_WORDS; word++) {
    const base = (pageNumber << PAGE_SHIFT) + 32 * word;
    for (let bits = page[word]; bits !== 0; bits &= bits - 1) visit(base + 31 - Math.clz32(bits & -bits));
  }
}

function countBits(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function countMembers(page: Page): number {
  let count = 0;
  for (let word = 0; word < PAGE_WORDS; word++) count += countBits(page[word]);
  return count;
}

function unionOf(left: Page, right: Page): Page {
  const union = left.slice();
  for (let word = 0; word < PAGE_WORDS; word++) union[word] |= right[word];
  return union;
}

export class Bitmap {
  static readonly EMPTY = new Bitmap([], 0);

  private constructor(
    private readonly pages: readonly (Page | undefined)[],
    readonly count: number,
  ) {}

  static of(offsets: Iterable<number>): Bitmap {
    const pages: (Page | undefined)[] = [];
    let count = 0;
    for (const offset of offsets) {
      const page = (pages[offset >>> PAGE_SHIFT] ??= new Int32Array(PAGE_WORDS));
      const word = (offset >>> 5) % PAGE_WORDS;
      count += ~(page[word] >>> offset) & 1;
      page[word] |= 1 << offset;
    }
    return new Bitmap(pages, count);
  }

  static fromJSON(stored: StoredBitmap): Bitmap {
    const pages: (Page | undefined)[] = [];
    let count = 0;
    for (const [number, members] of stored) {
      const page =
        typeof members === 'string'
          ? new Int32Array(new Uint8Array(Buffer.from(members, 'base64')).buffer)
          : Bitmap.of(members).pages[number]!;
      pages[number] = page;
      count += countMembers(page);
    }
    return new Bitmap(pages, count);
  }

  toJSON(): StoredBitmap {
    return this.pages.flatMap((page, number): StoredBitmap => {
      if (!page) return [];
      if (countMembers(page) > MAX_LISTED) return [[number, asBuffer(new Uint8Array(page.buffer)).toString('base64')]];
      const members: number[] = [];
      forEachMember(page, number, (offset) => members.push(offset));
      return [[number, members]];
    });
  }

  has(offset: number): boolean {
    const page = this.pages[offset >>> PAGE_SHIFT];
    return page !== undefined && ((page[(offset >>> 5) % PAGE_WORDS] >>> offset) & 1) === 1;
  }

  forEach(visit: (offset: number) => void): void {
    this.pages.forEach((page, number) => page && forEachMember(page, number, visit));
  }

  union(other: Bitmap): Bitmap {
    if (other.count === 0) return this;
    if (this.count === 0) return other;
    const pages = this.pages.slice();
    let { count } = this;
    other.pages.forEach((added, number) => {
      if (!added) return;
      const old = pages[number];
      const merged = old ? unionOf(old, added) : added;
      pages[number] = merged;
      count += countMembers(merged) - (old ? countMembers(old) : 0);
    });
    return new Bitmap(pages, count);
  }

  intersects(other: Bitmap): boolean {
    return this.pages.some((page, number) => {
      const theirs = other.pages[number];
      return page && theirs && page.some((bits, word) => bits & theirs[word]);
    });
  }

  /** True only if both have the same members in `[start, end)`; it may be false even then. */
  sharesRange(other: Bitmap, start: number, end: number): boolean {
    for (let number = start >>> PAGE_SHIFT; number << PAGE_SHIFT < end; number++) {
      if (this.pages[number] !== other.pages[number]) return false;
    }
    return true;
  }

  /** 1 for each member in `[start, end)`, or null when there is none. */
  flags(start: number, end: number): Uint8Array | null {
    let flags: Uint8Array | null = null;
    const flag = (offset: number): void => {
      if (offset >= start && offset < end) (flags ??= new Uint8Array(end - start))[offset - start] = 1;
    };
    for (let number = start >>> PAGE_SHIFT; number << PAGE_SHIFT < end; number++) {
      const page = this.pages[number];
      if (page) forEachMember(page, number, flag);
    }
    return flags;
  }
}
