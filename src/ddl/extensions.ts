/** TimescaleDB's functions are always there; its extension is recorded because tools look for it. */
import type { CreateExtensionStmt } from '@pgsql/types';
import { lookupSchema } from '../catalog/lookup.ts';
import type { Extension } from '../catalog/objects.ts';
import { hasPrivilege, hasPrivilegesOf } from '../catalog/privileges.ts';
import { listedSchemas } from '../functions/system/connection.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { StatementContext } from '../statements/context.ts';
import { currentDatabase, failOrSkip, findLocked, pin, put } from './objects.ts';
import { optionsByName, optionText } from './syntax.ts';

/** The release of each whose SQL interface is followed. */
export const EXTENSION_VERSIONS: Readonly<Record<string, string>> = {
  pg_stat_statements: '1.10',
  plpgsql: '1.0',
  varve: '1.0',
  timescaledb: '2.13.0',
  timescaledb_toolkit: '1.18.0',
};

export async function createExtension(statement: CreateExtensionStmt, context: StatementContext): Promise<void> {
  const { session } = context;
  const name = statement.extname!;
  if (!Object.hasOwn(EXTENSION_VERSIONS, name)) throw new SqlError('0A000', `extension "${name}" is not available`);
  const exists = (): boolean => session.catalog.extension(session.database, name) !== undefined;
  if (!exists()) await context.lock(`extension ${session.database} ${name}`, 'exclusive');
  if (exists()) return failOrSkip(context, statement.if_not_exists, '42710', `extension "${name}" already exists`);
  if (!hasPrivilege(session, currentDatabase(context), 'CREATE')) {
    const hint = 'Must have CREATE privilege on current database to create this extension.';
    throw new SqlError('42501', `permission denied to create extension "${name}"`, { hint });
  }
  const options = optionsByName(statement.options);
  const [version, named] = [options.get('new_version'), options.get('schema')].map(
    (option) => option && optionText(option),
  );
  if (version !== undefined && version !== EXTENSION_VERSIONS[name])
    throw new SqlError(
      '22023',
      `extension "${name}" has no installation script nor update path for version "${version}"`,
    );
  const schema = named === undefined ? listedSchemas(session).at(0) : lookupSchema(context.bindContext, named);
  if (!schema) throw new SqlError('3F000', 'no schema has been selected to create in');
  for (const oid of [schema.oid, session.currentRole]) await pin(context, oid);
  const oid = context.store.allocateOid();
  put(context, {
    kind: 'extension',
    oid,
    name,
    parent: session.database,
    owner: session.currentRole,
    schema: schema.oid,
  });
}

export async function lockOwnExtension(
  context: StatementContext,
  name: string,
  missingOk?: boolean,
): Promise<Extension | undefined> {
  const { session } = context;
  const extension = await findLocked(context, () => {
    const found = session.catalog.extension(session.database, name);
    if (found && !hasPrivilegesOf(session, found.owner))
      throw new SqlError('42501', `must be owner of extension ${name}`);
    if (found?.parent === 0) throw unsupported(`changing the built-in extension "${name}"`);
    return found;
  });
  if (!extension) failOrSkip(context, missingOk, '42704', `extension "${name}" does not exist`);
  return extension;
}
