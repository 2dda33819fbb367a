/** Holds what aggregates made of whole segments. It is asked only after a statement's privileges have been checked. */
import { deserialize, serialize } from 'node:v8';
import { CacheCounts, CacheTier, type CacheEntry, type CacheReport } from '../../storage/cache-tier.ts';
import type { AggregateState } from '../aggregate/aggregator.ts';
import { DerivedCache } from './derived-cache.ts';

const ENTRY_BYTES = 256;
const LARGEST_SHARE = 1 / 16;
const DERIVED_SHARE = 1 / 2;

/** `asked` records a miss, so that a second one can be told from a first. */
type Contents = Buffer | 'asked' | 'tooLarge';

interface Entry extends CacheEntry {
  readonly key: string;
  readonly contents: Contents;
}

export class ResultCache {
  /** It takes a share of this cache's memory. */
  readonly derived: DerivedCache;
  private readonly counts = new CacheCounts();
  private readonly entries = new Map<string, Entry>();
  private readonly tier: CacheTier<Entry>;

  constructor(limit: number) {
    this.derived = new DerivedCache(DERIVED_SHARE * limit);
    this.tier = new CacheTier(limit - this.derived.limit, ({ key }) => this.entries.delete(key));
  }

  /** A copy of the states, or else why there are none. */
  get(key: string): AggregateState[] | 'new' | 'asked' | 'tooLarge' {
    const entry = this.entries.get(key);
    if (entry) entry.used = true;
    else this.put(key, 'asked');
    const contents = entry?.contents ?? 'new';
    this.counts[typeof contents === 'string' ? 'misses' : 'hits']++;
    return typeof contents === 'string' ? contents : deserialize(contents);
  }

  /** States that take more than `mostBytes` would cost as much to merge as to compute. */
  set(key: string, states: readonly AggregateState[], mostBytes: number): void {
    const bytes = serialize(states);
    this.put(key, bytes.length <= Math.min(mostBytes, LARGEST_SHARE * this.tier.limit) ? bytes : 'tooLarge');
  }

  report(): CacheReport {
    const { limit } = this.tier;
    return { ...this.counts, tier: 'memory', contents: 'results', softLimit: limit, limit };
  }

  private put(key: string, contents: Contents): void {
    const old = this.entries.get(key);
    if (old) this.tier.drop(old);
    const bytes = ENTRY_BYTES + (typeof contents === 'string' ? 0 : contents.length);
    const entry = { key, contents, bytes, counts: this.counts, used: false };
    if (this.tier.add(entry)) this.entries.set(key, entry);
  }
}
