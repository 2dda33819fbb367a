/** GRANT and REVOKE of roles. A membership is stored with the member. */
import type { GrantRoleStmt } from '@pgsql/types';
import { DATABASE_OWNER_ROLE, type Membership, type Role } from '../catalog/objects.ts';
import { isAdminOf, isSuperuser, rolesOf } from '../catalog/privileges.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { StatementContext } from '../statements/context.ts';
import { findLocked, pin, put, roleNamed, roleOf } from './objects.ts';
import { optionFlag, optionsByName } from './syntax.ts';

export function mayManageRoles({ session }: StatementContext): boolean {
  return isSuperuser(session) || session.catalog.getAs('role', session.currentRole)?.createRole === true;
}

/** One transaction at a time changes memberships, so that two cannot close a cycle between them. */
export function lockMemberships(context: StatementContext): Promise<void> {
  return context.lock('memberships', 'exclusive');
}

async function lockMember(context: StatementContext, group: Role, { name }: Role): Promise<Role> {
  const { session } = context;
  if (group.superuser && !isSuperuser(session)) throw new SqlError('42501', 'must be superuser to alter superusers');
  if (!mayManageRoles(context) && !isAdminOf(session, group.oid))
    throw new SqlError('42501', `must have admin option on role "${group.name}"`);
  await lockMemberships(context);
  await pin(context, group.oid);
  const member = await findLocked(context, () => roleNamed(context, name));
  if (session.catalog.isBuiltIn(member)) throw new SqlError('0A000', `role "${name}" cannot be a member of any role`);
  return member;
}

function replaceMembership(context: StatementContext, member: Role, group: Role, ...kept: Membership[]): void {
  put(context, { ...member, memberOf: [...member.memberOf.filter(({ role }) => role !== group.oid), ...kept] });
}

export async function addMember(context: StatementContext, group: Role, role: Role, admin: boolean): Promise<void> {
  const member = await lockMember(context, group, role);
  const { catalog, database, currentRole } = context.session;
  if (group.oid === DATABASE_OWNER_ROLE)
    throw new SqlError('0A000', `role "${group.name}" cannot have explicit members`);
  if (rolesOf({ catalog, database, currentRole: group.oid }, 'member').has(member.oid))
    throw new SqlError('0LP01', `role "${group.name}" is a member of role "${member.name}"`);
  if (member.memberOf.some((held) => held.role === group.oid && (held.admin || !admin)))
    return context.notice({ message: `role "${member.name}" is already a member of role "${group.name}"` });
  replaceMembership(context, member, group, { role: group.oid, admin, grantor: currentRole });
}

export async function removeMember(
  context: StatementContext,
  group: Role,
  role: Role,
  onlyAdmin: boolean,
): Promise<void> {
  const member = await lockMember(context, group, role);
  const held = member.memberOf.find((membership) => membership.role === group.oid);
  if (held) return replaceMembership(context, member, group, ...(onlyAdmin ? [{ ...held, admin: false }] : []));
  context.notice({
    severity: 'WARNING',
    code: '01000',
    message: `role "${member.name}" is not a member of role "${group.name}"`,
  });
}

export async function grantRole(statement: GrantRoleStmt, context: StatementContext): Promise<void> {
  const options = optionsByName(statement.opt);
  const other = [...options.keys()].find((name) => name !== 'admin');
  if (other !== undefined) throw unsupported(`the ${other.toUpperCase()} option of a membership`);
  const admin = options.has('admin') && (!statement.is_grant || optionFlag(options.get('admin')!));
  if (
    statement.grantor &&
    roleOf(context, statement.grantor).oid !== context.session.currentRole &&
    !isSuperuser(context.session)
  )
    throw new SqlError('42501', 'must be superuser to set grantor');
  const members = unwrapAll(statement.grantee_roles, 'RoleSpec').map((spec) => roleOf(context, spec));
  for (const { priv_name: name, cols } of unwrapAll(statement.granted_roles, 'AccessPriv')) {
    if (cols) throw new SqlError('0LP01', 'column names cannot be included in GRANT/REVOKE ROLE');
    const group = roleNamed(context, name!);
    for (const member of members) await (statement.is_grant ? addMember : removeMember)(context, group, member, admin);
  }
}
