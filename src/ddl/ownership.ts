/** OWNER TO, REASSIGN OWNED and DROP OWNED. */
import type { AlterOwnerStmt, DropOwnedStmt, Node, ReassignOwnedStmt } from '@pgsql/types';
import { BOOTSTRAP_ROLE, type CatalogObject, type Role, type Routine } from '../catalog/objects.ts';
import { hasPrivilegesOf, isSuperuser, requirePrivilege } from '../catalog/privileges.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { requireCreateDatabase } from './databases.ts';
import { dropObjects } from './dependencies.ts';
import { mergeGrants, withoutAbandoned } from './grant-lists.ts';
import {
  currentDatabase,
  findLocked,
  lockOwnDatabase,
  lockOwnSchema,
  pin,
  put,
  roleOf,
  requireMembership,
} from './objects.ts';
import { lockVisibleHistory } from './rollups.ts';
import { isRoutineKind, lockOwnRoutine } from './routine-names.ts';
import { lockOwnedSequences } from './sequences.ts';
import { objectWords, partsOf } from './syntax.ts';

type OwnedObject = Exclude<CatalogObject, Role>;

/** The new owner takes the old one's place in every grant. */
async function transfer(context: StatementContext, object: OwnedObject, owner: Role): Promise<void> {
  requireMembership(context, owner);
  await pin(context, owner.oid);
  const swap = (role: number): number => (role === object.owner ? owner.oid : role);
  const grants = object.grants?.map((grant) => ({
    ...grant,
    grantee: swap(grant.grantee),
    grantor: swap(grant.grantor),
  }));
  put(context, { ...object, owner: owner.oid, grants: grants && mergeGrants(grants) });
}

/** The relation is locked. A table's sequences follow it. */
export async function changeRelationOwner(context: StatementContext, oid: number, owner: Role): Promise<void> {
  const { catalog, database } = context.session;
  const relation = catalog.relationByOid(oid)!;
  if (relation.owner === owner.oid) return;
  if (relation.kind === 'sequence' && relation.ownedBy) {
    const detail = `Sequence "${relation.name}" is linked to table "${catalog.get(relation.ownedBy.table)!.name}".`;
    throw new SqlError('0A000', `cannot change owner of sequence "${relation.name}"`, { detail });
  }
  requireMembership(context, owner);
  if (!isSuperuser(context.session))
    requirePrivilege(
      { catalog, database, currentRole: owner.oid },
      catalog.getAs('schema', relation.parent)!,
      'CREATE',
    );
  const followers = [...(await lockOwnedSequences(context, oid)), ...(await lockVisibleHistory(context, relation))];
  for (const object of [relation, ...followers]) await transfer(context, object, owner);
}

async function changeRoutineOwner(context: StatementContext, routine: Routine, owner: Role): Promise<void> {
  const { catalog, database } = context.session;
  if (routine.owner === owner.oid) return;
  requireMembership(context, owner);
  if (!isSuperuser(context.session))
    requirePrivilege({ catalog, database, currentRole: owner.oid }, catalog.getAs('schema', routine.parent)!, 'CREATE');
  await transfer(context, routine, owner);
}

export async function alterOwner(
  { objectType, object, newowner }: AlterOwnerStmt,
  context: StatementContext,
): Promise<void> {
  if (isRoutineKind(objectType))
    return changeRoutineOwner(context, await lockOwnRoutine(context, object!, objectType!), roleOf(context, newowner!));
  const isSchema = objectType === 'OBJECT_SCHEMA';
  if (!isSchema && objectType !== 'OBJECT_DATABASE') throw unsupported(`ALTER ${objectWords(objectType!)}`);
  const target = await (isSchema ? lockOwnSchema : lockOwnDatabase)(context, partsOf(object!)[0]);
  const owner = roleOf(context, newowner!);
  if (target.owner === owner.oid) return;
  if (isSchema) requirePrivilege(context.session, currentDatabase(context), 'CREATE');
  else requireCreateDatabase(context, 'change owner of database');
  await transfer(context, target, owner);
}

/** Every database, and what is in the current one, as far as `wanted` holds; each locked for a change. */
async function lockWhere(context: StatementContext, wanted: (object: OwnedObject) => boolean): Promise<OwnedObject[]> {
  const { catalog, database } = context.session;
  const isHere = ({ kind, parent }: CatalogObject): boolean =>
    kind === 'database' || parent === database || catalog.get(parent)?.parent === database;
  const locked: OwnedObject[] = [];
  for (const { oid } of catalog.stored().filter(isHere)) {
    const object = await findLocked(context, () => {
      const current = context.transaction.catalog.get(oid) as OwnedObject | undefined;
      return current && wanted(current) ? current : undefined;
    });
    if (object) locked.push(object);
  }
  return locked;
}

function actingFor(context: StatementContext, nodes: readonly Node[] | undefined, action: string): number[] {
  return unwrapAll(nodes, 'RoleSpec').map((spec) => {
    const { oid, name } = roleOf(context, spec);
    if (!hasPrivilegesOf(context.session, oid)) throw new SqlError('42501', `permission denied to ${action} objects`);
    if (oid === BOOTSTRAP_ROLE)
      throw new SqlError(
        '2BP01',
        `cannot ${action} objects owned by role ${name} because they are required by the database system`,
      );
    return oid;
  });
}

export async function reassignOwned({ roles, newrole }: ReassignOwnedStmt, context: StatementContext): Promise<void> {
  const owners = actingFor(context, roles, 'reassign');
  const owner = roleOf(context, newrole!);
  if (!hasPrivilegesOf(context.session, owner.oid))
    throw new SqlError('42501', 'permission denied to reassign objects');
  for (const object of await lockWhere(context, (found) => owners.includes(found.owner)))
    await transfer(context, object, owner);
}

export async function dropOwned(statement: DropOwnedStmt, context: StatementContext): Promise<void> {
  const roles = actingFor(context, statement.roles, 'drop');
  const owned = await lockWhere(context, ({ kind, owner }) => kind !== 'database' && roles.includes(owner));
  await dropObjects(context, owned, statement.behavior);

  const isTheirs = ({ grantee }: { grantee: number }): boolean => roles.includes(grantee);
  for (const object of await lockWhere(
    context,
    ({ grants, owner }) => !roles.includes(owner) && !!grants?.some(isTheirs),
  )) {
    const kept = object.grants!.filter((grant) => !isTheirs(grant));
    put(context, { ...object, grants: withoutAbandoned(kept, object.owner) });
  }
  const database = await findLocked(context, () => currentDatabase(context));
  const defaultGrants = database.defaultGrants
    .map((entry) => ({ ...entry, grants: entry.grants.filter((grant) => !isTheirs(grant)) }))
    .filter(({ role, schema, grants }) => !roles.includes(role) && (schema === 0 || grants.length > 0));
  put(context, { ...database, defaultGrants });
}
