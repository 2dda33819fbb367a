import type { Catalog } from './catalog.ts';
import { dependentsOf } from './dependents.ts';
import type { CatalogObject, RollupView, Table } from './objects.ts';

export function isRollup(object: CatalogObject | undefined): object is RollupView {
  return object?.kind === 'view' && object.rollup !== undefined;
}

export function rollupsOn(catalog: Catalog, table: number): RollupView[] {
  return dependentsOf(catalog, table)
    .map(({ object }) => object)
    .filter(isRollup);
}

/** The table that a rollup's rows are stored in, or the table itself. Its time column is the one that retention goes by. */
export function storedTable(catalog: Catalog, relation: Table | RollupView): Table {
  return relation.kind === 'table' ? relation : catalog.getAs('table', relation.rollup.partials)!;
}

/** An interval's text, or undefined when rows are kept for ever. */
export function retentionOf(relation: Table | RollupView): string | undefined {
  return relation.kind === 'table' ? relation.options.retention : relation.rollup.retention;
}

/** What can have a retention. */
export function isRetainable(object: CatalogObject | undefined): object is Table | RollupView {
  return object?.kind === 'table' || isRollup(object);
}
