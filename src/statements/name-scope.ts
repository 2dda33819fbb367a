import type { Catalog } from '../catalog/catalog.ts';
import { temporarySchemaName } from '../catalog/names.ts';
import { PG_CATALOG_SCHEMA } from '../catalog/objects.ts';
import { hasPrivilege } from '../catalog/privileges.ts';
import type { SettingValues } from './settings/settings.ts';

/** This is all that binding reads. A session keeps the same one until the catalog or a setting changes. */
export interface NameScope {
  readonly catalog: Catalog;
  readonly values: SettingValues;
  readonly role: number;
  readonly searchPath: readonly number[];
}

/** The path leaves out schemas that are missing, or that the role may not use. */
export function nameScope(
  catalog: Catalog,
  values: SettingValues,
  database: number,
  pid: number,
  currentRole = values.currentRole,
): NameScope {
  const temporary = catalog.schema(database, temporarySchemaName(pid));
  const listed = values.searchPath.flatMap((name) => {
    if (name === 'pg_temp') return temporary ? [temporary.oid] : [];
    const schema = catalog.schema(database, name === '$user' ? (catalog.get(currentRole)?.name ?? '') : name);
    if (!schema || (schema.temporary && schema !== temporary)) return [];
    return hasPrivilege({ catalog, database, currentRole }, schema, 'USAGE') ? [schema.oid] : [];
  });
  const implicit = [...(temporary ? [temporary.oid] : []), PG_CATALOG_SCHEMA].filter((oid) => !listed.includes(oid));
  return { catalog, values, role: currentRole, searchPath: [...new Set([...implicit, ...listed])] };
}
