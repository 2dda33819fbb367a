/**
 * The cache in memory: decoded columns, index blocks and synopses.
 *
 * Eviction only lets go of a vector and never reuses its memory, so a reader on any thread keeps what it holds.
 */
import { vectorBytes } from '../types/vector-ops.ts';
import { fixedVector, type FixedVector, type Vector } from '../types/vector.ts';
import { CacheCounts, CacheTier, type CacheReport, type Demand } from './cache-tier.ts';

/** The objects around a vector, which outweigh a small one. */
const ENTRY_BYTES = 400;

/** Where one column of one block, or one index block, is cached. Only the cache writes to it. */
export class CacheSlot {
  vector: Vector | undefined = undefined;
  bytes = 0;
  used = false;

  constructor(readonly counts: CacheCounts) {}
}

export class ColumnCache {
  readonly counts = { data: new CacheCounts(), index: new CacheCounts(), synopsis: new CacheCounts() };
  private readonly tier: CacheTier<CacheSlot>;
  /** These are the ones whose vectors have a narrow form too. */
  private readonly narrowed = new Set<CacheSlot>();

  constructor(readonly limit: number) {
    this.tier = new CacheTier(limit, (slot) => {
      slot.vector = undefined;
      this.narrowed.delete(slot);
    });
  }

  get bytes(): number {
    return this.tier.bytes;
  }

  /** Says whether they fit under the soft limit. */
  hasRoom(bytes: number): boolean {
    return this.tier.hasRoom(bytes);
  }

  admits(bytes: number, demand: Demand): boolean {
    return this.tier.admits(bytes, demand);
  }

  /** Counts a hit. A miss is counted when the column is fetched. */
  get(slot: CacheSlot): Vector | undefined {
    if (slot.vector) {
      slot.used = true;
      slot.counts.hits++;
    }
    return slot.vector;
  }

  /** Keeps a column that had to be fetched, evicting others as needed. */
  admit(slot: CacheSlot, vector: Vector): void {
    this.drop(slot);
    slot.bytes = ENTRY_BYTES + vectorBytes(vector);
    slot.used = false;
    if (!this.tier.add(slot)) return;
    slot.vector = vector;
    if (vector.kind === 'fixed' && vector.narrow) this.narrowed.add(slot);
  }

  /** A scan that needs most of the cache gains more from the room that narrow forms take than from their speed. */
  makeRoom(bytes: number, demand: Demand): void {
    if (demand === 'past' || bytes * demand.scale <= this.tier.softLimit) return;
    for (const slot of this.narrowed) {
      if (this.hasRoom(bytes)) return;
      const { used, vector } = slot;
      this.admit(slot, fixedVector((vector as FixedVector).values, vector!.nulls));
      slot.used = used;
    }
  }

  /** Keeps a column only if there is room for it. */
  seed(slot: CacheSlot, vector: Vector): void {
    if (this.hasRoom(ENTRY_BYTES + vectorBytes(vector))) this.admit(slot, vector);
  }

  drop(slot: CacheSlot): void {
    this.tier.drop(slot);
  }

  /** Accounts for what stays in memory while its file is live. The result gives it back, once. */
  pin(counts: CacheCounts, bytes: number): () => void {
    counts.bytes += bytes;
    this.tier.reserved += bytes;
    return () => {
      counts.bytes -= bytes;
      this.tier.reserved -= bytes;
      bytes = 0;
    };
  }

  report(): CacheReport[] {
    const { softLimit, limit } = this.tier;
    return Object.entries(this.counts).map(([contents, counts]) => ({
      tier: 'memory',
      contents,
      softLimit,
      limit,
      ...counts,
    }));
  }
}
