/** The system relations as catalog objects. */
import {
  BOOTSTRAP_ROLE,
  INFORMATION_SCHEMA,
  PG_CATALOG_SCHEMA,
  PUBLIC_ROLE,
  TIMESCALE_SCHEMA,
  VARVE_SCHEMA,
  type SystemRelation,
} from '../catalog/objects.ts';
import { defaultGrants, grantsTo } from '../catalog/privileges.ts';
import { T, type BaseTypeName } from '../types/sql-type.ts';
import { CATALOG_TABLES } from './columns/catalog-tables.ts';
import { CATALOG_VIEWS } from './columns/catalog-views.ts';
import { parseColumns, type Declarations, type DeclaredColumn } from './columns/declaration.ts';
import { INFORMATION_VIEWS } from './columns/information-schema.ts';
import { STATISTICS_VIEWS } from './columns/statistics-views.ts';
import { TIMESCALE_VIEWS } from './columns/timescale-views.ts';
import { VARVE_VIEWS } from './columns/varve-views.ts';

export interface DeclaredRelation extends SystemRelation {
  readonly columns: readonly DeclaredColumn[];
}

/** Only superusers read these. The first two hold password verifiers. */
const RESTRICTED = `pg_authid pg_shadow pg_statistic pg_statistic_ext_data pg_largeobject pg_user_mapping pg_config
  pg_file_settings pg_hba_file_rules pg_ident_file_mappings pg_replication_origin_status pg_shmem_allocations
  pg_backend_memory_contexts`.split(/\s+/);

const TABLE_OID: DeclaredColumn = { name: 'tableoid', type: T.oid, nullable: false, hidden: true };

function declare(
  declarations: Declarations,
  parent: number,
  presentedAs: SystemRelation['presentedAs'],
  defaultType: BaseTypeName,
): DeclaredRelation[] {
  return Object.entries(declarations).map(([name, [oid, text]]) => {
    const columns = parseColumns(text, defaultType);
    const readers = RESTRICTED.includes(name) ? [] : grantsTo(PUBLIC_ROLE, BOOTSTRAP_ROLE, ['SELECT']);
    return {
      kind: 'system',
      oid,
      name,
      parent,
      presentedAs,
      owner: BOOTSTRAP_ROLE,
      grants: [...defaultGrants('system', BOOTSTRAP_ROLE), ...readers],
      columns:
        presentedAs === 'table' ? [...columns, TABLE_OID] : columns.map((column) => ({ ...column, nullable: true })),
    };
  });
}

export const SYSTEM_RELATIONS: readonly DeclaredRelation[] = [
  ...declare(CATALOG_TABLES, PG_CATALOG_SCHEMA, 'table', 'oid'),
  ...declare(CATALOG_VIEWS, PG_CATALOG_SCHEMA, 'view', 'text'),
  ...declare(STATISTICS_VIEWS, PG_CATALOG_SCHEMA, 'view', 'text'),
  ...declare(INFORMATION_VIEWS, INFORMATION_SCHEMA, 'view', 'name'),
  ...declare(VARVE_VIEWS, VARVE_SCHEMA, 'view', 'text'),
  ...declare(TIMESCALE_VIEWS, TIMESCALE_SCHEMA, 'view', 'name'),
];
