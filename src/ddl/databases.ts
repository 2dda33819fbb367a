import { setTimeout } from 'node:timers/promises';
import type { AlterDatabaseSetStmt, AlterDatabaseStmt, CreatedbStmt, DefElem, DropdbStmt } from '@pgsql/types';
import type { Database } from '../catalog/objects.ts';
import { signalBackend } from '../statements/backends.ts';
import type { Backend, StatementContext } from '../statements/context.ts';
import { newDatabase, publicSchema } from '../system/bootstrap.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { dropObjects } from './dependencies.ts';
import { failOrSkip, lockName, lockOwnDatabase, pin, put, roleNamed, roleOf, requireMembership } from './objects.ts';
import { changedSettings } from './stored-settings.ts';
import { connectionLimitOf, optionFlag, optionsByName, optionText } from './syntax.ts';

/** How long other connections get to finish closing. */
const CLOSING_WAIT_MS = 5000;
const CLOSING_POLL_MS = 10;

const C_LOCALE = /^(C|POSIX)(\.utf-?8)?$/i;

/** The options for which every database is alike, and the values that say so. */
const FIXED_OPTIONS: Readonly<Record<string, RegExp>> = {
  template: /^template[01]$/,
  encoding: /^(utf-?8|unicode|6)$/i,
  locale: C_LOCALE,
  lc_collate: C_LOCALE,
  lc_ctype: C_LOCALE,
  locale_provider: /^libc$/i,
  tablespace: /^pg_default$/,
  is_template: /^(false|off|0)$/i,
  strategy: /^(wal_log|file_copy)$/i,
};

export function requireCreateDatabase({ session }: StatementContext, action: string): void {
  const role = session.catalog.getAs('role', session.currentRole);
  if (!role?.superuser && !role?.createDatabase) throw new SqlError('42501', `permission denied to ${action}`);
}

function withOption(database: Database, option: DefElem): Database {
  const { defname: name = '', location } = option;
  if (name === 'connection_limit') return { ...database, connectionLimit: option.arg ? connectionLimitOf(option) : -1 };
  if (name === 'allow_connections') return { ...database, allowConnections: optionFlag(option) };
  if (!Object.hasOwn(FIXED_OPTIONS, name)) throw new SqlError('42601', `option "${name}" not recognized`, { location });
  if (option.arg && !FIXED_OPTIONS[name].test(optionText(option)))
    throw unsupported(`a database with ${name.toUpperCase()} "${optionText(option)}"`, location);
  return database;
}

async function claimDatabaseName(context: StatementContext, name: string): Promise<void> {
  await lockName(context, 'database', name);
  if (context.transaction.catalog.database(name)) throw new SqlError('42P04', `database "${name}" already exists`);
}

export async function createDatabase(statement: CreatedbStmt, context: StatementContext): Promise<void> {
  const options = optionsByName(statement.options);
  const named = options.get('owner');
  options.delete('owner');
  const owner = named?.arg
    ? roleNamed(context, optionText(named))
    : roleOf(context, { roletype: 'ROLESPEC_CURRENT_USER' });
  requireCreateDatabase(context, 'create database');
  requireMembership(context, owner);
  const database = [...options.values()].reduce(
    withOption,
    newDatabase(context.store.allocateOid(), statement.dbname!, owner.oid),
  );
  await claimDatabaseName(context, database.name);
  await pin(context, owner.oid);
  put(context, database, publicSchema(context.store.allocateOid(), database.oid));
}

async function connectionsTo(context: StatementContext, { oid }: Database): Promise<Backend[]> {
  await context.findBackends();
  return [...context.backends.values()].filter(({ database }) => database === oid);
}

async function awaitUnused(context: StatementContext, database: Database): Promise<void> {
  for (
    let waited = 0, count;
    (count = (await connectionsTo(context, database)).length) > 0;
    waited += CLOSING_POLL_MS
  ) {
    if (waited >= CLOSING_WAIT_MS) {
      const detail = `There ${count === 1 ? 'is 1 other session' : `are ${count} other sessions`} using the database.`;
      throw new SqlError('55006', `database "${database.name}" is being accessed by other users`, { detail });
    }
    await setTimeout(CLOSING_POLL_MS);
    context.interrupt.check();
  }
}

export async function dropDatabase(statement: DropdbStmt, context: StatementContext): Promise<void> {
  const name = statement.dbname!;
  if (!context.transaction.catalog.database(name))
    return failOrSkip(context, statement.missing_ok, '3D000', `database "${name}" does not exist`);
  const database = await lockOwnDatabase(context, name);
  if (database.oid === context.session.database) throw new SqlError('55006', 'cannot drop the currently open database');
  if (optionsByName(statement.options).has('force'))
    for (const { pid } of await connectionsTo(context, database)) signalBackend(context, pid, 'terminate');
  await awaitUnused(context, database);
  await dropObjects(context, [database], 'quietly');
}

export async function renameDatabase(context: StatementContext, from: string, name: string): Promise<void> {
  const database = await lockOwnDatabase(context, from);
  requireCreateDatabase(context, 'rename database');
  await claimDatabaseName(context, name);
  if (database.oid === context.session.database) throw new SqlError('0A000', 'current database cannot be renamed');
  await awaitUnused(context, database);
  put(context, { ...database, name });
}

export async function alterDatabase({ dbname, options }: AlterDatabaseStmt, context: StatementContext): Promise<void> {
  const database = [...optionsByName(options).values()].reduce(withOption, await lockOwnDatabase(context, dbname!));
  if (!database.allowConnections && database.oid === context.session.database)
    throw new SqlError('22023', 'cannot disallow connections for current database');
  put(context, database);
}

export async function alterDatabaseSet(
  { dbname, setstmt }: AlterDatabaseSetStmt,
  context: StatementContext,
): Promise<void> {
  const database = await lockOwnDatabase(context, dbname!);
  put(context, { ...database, settings: changedSettings(context, database.settings, setstmt!) });
}
