/** CREATE, ALTER and DROP ROLE. */
import type { AlterRoleSetStmt, AlterRoleStmt, CreateRoleStmt, DefElem, DropRoleStmt, RoleSpec } from '@pgsql/types';
import { BOOTSTRAP_ROLE, type CatalogObject, type Role } from '../catalog/objects.ts';
import { isSuperuser, liveDefaultGrants } from '../catalog/privileges.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { textParser } from '../types/forms.ts';
import { T } from '../types/sql-type.ts';
import { newRole } from '../system/bootstrap.ts';
import { makeVerifier, parseVerifier } from '../catalog/password.ts';
import type { StatementContext } from '../statements/context.ts';
import { describe, listed } from './dependencies.ts';
import { addMember, lockMemberships, mayManageRoles, removeMember } from './memberships.ts';
import { awaitUnpinned, databaseNamed, failOrSkip, findLocked, lockName, put, roleNamed, roleOf } from './objects.ts';
import { changedSettings } from './stored-settings.ts';
import { connectionLimitOf, optionFlag, optionsByName, optionText } from './syntax.ts';

type Options = ReadonlyMap<string, DefElem>;

const FLAGS = {
  superuser: 'superuser',
  canlogin: 'login',
  createdb: 'createDatabase',
  createrole: 'createRole',
  inherit: 'inherit',
  isreplication: 'replication',
  bypassrls: 'bypassRowSecurity',
} as const;

const SUPERUSERS_ONLY = 'must be superuser to alter superuser roles or change superuser attribute';

function denied(message = 'permission denied'): SqlError {
  return new SqlError('42501', message);
}

function refuseReserved(name: string): void {
  if (name.startsWith('pg_'))
    throw new SqlError('42939', `role name "${name}" is reserved`, {
      detail: 'Role names starting with "pg_" are reserved.',
    });
}

function hasSpecialPowers(role: Role): boolean {
  return role.superuser || !!role.replication;
}

/** Checks that the current role may change `role`, as it may itself where `ownAllowed`. */
export function manageable(context: StatementContext, role: Role, ownAllowed = false): Role {
  const { session } = context;
  refuseReserved(role.name);
  if (hasSpecialPowers(role) && !isSuperuser(session)) throw denied(SUPERUSERS_ONLY);
  if (!mayManageRoles(context) && !(ownAllowed && role.oid === session.currentRole)) throw denied();
  return role;
}

function verifierFor(context: StatementContext, option: DefElem): string | undefined {
  const password = option.arg && optionText(option);
  if (password === '') context.notice({ message: 'empty string is not a valid password, clearing password' });
  if (!password) return undefined;
  if (/^md5[\da-f]{32}$/.test(password)) throw unsupported('an MD5 password');
  return parseVerifier(password) ? password : makeVerifier(password);
}

function withAttribute(context: StatementContext, role: Role, option: DefElem): Role {
  const name = option.defname!;
  if (name in FLAGS) return { ...role, [FLAGS[name as keyof typeof FLAGS]]: optionFlag(option) };
  if (name === 'password') return { ...role, verifier: verifierFor(context, option) };
  if (name === 'connectionlimit') return { ...role, connectionLimit: connectionLimitOf(option) };
  if (name === 'sysid') throw unsupported('SYSID');
  if (name !== 'validUntil') return role;
  return { ...role, validUntil: `${textParser(T.timestamptz, context.functions)(optionText(option)) as bigint}` };
}

function withAttributes(context: StatementContext, old: Role, options: Options, verb: string): Role {
  const role = [...options.values()].reduce((changed, option) => withAttribute(context, changed, option), old);
  if (!isSuperuser(context.session) && (hasSpecialPowers(role) || !role.bypassRowSecurity !== !old.bypassRowSecurity))
    throw denied(`must be superuser to ${verb} ${role.superuser ? 'superusers' : 'replication or bypassrls users'}`);
  return role;
}

function rolesIn(context: StatementContext, option: DefElem | undefined): Role[] {
  return unwrapAll(option && unwrap(option.arg, 'List').items, 'RoleSpec').map((spec) => roleOf(context, spec));
}

async function claimRoleName(context: StatementContext, name: string): Promise<void> {
  refuseReserved(name);
  await lockName(context, 'role', name);
  if (context.transaction.catalog.role(name)) throw new SqlError('42710', `role "${name}" already exists`);
}

export async function createRole(statement: CreateRoleStmt, context: StatementContext): Promise<void> {
  const options = optionsByName(statement.options);
  if (!mayManageRoles(context)) throw denied('permission denied to create role');
  const blank = {
    ...newRole(context.store.allocateOid(), statement.role!),
    login: statement.stmt_type === 'ROLESTMT_USER',
  };
  const role = withAttributes(context, blank, options, 'create');
  await claimRoleName(context, role.name);
  put(context, role);
  for (const group of rolesIn(context, options.get('addroleto'))) await addMember(context, group, role, false);
  for (const member of rolesIn(context, options.get('adminmembers'))) await addMember(context, role, member, true);
  for (const member of rolesIn(context, options.get('rolemembers'))) await addMember(context, role, member, false);
}

export async function alterRole(statement: AlterRoleStmt, context: StatementContext): Promise<void> {
  const options = optionsByName(statement.options);
  if (options.has('rolemembers')) {
    const group = roleOf(context, statement.role!);
    for (const member of rolesIn(context, options.get('rolemembers')))
      await (statement.action! < 0 ? removeMember : addMember)(context, group, member, false);
    return;
  }
  if (options.has('superuser') && !isSuperuser(context.session)) throw denied(SUPERUSERS_ONLY);
  const onlyPassword = options.size === 1 && options.has('password');
  const old = await findLocked(context, () => manageable(context, roleOf(context, statement.role!), onlyPassword));
  const role = withAttributes(context, old, options, 'alter');
  if (role.oid === BOOTSTRAP_ROLE && !role.superuser)
    throw denied('permission denied: bootstrap user must be superuser');
  put(context, role);
}

export async function alterRoleSet(
  { role: spec, database, setstmt }: AlterRoleSetStmt,
  context: StatementContext,
): Promise<void> {
  if (!spec) throw unsupported('ALTER ROLE ALL');
  const role = await findLocked(context, () => manageable(context, roleOf(context, spec), true));
  if (database === undefined)
    return put(context, { ...role, settings: changedSettings(context, role.settings, setstmt!) });
  const { oid } = databaseNamed(context, database);
  const settings = changedSettings(context, role.databaseSettings?.[oid] ?? {}, setstmt!);
  put(context, { ...role, databaseSettings: { ...role.databaseSettings, [oid]: settings } });
}

export async function renameRole(context: StatementContext, from: string, name: string): Promise<void> {
  const role = await findLocked(context, () => manageable(context, roleNamed(context, from)));
  if (role.oid === context.session.sessionRole) throw new SqlError('0A000', 'session user cannot be renamed');
  if (role.oid === context.session.currentRole) throw new SqlError('0A000', 'current user cannot be renamed');
  await claimRoleName(context, name);
  put(context, { ...role, name });
}

/** How the object refers to the role, as the detail of an error says it. */
function usesOf(context: StatementContext, object: CatalogObject, role: number): string[] {
  if (object.kind === 'role') return [];
  const { catalog } = context.transaction;
  const mentions = ({ grantee, grantor }: { grantee: number; grantor: number }): boolean =>
    grantee === role || grantor === role;
  const defaults = (object.kind === 'database' ? liveDefaultGrants(catalog, object) : [])
    .filter((entry) => entry.role === role || entry.grants.some(mentions))
    .map((entry) => `default privileges on new ${entry.kind}s belonging to role ${catalog.get(entry.role)!.name}`);
  if (object.owner === role) return [`owner of ${describe(context, object)}`, ...defaults];
  return object.grants?.some(mentions) ? [`privileges for ${describe(context, object)}`, ...defaults] : defaults;
}

function checkDroppable({ session }: StatementContext, role: Role): Role {
  if (role.oid === session.currentRole) throw new SqlError('55006', 'current user cannot be dropped');
  if (role.oid === session.sessionRole) throw new SqlError('55006', 'session user cannot be dropped');
  if (role.superuser && !isSuperuser(session)) throw denied('must be superuser to drop superusers');
  if (role.oid === BOOTSTRAP_ROLE || session.catalog.isBuiltIn(role))
    throw new SqlError('2BP01', `cannot drop role ${role.name} because it is required by the database system`);
  return role;
}

async function dropOneRole(
  context: StatementContext,
  { roletype, rolename = '' }: RoleSpec,
  missingOk?: boolean,
): Promise<void> {
  const { transaction } = context;
  if (roletype !== 'ROLESPEC_CSTRING') throw new SqlError('22023', 'cannot use special role specifier in DROP ROLE');
  const { oid } =
    (await findLocked(context, () => {
      const role = transaction.catalog.role(rolename);
      return role && checkDroppable(context, role);
    })) ?? {};
  if (oid === undefined) return failOrSkip(context, missingOk, '42704', `role "${rolename}" does not exist`);
  await awaitUnpinned(context, oid);
  const uses = transaction.catalog.stored().flatMap((object) => usesOf(context, object, oid));
  if (uses.length > 0)
    throw new SqlError('2BP01', `role "${rolename}" cannot be dropped because some objects depend on it`, {
      detail: listed(uses),
    });
  for (const { oid: other, memberOf } of transaction.catalog.all('role')) {
    if (!memberOf.some(({ role }) => role === oid)) continue;
    const member = await findLocked(context, () => transaction.catalog.getAs('role', other)!);
    put(context, { ...member, memberOf: member.memberOf.filter(({ role }) => role !== oid) });
  }
  transaction.changeCatalog([{ drop: oid }]);
}

export async function dropRole(
  { roles, missing_ok: missingOk }: DropRoleStmt,
  context: StatementContext,
): Promise<void> {
  if (!mayManageRoles(context)) throw denied('permission denied to drop role');
  await lockMemberships(context);
  for (const spec of unwrapAll(roles, 'RoleSpec')) await dropOneRole(context, spec, missingOk);
}
