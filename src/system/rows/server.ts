/** The catalogs of roles, databases, schemas and extensions. */
import { aclArray } from '../../catalog/acl.ts';
import { BOOTSTRAP_ROLE, type Database, type Extension, type Role } from '../../catalog/objects.ts';
import { liveDefaultGrants } from '../../catalog/privileges.ts';
import { UTF8_ENCODING } from '../../functions/system/information.ts';
import { sqlArray } from '../../types/value.ts';
import { EXTENSION_VERSIONS } from '../../ddl/extensions.ts';
import { currentDatabase } from '../../ddl/objects.ts';
import type { StatementContext } from '../../statements/context.ts';
import { byOid, isInDatabase, schemasOf, settingsArray, type Producers, type Row } from './shared.ts';

const DEFAULT_TABLESPACE = 1663;
const GLOBAL_TABLESPACE = 1664;
const HIDDEN_PASSWORD = '********';

export function rolesOf({ session }: StatementContext): Role[] {
  return byOid(session.catalog.all('role'));
}

export function databasesOf({ session }: StatementContext): Database[] {
  return byOid(session.catalog.all('database'));
}

export function extensionsOf(context: StatementContext): Extension[] {
  return byOid(context.session.catalog.all('extension').filter((extension) => isInDatabase(context, extension)));
}

function roleRow(role: Role, password: string | undefined): Row {
  return {
    oid: role.oid,
    rolname: role.name,
    rolsuper: role.superuser,
    rolinherit: role.inherit,
    rolcreaterole: role.createRole,
    rolcreatedb: role.createDatabase,
    rolcanlogin: role.login,
    rolreplication: role.replication ?? false,
    rolbypassrls: role.bypassRowSecurity ?? false,
    rolconnlimit: role.connectionLimit,
    rolpassword: password,
    rolvaliduntil: role.validUntil && BigInt(role.validUntil),
    rolconfig: settingsArray(Object.entries(role.settings)),
  };
}

function userRows(context: StatementContext, password: (role: Role) => string | undefined): Row[] {
  return rolesOf(context)
    .filter(({ login }) => login)
    .map((role) => {
      const row = roleRow(role, password(role));
      return {
        usename: row.rolname,
        usesysid: row.oid,
        usecreatedb: row.rolcreatedb,
        usesuper: row.rolsuper,
        userepl: row.rolreplication,
        usebypassrls: row.rolbypassrls,
        passwd: row.rolpassword,
        valuntil: row.rolvaliduntil,
        useconfig: row.rolconfig,
      };
    });
}

function settingRows(context: StatementContext): Row[] {
  const databases = databasesOf(context);
  const row = (setdatabase: number, setrole: number, settings: Readonly<Record<string, string>> = {}): Row => {
    return { setdatabase, setrole, setconfig: settingsArray(Object.entries(settings)) };
  };
  return [
    ...databases.map(({ oid, settings }) => row(oid, 0, settings)),
    ...rolesOf(context).flatMap((role) => [
      row(0, role.oid, role.settings),
      ...databases.map(({ oid }) => row(oid, role.oid, role.databaseSettings?.[oid])),
    ]),
  ].filter(({ setconfig }) => setconfig);
}

function availableExtensions({ session }: StatementContext): Row[] {
  return Object.entries(EXTENSION_VERSIONS).map(([name, version]) => {
    const installed = session.catalog.extension(session.database, name) !== undefined;
    const state = { installed, installed_version: installed ? version : null };
    return { name, version, default_version: version, ...state, superuser: false, trusted: true, relocatable: false };
  });
}

export const SERVER_ROWS: Producers = {
  pg_authid: (context) => rolesOf(context).map((role) => roleRow(role, role.verifier)),
  pg_roles: (context) => rolesOf(context).map((role) => roleRow(role, HIDDEN_PASSWORD)),
  pg_shadow: (context) => userRows(context, ({ verifier }) => verifier),
  pg_user: (context) => userRows(context, () => HIDDEN_PASSWORD),
  pg_group(context) {
    const roles = rolesOf(context);
    const members = (group: number): number[] =>
      roles.filter(({ memberOf }) => memberOf.some(({ role }) => role === group)).map(({ oid }) => oid);
    return roles
      .filter(({ login }) => !login)
      .map(({ oid, name }) => ({ groname: name, grosysid: oid, grolist: () => sqlArray(members(oid)) }));
  },
  pg_auth_members: (context) =>
    rolesOf(context).flatMap(({ oid, memberOf }) =>
      memberOf.map(({ role, admin, grantor }) => ({ roleid: role, member: oid, grantor, admin_option: admin })),
    ),
  pg_db_role_setting: settingRows,
  pg_database: (context) =>
    databasesOf(context).map((database) => ({
      oid: database.oid,
      datname: database.name,
      datdba: database.owner,
      encoding: UTF8_ENCODING,
      datlocprovider: 'c',
      datallowconn: database.allowConnections,
      datconnlimit: database.connectionLimit,
      dattablespace: DEFAULT_TABLESPACE,
      datcollate: 'C',
      datctype: 'C',
      datacl: aclArray(context.session.catalog, database.grants),
    })),
  pg_tablespace: () => [
    { oid: DEFAULT_TABLESPACE, spcname: 'pg_default', spcowner: BOOTSTRAP_ROLE },
    { oid: GLOBAL_TABLESPACE, spcname: 'pg_global', spcowner: BOOTSTRAP_ROLE },
  ],
  pg_namespace: (context) =>
    schemasOf(context).map(({ oid, name, owner, grants }) => {
      return { oid, nspname: name, nspowner: owner, nspacl: aclArray(context.session.catalog, grants) };
    }),
  pg_default_acl: (context) =>
    liveDefaultGrants(context.session.catalog, currentDatabase(context)).map(({ oid, role, schema, kind, grants }) => ({
      oid,
      defaclrole: role,
      defaclnamespace: schema,
      defaclobjtype: { table: 'r', sequence: 'S', schema: 'n', routine: 'f' }[kind],
      defaclacl: aclArray(context.session.catalog, grants),
    })),
  pg_extension: (context) =>
    extensionsOf(context).map(({ oid, name, owner, schema }) => {
      return { oid, extname: name, extowner: owner, extnamespace: schema, extversion: EXTENSION_VERSIONS[name] };
    }),
  pg_available_extensions: availableExtensions,
  pg_available_extension_versions: availableExtensions,
};
