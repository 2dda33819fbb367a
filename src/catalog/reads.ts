/** Notes what a piece of work looked up in a catalog, so that its result can be kept while those answers hold. */
import type { Catalog } from './catalog.ts';
import { LayeredMap } from './layered-map.ts';
import type { CatalogObject } from './objects.ts';

/** Passes each look-up on to a map, and notes the answer. An absent key is an answer too. */
export class TrackedMap<Key> extends LayeredMap<Key, CatalogObject> {
  private readonly answers = new Map<Key, CatalogObject | undefined>();
  private wasListed = false;

  constructor(private readonly source: LayeredMap<Key, CatalogObject>) {
    super();
  }

  override get(key: Key): CatalogObject | undefined {
    const object = this.source.get(key);
    this.answers.set(key, object);
    return object;
  }

  override values(): CatalogObject[] {
    this.wasListed = true;
    return this.source.values();
  }

  override with(changes: ReadonlyMap<Key, CatalogObject | undefined>): LayeredMap<Key, CatalogObject> {
    this.wasListed = true;
    return this.source.with(changes);
  }

  /** Objects are immutable, so one that has not been replaced has not changed. */
  holdsIn(other: LayeredMap<Key, CatalogObject>): boolean {
    if (this.wasListed) return other === this.source;
    for (const [key, object] of this.answers) if (other.get(key) !== object) return false;
    return true;
  }
}

export interface CatalogReads {
  /** This answers as the catalog that it was made from does. Only what is read through it is noted. */
  readonly catalog: Catalog;
  /** Whether `other` would have given the same answers. */
  holdIn(other: Catalog): boolean;
}
