/** What stops working, or goes too, when an object is dropped. */
import type { Catalog } from './catalog.ts';
import { relationsIn } from './definitions.ts';
import type { CatalogObject, ForeignKey, Table, TableColumn, View } from './objects.ts';
import { objectsUsedBy } from './routines.ts';

export type Dependent =
  /** An automatic one goes without CASCADE, as a serial column's sequence does. */
  | { readonly object: CatalogObject; readonly automatic: boolean }
  /** A column's default. */
  | { readonly object: Table; readonly column: TableColumn }
  /** A foreign key that refers to the object. */
  | { readonly object: Table; readonly key: ForeignKey }
  /** A part of a table that calls the routine. */
  | { readonly object: Table | View; readonly part: Part };

export interface Part {
  readonly kind: 'constraint' | 'index' | 'column' | 'trigger';
  readonly name: string;
}

function* storedTexts({ checks, indexes, columns }: Table): Iterable<readonly [Part, string | undefined]> {
  for (const { name, sql } of checks) yield [{ kind: 'constraint', name }, sql];
  for (const { name, keys, predicate } of indexes)
    yield [{ kind: 'index', name }, [predicate, ...keys.map(({ expression }) => expression)].join(' ')];
  for (const { name, generation, hidden } of columns) if (!hidden) yield [{ kind: 'column', name }, generation];
}

function* dependencies(catalog: Catalog, object: CatalogObject): Iterable<readonly [number, Dependent]> {
  const holder = catalog.get(object.parent)?.kind;
  yield [object.parent, { object, automatic: holder === 'database' || holder === 'view' }];
  if (object.kind === 'extension') yield [object.schema, { object, automatic: false }];
  if (object.kind === 'sequence' && object.ownedBy) yield [object.ownedBy.table, { object, automatic: true }];
  if (object.kind === 'job')
    for (const oid of [object.routine, object.check ?? []].flat()) yield [oid, { object, automatic: false }];
  if (object.kind === 'subscription')
    for (const oid of [object.target ?? [], object.deadLetters].flat()) yield [oid, { object, automatic: false }];
  if (object.kind === 'view')
    for (const oid of new Set([...object.sources, ...(object.routines ?? [])].map((source) => source.oid)))
      yield [oid, { object, automatic: false }];
  if (object.kind === 'table' || object.kind === 'view')
    for (const { name, routine, when = '' } of object.triggers ?? [])
      for (const oid of new Set([routine, ...relationsIn(when)]))
        yield [oid, { object, part: { kind: 'trigger', name } }];
  if (object.kind === 'routine') {
    const inDefaults = object.parameters.flatMap((parameter) => relationsIn(parameter.default ?? ''));
    for (const oid of new Set([...objectsUsedBy(object), ...inDefaults])) yield [oid, { object, automatic: false }];
  }
  if (object.kind === 'table')
    for (const [part, sql = ''] of storedTexts(object))
      for (const oid of new Set(relationsIn(sql))) if (catalog.getAs('routine', oid)) yield [oid, { object, part }];
  // A rollup and its history go together.
  if (object.kind === 'table' && object.history && object.parent !== object.history.rollup) {
    yield [object.history.rollup, { object, automatic: true }];
    yield [object.oid, { object: catalog.get(object.history.rollup)!, automatic: false }];
  }
  if (object.kind === 'table') for (const key of object.foreignKeys ?? []) yield [key.parent, { object, key }];
  if (object.kind === 'table')
    for (const column of object.columns)
      for (const oid of relationsIn(column.default ?? '')) yield [oid, { object, column }];
}

const indexed = new WeakMap<Catalog, Map<number, Dependent[]>>();

/** In the order of their creation. */
export function dependentsOf(catalog: Catalog, oid: number): readonly Dependent[] {
  let byOid = indexed.get(catalog);
  if (!byOid) {
    indexed.set(catalog, (byOid = new Map()));
    for (const object of catalog.stored().sort((a, b) => a.oid - b.oid)) {
      for (const [target, dependent] of dependencies(catalog, object)) {
        if (!byOid.has(target)) byOid.set(target, []);
        byOid.get(target)!.push(dependent);
      }
    }
  }
  return byOid.get(oid) ?? [];
}
