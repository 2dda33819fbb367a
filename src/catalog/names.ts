/** How objects are spelled for one connection: with their schema, unless its search path finds them. */
import { quoteIdent } from '../types/identifiers.ts';
import { formatType } from '../types/modifiers.ts';
import { arrayOf, typeName, typeOfOid } from '../types/sql-type.ts';
import type { Catalog } from './catalog.ts';

/** `SessionServices` is one. */
export interface NameScope {
  readonly catalog: Catalog;
  readonly searchPath: readonly number[];
}

/** A relation or an index. */
export interface SchemaMember {
  readonly name: string;
  readonly parent: number;
}

/** Types that only signatures mention. */
export const PSEUDO_TYPES = {
  cstring: 2275,
  any: 2276,
  anyarray: 2277,
  trigger: 2279,
  language_handler: 2280,
  internal: 2281,
  anyelement: 2283,
  anynonarray: 2776,
  fdw_handler: 3115,
  anyenum: 3500,
  anyrange: 3831,
  event_trigger: 3838,
  anycompatible: 5077,
  anycompatiblearray: 5078,
} as const;

export const TEMPORARY_PREFIX = 'pg_temp_';

export function temporarySchemaName(pid: number): string {
  return TEMPORARY_PREFIX + pid;
}

/** By name, with their OIDs. */
export const COLLATIONS: Readonly<Record<string, number>> = { default: 100, C: 950, POSIX: 951, ucs_basic: 12_340 };

/** OIDs are unique across the server, but a connection knows only those of its own database and the shared ones. */
export function isInOtherDatabase(catalog: Catalog, database: number, oid: number): boolean {
  let object = catalog.get(oid) ?? catalog.tableOfPart(oid);
  while (object && object.parent !== 0 && object.parent !== database) {
    object = catalog.get(object.parent);
    if (object?.kind === 'database') return true;
  }
  return false;
}

export function schemaMember(catalog: Catalog, oid: number): SchemaMember | undefined {
  const found = catalog.indexByOid(oid);
  return found ? { name: found.index.name, parent: found.table.parent } : catalog.relationByOid(oid);
}

/** Of the relation or index of that name. */
export function memberOid(catalog: Catalog, schema: number, name: string): number | undefined {
  return (catalog.relation(schema, name) ?? catalog.index(schema, name)?.index)?.oid;
}

export function isVisible({ catalog, searchPath }: NameScope, { name, parent }: SchemaMember): boolean {
  return searchPath.find((schema) => memberOid(catalog, schema, name) !== undefined) === parent;
}

export function qualifiedName(catalog: Catalog, { name, parent }: SchemaMember): string {
  // The parent of a rollup's own table is the view.
  const schema = catalog.get(parent)!;
  return `${schema.kind === 'schema' && schema.temporary ? 'pg_temp' : quoteIdent(schema.name)}.${quoteIdent(name)}`;
}

export function shortestName(scope: NameScope, member: SchemaMember): string {
  return isVisible(scope, member) ? quoteIdent(member.name) : qualifiedName(scope.catalog, member);
}

/** As `format_type` prints it. A relation's row type has the relation's OID. */
export function spellType(scope: NameScope, oid: number, typmod: number | null): string | undefined {
  const type = typeOfOid(oid);
  if (!type) {
    const relation = scope.catalog.relationByOid(oid);
    const pseudo = Object.entries(PSEUDO_TYPES).find(([, pseudoOid]) => pseudoOid === oid)?.[0];
    return relation ? shortestName(scope, relation) : pseudo && quoteIdent(pseudo);
  }
  if (typmod === null) return typeName(type);
  return formatType(type.name === 'array' ? arrayOf({ ...type.element!, typmod }) : { ...type, typmod });
}
