/** Finds foreign keys from either end, and spells them. */
import type { Catalog } from './catalog.ts';
import { columnList } from './definitions.ts';
import { dependentsOf } from './dependents.ts';
import { shortestName, type NameScope } from './names.ts';
import type { ForeignKey, ReferentialAction, Table } from './objects.ts';

/** A foreign key with its two tables, which may be one. */
export interface Reference {
  readonly key: ForeignKey;
  readonly child: Table;
  readonly parent: Table;
}

export function referencesFrom(catalog: Catalog, child: Table): Reference[] {
  return (child.foreignKeys ?? []).map((key) => {
    return { key, child, parent: key.parent === child.oid ? child : catalog.getAs('table', key.parent)! };
  });
}

export function referencesTo(catalog: Catalog, parent: Table): Reference[] {
  if (!parent.indexes.some(({ unique }) => unique)) return [];
  return dependentsOf(catalog, parent.oid)
    .flatMap((dependent) => ('key' in dependent ? { key: dependent.key, child: dependent.object, parent } : []))
    .sort((a, b) => a.key.oid - b.key.oid);
}

export function referenceByOid(catalog: Catalog, oid: number): Reference | undefined {
  const child = catalog.tableOfPart(oid);
  return child && referencesFrom(catalog, child).find(({ key }) => key.oid === oid);
}

/** PostgreSQL enforces foreign keys with triggers, and tools look for them only in tables that have some. */
export function hasReferences(catalog: Catalog, table: Table): boolean {
  return !!table.foreignKeys?.length || referencesTo(catalog, table).length > 0;
}

export function foreignKeyDefinition(scope: NameScope, { key, child, parent }: Reference): string {
  const clauses = [
    `FOREIGN KEY ${columnList(child, key.columns)}`,
    `REFERENCES ${shortestName(scope, parent)}${columnList(parent, key.parentColumns)}`,
    key.matchFull && 'MATCH FULL',
    key.onUpdate !== 'NO ACTION' && `ON UPDATE ${key.onUpdate}`,
    key.onDelete !== 'NO ACTION' && `ON DELETE ${key.onDelete}`,
    key.resetColumns && columnList(child, key.resetColumns),
    key.deferrable && 'DEFERRABLE',
    key.initiallyDeferred && 'INITIALLY DEFERRED',
    key.notValid && 'NOT VALID',
  ];
  return clauses.filter(Boolean).join(' ');
}

/** By action, this is the letter that the parser and `pg_constraint` have for it. */
export const ACTION_LETTERS: Readonly<Record<ReferentialAction, string>> = {
  'NO ACTION': 'a',
  RESTRICT: 'r',
  CASCADE: 'c',
  'SET NULL': 'n',
  'SET DEFAULT': 'd',
};
