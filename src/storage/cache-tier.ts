/**
 * What the caches in memory and on disk have in common: limits, admission and eviction.
 *
 * The hard limit is never passed. Guesses, which are fresh writes and scans larger than the cache, fill it only to
 * the soft limit. Eviction is by the clock algorithm, so a hit only sets a flag.
 */

const SOFT_SHARE = 0.8;
/** A large scan may displace this share of a cache with what it reads first, and as much again by chance. */
const SCAN_SHARE = 1 / 32;

/** Directs a read: `past` leaves the caches as they are, and a scan says how much more it may bring. */
export type Demand = 'past' | ScanDemand;

export interface ScanDemand {
  /** How many times this read the whole scan is. */
  readonly scale: number;
  /** The share of the scan that came before it. */
  readonly progress: number;
}

export const LONE_READ: ScanDemand = { scale: 1, progress: 0 };

export class CacheCounts {
  bytes = 0;
  hits = 0;
  misses = 0;
  evictions = 0;
}

export interface CacheReport extends Readonly<CacheCounts> {
  readonly tier: 'memory' | 'disk';
  readonly contents: string;
  readonly softLimit: number;
  readonly limit: number;
}

export interface CacheEntry {
  readonly bytes: number;
  readonly counts: CacheCounts;
  used: boolean;
}

export class CacheTier<Entry extends CacheEntry> {
  readonly softLimit: number;
  /** Held for what cannot be evicted. */
  reserved = 0;
  private filled = 0;
  /** In the order that the clock's hand meets them. */
  private readonly entries = new Set<Entry>();

  constructor(
    readonly limit: number,
    private readonly release: (entry: Entry) => void,
  ) {
    this.softLimit = SOFT_SHARE * limit;
  }

  /** Reservations leave half of the cache, so that it goes on working however large they grow. */
  get bytes(): number {
    return this.filled + Math.min(this.reserved, this.limit / 2);
  }

  hasRoom(bytes: number): boolean {
    return this.bytes + bytes <= this.softLimit;
  }

  /** Says whether a read of this size is worth keeping. A scan's start is, since a LIMIT may end it there. */
  admits(bytes: number, demand: Demand): boolean {
    if (demand === 'past') return false;
    const whole = bytes * demand.scale;
    if (whole <= this.limit || this.hasRoom(bytes)) return true;
    const chance = (SCAN_SHARE * this.limit) / whole;
    return demand.progress < chance || Math.random() < chance;
  }

  /** Evicts others as needed. Gives false when the entry cannot fit. */
  add(entry: Entry): boolean {
    if (this.bytes - this.filled + entry.bytes > this.limit) return false;
    for (const other of this.entries) {
      if (this.bytes + entry.bytes <= this.limit) break;
      if (other.used) {
        other.used = false;
        this.entries.delete(other);
        this.entries.add(other);
      } else {
        other.counts.evictions++;
        this.drop(other);
      }
    }
    this.entries.add(entry);
    this.filled += entry.bytes;
    entry.counts.bytes += entry.bytes;
    return true;
  }

  drop(entry: Entry): void {
    if (!this.entries.delete(entry)) return;
    this.filled -= entry.bytes;
    entry.counts.bytes -= entry.bytes;
    this.release(entry);
  }
}
