/** Who and where the connection is, its settings, and what it may do to other connections. */
import { temporarySchemaName } from '../../catalog/names.ts';
import { PG_CATALOG_SCHEMA, type Schema } from '../../catalog/objects.ts';
import { SqlError } from '../../types/errors.ts';
import { splitNames } from '../../types/identifiers.ts';
import { sqlArray } from '../../types/value.ts';
import type { SessionServices } from '../context.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { defineEffect, defineSessionFunction } from './define.ts';

function nameOf(session: SessionServices, oid: number): string {
  const object = session.catalog.get(oid);
  if (!object) throw new SqlError('42704', `invalid role OID: ${oid}`);
  return object.name;
}

function searchedSchemas({ catalog, searchPath }: SessionServices): Schema[] {
  return searchPath.flatMap((oid) => catalog.getAs('schema', oid) ?? []);
}

/** Leaves out pg_catalog and the temporary schema unless the setting names them. New objects go in the first. */
export function listedSchemas(session: SessionServices): Schema[] {
  const listed = splitNames(session.getSetting('search_path')!)!;
  return searchedSchemas(session).filter(({ oid, name, temporary }) =>
    temporary ? listed.includes('pg_temp') : oid !== PG_CATALOG_SCHEMA || listed.includes(name),
  );
}

/** Tells whether the search path starts with the temporary schema, which is then made when it is first needed. */
export function createsInTemporarySchema(session: SessionServices): boolean {
  const listed = splitNames(session.getSetting('search_path')!)!;
  const first = listedSchemas(session).at(0);
  const at = listed.indexOf('pg_temp');
  if (at < 0 || !first || first.temporary) return at >= 0;
  return at < listed.indexOf(listed.includes(first.name) ? first.name : '$user');
}

function schemaNames(session: SessionServices, implicit: boolean): string[] {
  const names = (implicit ? searchedSchemas : listedSchemas)(session).map(({ name }) => name);
  const temporary = temporarySchemaName(session.backendPid);
  if (names.includes(temporary) || !createsInTemporarySchema(session)) return names;
  return names.toSpliced(names.length - listedSchemas(session).length, 0, temporary);
}

const identity: FunctionDefinition[] = [
  ...['current_user', 'current_role', 'user', 'getpgusername'].map((name) =>
    defineSessionFunction(
      { name, args: [], returns: 'name', doc: 'The role whose privileges apply.' },
      (session) => () => nameOf(session, session.currentRole),
    ),
  ),
  defineSessionFunction(
    { name: 'session_user', args: [], returns: 'name', doc: 'The role of the connection, whatever SET ROLE says.' },
    (session) => () => nameOf(session, session.sessionRole),
  ),
  defineSessionFunction(
    { name: 'current_database', args: [], returns: 'name', doc: 'The database of the connection.' },
    (session) => () => nameOf(session, session.database),
  ),
  defineSessionFunction(
    { name: 'current_schema', args: [], returns: 'name', doc: 'The first schema in the search path.' },
    (session) => () => schemaNames(session, false).at(0) ?? null,
  ),
  defineSessionFunction(
    {
      name: 'current_schemas',
      args: ['bool'],
      returns: 'name[]',
      doc: 'The schemas in the search path, with or without those searched implicitly.',
    },
    (session) => (implicit: boolean) => sqlArray(schemaNames(session, implicit)),
  ),
  defineSessionFunction(
    { name: 'pg_my_temp_schema', args: [], returns: 'oid', doc: "The connection's temporary schema, or 0." },
    (session) => () => session.searchPath.find((oid) => session.catalog.getAs('schema', oid)?.temporary) ?? 0,
  ),
  defineSessionFunction(
    {
      name: 'pg_is_other_temp_schema',
      args: ['oid'],
      returns: 'bool',
      doc: "Whether a schema holds another connection's temporary objects.",
    },
    (session) => (oid: number) =>
      session.catalog.getAs('schema', oid)?.temporary === true && !session.searchPath.includes(oid),
  ),
  defineSessionFunction(
    { name: 'pg_backend_pid', args: [], returns: 'int4', doc: 'The number of the connection.' },
    (session) => () => session.backendPid,
  ),
];

const server: FunctionDefinition[] = [
  defineSessionFunction(
    { name: 'version', args: [], returns: 'text', doc: 'The PostgreSQL version that the server speaks.' },
    (session) => () =>
      `PostgreSQL ${session.getSetting('server_version')!} on ${process.arch}-${process.platform}, Varve on Node.js ${process.versions.node}, 64-bit`,
  ),
  defineSessionFunction(
    { name: 'pg_postmaster_start_time', args: [], returns: 'timestamptz', doc: 'When the server started.' },
    (session) => () => session.server.startedAt,
  ),
  defineScalar({
    name: 'pg_is_in_recovery',
    args: [],
    returns: 'bool',
    doc: 'False: a server takes no connection until it has recovered.',
    body: () => false,
  }),
];

const settings: FunctionDefinition[] = [
  defineSessionFunction(
    {
      name: 'current_setting',
      args: ['text', 'bool'],
      defaults: ['false'],
      returns: 'text',
      doc: 'The value of a setting. With a true second argument, NULL for an unknown one.',
    },
    (session) => (name: string, missingOk: boolean) => {
      const value = session.getSetting(name);
      if (value === undefined && !missingOk)
        throw new SqlError('42704', `unrecognized configuration parameter "${name}"`);
      return value ?? null;
    },
  ),
  defineEffect(
    {
      name: 'set_config',
      args: ['text', 'text', 'bool'],
      returns: 'text',
      strict: false,
      doc: 'Changes a setting, for the transaction alone when the last argument is true.',
    },
    (session) => (name: string | null, value: string | null, local: boolean | null) => {
      if (name === null) throw new SqlError('22004', 'SET requires parameter name');
      return session.setSetting(name, value, local ?? false);
    },
  ),
];

const signals: FunctionDefinition[] = [
  defineEffect(
    {
      name: 'pg_cancel_backend',
      args: ['int4'],
      returns: 'bool',
      doc: "Cancels a connection's running statement.",
    },
    (session) => async (pid: number) => {
      await session.server.findBackends();
      return session.server.signal(pid, 'cancel');
    },
  ),
  defineEffect(
    {
      name: 'pg_terminate_backend',
      args: ['int4', 'int8'],
      argNames: ['pid', 'timeout'],
      defaults: ['0'],
      returns: 'bool',
      doc: 'Ends a connection, and waits up to `timeout` milliseconds for it to go.',
    },
    (session) => async (pid: number, timeout: bigint) => {
      if (timeout < 0n) throw new SqlError('22003', '"timeout" must not be negative');
      await session.server.findBackends();
      const isFound = session.server.signal(pid, 'terminate');
      if (isFound && timeout > 0n) await session.server.awaitEnd(pid, Number(timeout));
      return isFound;
    },
  ),
];

export const connectionFunctions: readonly FunctionDefinition[] = [...identity, ...server, ...settings, ...signals];
