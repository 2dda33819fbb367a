import type { CreateSchemaStmt } from '@pgsql/types';
import { requirePrivilege } from '../catalog/privileges.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { initialGrants } from './default-privileges.ts';
import {
  currentDatabase,
  failOrSkip,
  lockName,
  lockOwnSchema,
  pin,
  put,
  roleOf,
  requireMembership,
} from './objects.ts';

async function claimSchemaName(context: StatementContext, name: string, ifNotExists?: boolean): Promise<boolean> {
  const { session } = context;
  requirePrivilege(session, currentDatabase(context), 'CREATE');
  if (name.startsWith('pg_')) {
    const detail = 'The prefix "pg_" is reserved for system schemas.';
    throw new SqlError('42939', `unacceptable schema name "${name}"`, { detail });
  }
  const isFree = (): boolean => !session.catalog.schema(session.database, name);
  if (isFree()) await lockName(context, session.database, name);
  if (!isFree()) failOrSkip(context, ifNotExists, '42P06', `schema "${name}" already exists`);
  return isFree();
}

export async function createSchema(statement: CreateSchemaStmt, context: StatementContext): Promise<void> {
  const { database } = context.session;
  if (statement.schemaElts) throw unsupported('CREATE SCHEMA with its elements');
  const owner = roleOf(context, statement.authrole ?? { roletype: 'ROLESPEC_CURRENT_USER' });
  const name = statement.schemaname ?? owner.name;
  requireMembership(context, owner);
  if (!(await claimSchemaName(context, name, statement.if_not_exists))) return;
  for (const oid of [database, owner.oid]) await pin(context, oid);
  const grants = initialGrants(context, 'schema', owner.oid);
  put(context, { kind: 'schema', oid: context.store.allocateOid(), name, parent: database, owner: owner.oid, grants });
}

export async function renameSchema(context: StatementContext, from: string, name: string): Promise<void> {
  const schema = await lockOwnSchema(context, from);
  await claimSchemaName(context, name);
  put(context, { ...schema, name });
}
