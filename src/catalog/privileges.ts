/** Who may do what. Pure functions of a catalog snapshot. */
import { SqlError } from '../types/errors.ts';
import type { Catalog } from './catalog.ts';
import {
  DATABASE_OWNER_ROLE,
  PUBLIC_ROLE,
  READ_ALL_DATA_ROLE,
  WRITE_ALL_DATA_ROLE,
  type Database,
  type DefaultGrants,
  type Grant,
  type Privilege,
  type Relation,
  type Routine,
  type Schema,
} from './objects.ts';

export type Securable = Database | Schema | Routine | Relation;

/** The connection on whose behalf privileges are looked up. `SessionServices` is one. */
export interface Viewpoint {
  readonly catalog: Catalog;
  readonly database: number;
  readonly currentRole: number;
}

const TABLE_PRIVILEGES = ['INSERT', 'SELECT', 'UPDATE', 'DELETE', 'TRUNCATE', 'REFERENCES', 'TRIGGER'] as const;

export const PRIVILEGES_OF: Readonly<Record<Securable['kind'], readonly Privilege[]>> = {
  database: ['CREATE', 'TEMPORARY', 'CONNECT'],
  schema: ['USAGE', 'CREATE'],
  routine: ['EXECUTE'],
  table: TABLE_PRIVILEGES,
  view: TABLE_PRIVILEGES,
  system: TABLE_PRIVILEGES,
  sequence: ['SELECT', 'UPDATE', 'USAGE'],
};

const HELD_BY_EVERYONE: Partial<typeof PRIVILEGES_OF> = { database: ['TEMPORARY', 'CONNECT'], routine: ['EXECUTE'] };

export function grantsTo(grantee: number, grantor: number, privileges: readonly Privilege[]): Grant[] {
  return privileges.map((privilege) => ({ grantee, grantor, privilege, grantable: false }));
}

export function defaultGrants(kind: Securable['kind'], owner: number): Grant[] {
  const everyone = grantsTo(PUBLIC_ROLE, owner, HELD_BY_EVERYONE[kind] ?? []);
  return [...everyone, ...grantsTo(owner, owner, PRIVILEGES_OF[kind])];
}

/** Those for a schema lapse when it is dropped. */
export function liveDefaultGrants(catalog: Catalog, database: Database): DefaultGrants[] {
  return database.defaultGrants.filter(({ schema }) => schema === 0 || catalog.get(schema));
}

export function grantsOf(object: Securable): readonly Grant[] {
  return object.grants ?? defaultGrants(object.kind, object.owner);
}

export function isSuperuser({ catalog, currentRole }: Viewpoint): boolean {
  return catalog.getAs('role', currentRole)?.superuser ?? false;
}

/** The role and those it belongs to: all of them, or only those whose privileges it holds without SET ROLE. */
export function rolesOf({ catalog, database, currentRole }: Viewpoint, reach: 'member' | 'inherited'): Set<number> {
  const databaseOwner = catalog.getAs('database', database)?.owner;
  const roles = new Set([currentRole]);
  for (const oid of roles) {
    const role = catalog.getAs('role', oid);
    if (!role || (reach === 'inherited' && !role.inherit)) continue;
    for (const membership of role.memberOf) roles.add(membership.role);
    if (oid === databaseOwner) roles.add(DATABASE_OWNER_ROLE);
  }
  return roles;
}

/** Whether the current role may become `role`. */
export function isMemberOf(viewpoint: Viewpoint, role: number): boolean {
  return isSuperuser(viewpoint) || rolesOf(viewpoint, 'member').has(role);
}

export function hasPrivilegesOf(viewpoint: Viewpoint, role: number): boolean {
  return isSuperuser(viewpoint) || rolesOf(viewpoint, 'inherited').has(role);
}

export function isAdminOf(viewpoint: Viewpoint, role: number): boolean {
  const administers = (oid: number): boolean =>
    viewpoint.catalog.getAs('role', oid)?.memberOf.some((entry) => entry.role === role && entry.admin) ?? false;
  return isSuperuser(viewpoint) || [...rolesOf(viewpoint, 'member')].some(administers);
}

/** What pg_read_all_data and pg_write_all_data stand for. They do not open system relations, which hold verifiers. */
function heldEverywhere(roles: ReadonlySet<number>, object: Securable, privilege: Privilege): boolean {
  const reads = roles.has(READ_ALL_DATA_ROLE);
  const writes = roles.has(WRITE_ALL_DATA_ROLE);
  if (object.kind === 'schema') return privilege === 'USAGE' && !object.temporary && (reads || writes);
  if (object.kind === 'database' || object.kind === 'system') return false;
  return privilege === 'SELECT' ? reads : writes && ['INSERT', 'UPDATE', 'DELETE'].includes(privilege);
}

export function hasPrivilege(viewpoint: Viewpoint, object: Securable, privilege: Privilege): boolean {
  if (isSuperuser(viewpoint)) return true;
  const roles = rolesOf(viewpoint, 'inherited').add(PUBLIC_ROLE);
  return (
    grantsOf(object).some((grant) => grant.privilege === privilege && roles.has(grant.grantee)) ||
    heldEverywhere(roles, object, privilege)
  );
}

export function hasAnyPrivilege(viewpoint: Viewpoint, object: Securable): boolean {
  return PRIVILEGES_OF[object.kind].some((privilege) => hasPrivilege(viewpoint, object, privilege));
}

export function mayGrant(viewpoint: Viewpoint, object: Securable, privilege: Privilege): boolean {
  if (hasPrivilegesOf(viewpoint, object.owner)) return true;
  const roles = rolesOf(viewpoint, 'inherited');
  return grantsOf(object).some((grant) => grant.privilege === privilege && grant.grantable && roles.has(grant.grantee));
}

/** As error messages call it. */
export function kindName(object: Securable): string {
  if (object.kind === 'routine') return object.isProcedure ? 'procedure' : 'function';
  return object.kind === 'system' ? object.presentedAs : object.kind;
}

export function permissionDenied(object: Securable): SqlError {
  return new SqlError('42501', `permission denied for ${kindName(object)} ${object.name}`);
}

/** Any one of `privileges` is enough. */
export function requirePrivilege(viewpoint: Viewpoint, object: Securable, ...privileges: Privilege[]): void {
  if (!privileges.some((privilege) => hasPrivilege(viewpoint, object, privilege))) throw permissionDenied(object);
}

export function requireOwner(viewpoint: Viewpoint, object: Securable): void {
  if (!hasPrivilegesOf(viewpoint, object.owner))
    throw new SqlError('42501', `must be owner of ${kindName(object)} ${object.name}`);
}
