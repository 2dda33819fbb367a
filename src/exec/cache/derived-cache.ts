/** Holds what scans derive from cached columns, such as maps of their values. It counts against `--memory`. */
import { CacheCounts, CacheTier, type CacheEntry } from '../../storage/cache-tier.ts';

interface Entry extends CacheEntry {
  value: unknown;
}

/** An entry goes when it is evicted, or soon after its source does, since nothing then marks it as used. */
export class DerivedCache {
  private readonly counts = new CacheCounts();
  private readonly entries = new WeakMap<object, Record<string, Entry | undefined>>();
  private readonly tier: CacheTier<Entry>;

  constructor(readonly limit: number) {
    this.tier = new CacheTier(limit, (entry) => (entry.value = undefined));
  }

  /** Each `kind` names one type of value. */
  get<Derived>(source: object, kind: string): Derived | undefined {
    const entry = this.entries.get(source)?.[kind];
    if (entry) entry.used = true;
    return entry?.value as Derived | undefined;
  }

  set(source: object, kind: string, value: unknown, bytes: number): void {
    const kinds = this.entries.get(source) ?? {};
    if (kinds[kind]) this.tier.drop(kinds[kind]);
    const entry = { value, bytes, counts: this.counts, used: false };
    kinds[kind] = this.tier.add(entry) ? entry : undefined;
    this.entries.set(source, kinds);
  }
}
