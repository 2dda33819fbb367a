/** Decoded columns in memory, within a byte limit. Eviction is by the clock algorithm, so a hit only sets a flag. */
import { vectorBytes } from '../types/vector-ops.ts';
import type { Vector } from '../types/vector.ts';

/** The objects around a vector, which outweigh a small one. */
const ENTRY_BYTES = 400;

/** Where one column of one block is cached. Its block owns it; only the cache writes to it. */
export class CacheSlot {
  vector: Vector | undefined = undefined;
  bytes = 0;
  used = false;
}

export class ColumnCache {
  hits = 0;
  misses = 0;
  evictions = 0;
  bytes = 0;
  /** In the order that the clock's hand meets them. */
  private readonly filled = new Set<CacheSlot>();

  constructor(readonly limit: number) {}

  get entries(): number {
    return this.filled.size;
  }

  hasRoom(bytes: number): boolean {
    return this.bytes + bytes <= this.limit;
  }

  /** Counts a hit. A miss is counted when the column is fetched. */
  get(slot: CacheSlot): Vector | undefined {
    if (slot.vector) {
      slot.used = true;
      this.hits++;
    }
    return slot.vector;
  }

  /** Keeps a column that had to be fetched, evicting others as needed. */
  admit(slot: CacheSlot, vector: Vector): void {
    const bytes = ENTRY_BYTES + vectorBytes(vector);
    if (bytes > this.limit) return;
    for (const other of this.filled) {
      if (this.hasRoom(bytes)) break;
      if (other.used) {
        other.used = false;
        this.filled.delete(other);
        this.filled.add(other);
      } else {
        this.drop(other);
        this.evictions++;
      }
    }
    this.seed(slot, vector);
  }

  /** Keeps a column only if there is room for it. */
  seed(slot: CacheSlot, vector: Vector): void {
    this.drop(slot);
    const bytes = ENTRY_BYTES + vectorBytes(vector);
    if (!this.hasRoom(bytes)) return;
    Object.assign(slot, { vector, bytes, used: false });
    this.bytes += bytes;
    this.filled.add(slot);
  }

  drop(slot: CacheSlot): void {
    if (!this.filled.delete(slot)) return;
    this.bytes -= slot.bytes;
    slot.vector = undefined;
  }
}
