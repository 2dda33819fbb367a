/** Finds objects by name along a search path, with PostgreSQL's errors. */
import { SqlError } from '../types/errors.ts';
import type { Catalog, TableIndex } from './catalog.ts';
import { PG_CATALOG_SCHEMA, type Relation, type Schema } from './objects.ts';

export interface NameContext {
  readonly catalog: Catalog;
  readonly database: number;
  /** OIDs of the schemas searched, with the temporary schema and pg_catalog in their places. */
  readonly searchPath: readonly number[];
}

export interface QualifiedName {
  readonly database?: string;
  readonly schema?: string;
  readonly name: string;
  readonly location?: number;
}

/** From the one to three parts of a dotted name. */
export function qualifiedName(parts: readonly string[], location?: number): QualifiedName {
  if (parts.length > 3) {
    throw new SqlError('42601', `improper qualified name (too many dotted names): ${parts.join('.')}`, { location });
  }
  return { database: parts.at(-3), schema: parts.at(-2), name: parts.at(-1)!, location };
}

export function displayName({ schema, name }: QualifiedName): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

/** A name may repeat the current database, but not reach into another. */
export function checkDatabase(context: NameContext, name: QualifiedName): void {
  if (name.database === undefined || name.database === context.catalog.get(context.database)?.name) return;
  const message = `cross-database references are not implemented: "${name.database}.${displayName(name)}"`;
  throw new SqlError('0A000', message, { location: name.location });
}

/** `pg_temp` stands for the connection's temporary schema. */
export function findSchema({ catalog, database, searchPath }: NameContext, name: string): Schema | undefined {
  if (name !== 'pg_temp') return catalog.schema(database, name);
  return searchPath.map((oid) => catalog.getAs('schema', oid)).find((schema) => schema?.temporary);
}

export function lookupSchema(context: NameContext, name: string, location?: number): Schema {
  const schema = findSchema(context, name);
  if (!schema) throw new SqlError('3F000', `schema "${name}" does not exist`, { location });
  return schema;
}

/** Relations and indexes share names, so either hides the other further along the path. */
export function findRelationOrIndex(context: NameContext, name: QualifiedName): Relation | TableIndex | undefined {
  checkDatabase(context, name);
  const schemas = name.schema === undefined ? context.searchPath : [findSchema(context, name.schema)?.oid];
  for (const schema of schemas) {
    if (schema === undefined) continue;
    const found = context.catalog.relation(schema, name.name) ?? context.catalog.index(schema, name.name);
    if (found) return found;
  }
  return name.schema === undefined ? undefined : viewOfExtension(context, schemas[0], name.name);
}

/** An extension's views are built into pg_catalog, and tools also look for them in the schema that it was created in. */
function viewOfExtension(
  { catalog, database }: NameContext,
  schema: number | undefined,
  name: string,
): Relation | undefined {
  const extension = catalog.extension(database, name.replace(/_info$/, ''));
  return extension && extension.schema === schema ? catalog.relation(PG_CATALOG_SCHEMA, name) : undefined;
}

export function lookupRelation(context: NameContext, name: QualifiedName): Relation {
  const found = findRelationOrIndex(context, name);
  const { location } = name;
  if (!found) throw new SqlError('42P01', `relation "${displayName(name)}" does not exist`, { location });
  if ('index' in found) throw new SqlError('42809', `"${name.name}" is an index`, { location });
  return found;
}

export function isTemporary(catalog: Catalog, relation: number): boolean {
  return catalog.getAs('schema', catalog.get(relation)?.parent ?? 0)?.temporary ?? false;
}
