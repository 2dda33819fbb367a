/** The objects that exist before any DDL has run, and the life of temporary schemas. */
import type { Catalog } from '../catalog/catalog.ts';
import { TEMPORARY_PREFIX, temporarySchemaName } from '../catalog/names.ts';
import {
  BOOTSTRAP_ROLE,
  CHECKPOINT_ROLE,
  DATABASE_OWNER_ROLE,
  INFORMATION_SCHEMA,
  PG_CATALOG_SCHEMA,
  PUBLIC_ROLE,
  READ_ALL_DATA_ROLE,
  READ_ALL_STATS_ROLE,
  SIGNAL_BACKEND_ROLE,
  TIMESCALE_SCHEMA,
  VARVE_EXTENSION,
  VARVE_SCHEMA,
  WRITE_ALL_DATA_ROLE,
  type CatalogChange,
  type CatalogObject,
  type Database,
  type Role,
  type Schema,
} from '../catalog/objects.ts';
import { defaultGrants, grantsTo } from '../catalog/privileges.ts';
import { SYSTEM_RELATIONS } from './relations.ts';

const FIRST_DATABASE = 5;
const FIRST_PUBLIC_SCHEMA = 2200;
const MONITOR_ROLE = 3373;
const PLPGSQL_EXTENSION = 13_002;

export function newRole(oid: number, name: string): Role {
  return {
    kind: 'role',
    oid,
    name,
    parent: 0,
    superuser: false,
    login: false,
    createDatabase: false,
    createRole: false,
    inherit: true,
    connectionLimit: -1,
    memberOf: [],
    settings: {},
  };
}

export function newDatabase(oid: number, name: string, owner: number): Database {
  const limits = { connectionLimit: -1, allowConnections: true };
  return { kind: 'database', oid, name, parent: 0, owner, ...limits, defaultGrants: [], settings: {} };
}

function openSchema(oid: number, name: string, parent: number, owner: number): Schema {
  const grants = [...defaultGrants('schema', owner), ...grantsTo(PUBLIC_ROLE, owner, ['USAGE'])];
  return { kind: 'schema', oid, name, parent, owner, grants };
}

export function publicSchema(oid: number, database: number): Schema {
  return { ...openSchema(oid, 'public', database, DATABASE_OWNER_ROLE), comment: 'standard public schema' };
}

export function builtInObjects(): CatalogObject[] {
  return [
    newRole(DATABASE_OWNER_ROLE, 'pg_database_owner'),
    newRole(READ_ALL_DATA_ROLE, 'pg_read_all_data'),
    newRole(WRITE_ALL_DATA_ROLE, 'pg_write_all_data'),
    newRole(READ_ALL_STATS_ROLE, 'pg_read_all_stats'),
    newRole(SIGNAL_BACKEND_ROLE, 'pg_signal_backend'),
    newRole(CHECKPOINT_ROLE, 'pg_checkpoint'),
    {
      ...newRole(MONITOR_ROLE, 'pg_monitor'),
      memberOf: [{ role: READ_ALL_STATS_ROLE, admin: false, grantor: BOOTSTRAP_ROLE }],
    },
    { ...openSchema(PG_CATALOG_SCHEMA, 'pg_catalog', 0, BOOTSTRAP_ROLE), comment: 'system catalog schema' },
    openSchema(INFORMATION_SCHEMA, 'information_schema', 0, BOOTSTRAP_ROLE),
    openSchema(VARVE_SCHEMA, 'varve', 0, BOOTSTRAP_ROLE),
    openSchema(TIMESCALE_SCHEMA, 'timescaledb_information', 0, BOOTSTRAP_ROLE),
    {
      kind: 'extension',
      oid: PLPGSQL_EXTENSION,
      name: 'plpgsql',
      parent: 0,
      owner: BOOTSTRAP_ROLE,
      schema: PG_CATALOG_SCHEMA,
      comment: 'PL/pgSQL procedural language',
    },
    {
      kind: 'extension',
      oid: VARVE_EXTENSION,
      name: 'varve',
      parent: 0,
      owner: BOOTSTRAP_ROLE,
      schema: PG_CATALOG_SCHEMA,
      comment: 'the state of storage and of the cluster',
    },
    ...SYSTEM_RELATIONS,
  ];
}

/** Creates the role and the database `postgres`. */
export function firstStartChanges(verifier: string): CatalogChange[] {
  const powers = {
    superuser: true,
    createDatabase: true,
    createRole: true,
    replication: true,
    bypassRowSecurity: true,
  };
  const comment = 'default administrative connection database';
  return [
    { put: { ...newRole(BOOTSTRAP_ROLE, 'postgres'), ...powers, login: true, verifier } },
    { put: { ...newDatabase(FIRST_DATABASE, 'postgres', BOOTSTRAP_ROLE), comment } },
    { put: publicSchema(FIRST_PUBLIC_SCHEMA, FIRST_DATABASE) },
  ];
}

/** Open to every role, because its connection may SET ROLE. Other connections are kept out by name. */
export function newTemporarySchema(oid: number, database: number, pid: number): Schema {
  return { ...openSchema(oid, temporarySchemaName(pid), database, BOOTSTRAP_ROLE), temporary: true };
}

/** Removes the temporary schemas of the connections that have ended. */
export function dropTemporarySchemas(catalog: Catalog, hasEnded: (pid: number) => boolean): CatalogChange[] {
  return catalog
    .all('schema')
    .filter((schema) => schema.temporary && hasEnded(Number(schema.name.slice(TEMPORARY_PREFIX.length))))
    .flatMap((schema) => [...catalog.children(schema.oid), schema])
    .map(({ oid }) => ({ drop: oid }));
}
