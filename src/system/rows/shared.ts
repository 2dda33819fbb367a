/** What the producers of system rows have in common. */
import type { TableIndex } from '../../catalog/catalog.ts';
import { TIMESCALE_SCHEMA, type CatalogObject, type Relation, type Schema } from '../../catalog/objects.ts';
import { standInFor } from '../../catalog/rollup-indexes.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import type { StatementContext } from '../../statements/context.ts';

/**
 * By column name. A function is called only if its column is read. A column left out is NULL or, where it cannot be,
 * its type's zero.
 */
export type Row = Readonly<Record<string, Value | undefined | (() => Value | undefined)>>;

/** By relation name. */
export type Producers = Readonly<
  Partial<Record<string, (context: StatementContext) => readonly Row[] | Promise<readonly Row[]>>>
>;

export function byOid<Item extends { readonly oid: number }>(items: Item[]): Item[] {
  return items.sort((a, b) => a.oid - b.oid);
}

/** timescaledb_information can be read in any database, but is listed only where the extension has been created. */
export function isInDatabase({ session }: StatementContext, { oid, parent }: CatalogObject): boolean {
  if (oid === TIMESCALE_SCHEMA) return session.catalog.extension(session.database, 'timescaledb') !== undefined;
  return parent === 0 || parent === session.database;
}

export function schemasOf(context: StatementContext): Schema[] {
  return byOid(context.session.catalog.all('schema').filter((schema) => isInDatabase(context, schema)));
}

/** Those of the current database. */
export function relationsOf<Kind extends Relation['kind'] = Relation['kind']>(
  context: StatementContext,
  ...kinds: Kind[]
): Extract<Relation, { kind: Kind }>[] {
  const { catalog } = context.session;
  const wanted = kinds.length > 0 ? kinds : (['system', 'table', 'view', 'sequence'] as const);
  const relations = wanted.flatMap((kind): Relation[] => catalog.all(kind));
  return byOid(relations.filter(({ parent }) => isInDatabase(context, catalog.get(parent)!))) as Extract<
    Relation,
    { kind: Kind }
  >[];
}

export function indexesOf(context: StatementContext): TableIndex[] {
  const tables = [...relationsOf(context, 'table'), ...relationsOf(context, 'view').filter(isRollup).map(standInFor)];
  return tables.flatMap((table) => table.indexes.map((index) => ({ table, index })));
}

export function nameOf({ session }: StatementContext, oid: number): string | undefined {
  return session.catalog.get(oid)?.name;
}

/** As the catalog presents it. */
export function presentedKind(relation: Relation): 'table' | 'view' | 'sequence' {
  return relation.kind === 'system' ? relation.presentedAs : relation.kind;
}

/** `{name=value,...}`, or NULL when there are none. */
export function settingsArray(entries: readonly (readonly [string, string])[]): SqlArray | null {
  return entries.length > 0 ? sqlArray(entries.map(([name, value]) => `${name}=${value}`)) : null;
}

/** An int2vector or oidvector, which counts from 0. */
export function vectorValue(items: readonly number[]): SqlArray {
  return sqlArray(items, 0);
}
