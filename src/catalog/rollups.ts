import type { Catalog } from './catalog.ts';
import { dependentsOf } from './dependents.ts';
import type { CatalogObject, RollupView } from './objects.ts';

export function isRollup(object: CatalogObject | undefined): object is RollupView {
  return object?.kind === 'view' && object.rollup !== undefined;
}

export function rollupsOn(catalog: Catalog, table: number): RollupView[] {
  return dependentsOf(catalog, table)
    .map(({ object }) => object)
    .filter(isRollup);
}
