/** An immutable map whose copies share a large base, so that a change does not cost a copy of every entry. */
export class LayeredMap<Key, Item extends object> {
  constructor(
    private readonly base: ReadonlyMap<Key, Item> = new Map(),
    /** Undefined marks a removed key. */
    private readonly recent: ReadonlyMap<Key, Item | undefined> = new Map(),
  ) {}

  get(key: Key): Item | undefined {
    return this.recent.has(key) ? this.recent.get(key) : this.base.get(key);
  }

  values(): Item[] {
    const items: Item[] = [];
    for (const [key, item] of this.base) if (!this.recent.has(key)) items.push(item);
    for (const item of this.recent.values()) if (item) items.push(item);
    return items;
  }

  with(changes: ReadonlyMap<Key, Item | undefined>): LayeredMap<Key, Item> {
    const recent = new Map([...this.recent, ...changes]);
    if (recent.size ** 2 <= this.base.size) return new LayeredMap(this.base, recent);
    const base = new Map(this.base);
    for (const [key, item] of recent) {
      if (item) base.set(key, item);
      else base.delete(key);
    }
    return new LayeredMap(base);
  }
}
