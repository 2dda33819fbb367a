/** GRANT and REVOKE of privileges on objects. */
import type { GrantStmt, Node } from '@pgsql/types';
import { lookupSchema } from '../catalog/lookup.ts';
import type { Privilege } from '../catalog/objects.ts';
import {
  grantsOf,
  hasAnyPrivilege,
  hasPrivilegesOf,
  permissionDenied,
  requirePrivilege,
  rolesOf,
  type Securable,
} from '../catalog/privileges.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { refuseOthersTemporary } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import { applyGrant, granteesOf, privilegesNamed, withoutAbandoned } from './grant-lists.ts';
import { databaseNamed, findLocked, put, requireKind, requireMember, roleOf } from './objects.ts';
import { findRoutine, isOfKind, isRoutineKind } from './routine-names.ts';
import { nameOfRange, objectWords, partsOf } from './syntax.ts';

/** What ALL ... IN SCHEMA covers. Routines are chosen by `isOfKind`. */
const KINDS_IN_SCHEMA: Readonly<Record<string, readonly string[]>> = {
  OBJECT_TABLE: ['table', 'view', 'system'],
  OBJECT_SEQUENCE: ['sequence'],
};

function targetsOf(context: StatementContext, { targtype, objtype }: GrantStmt, node: Node): Securable[] {
  const { session, bindContext } = context;
  if (targtype === 'ACL_TARGET_ALL_IN_SCHEMA') {
    const schema = lookupSchema(bindContext, partsOf(node)[0]);
    requirePrivilege(session, schema, 'USAGE');
    return session.catalog
      .children(schema.oid)
      .filter((object) =>
        object.kind === 'routine'
          ? isRoutineKind(objtype) && isOfKind(object, objtype!)
          : KINDS_IN_SCHEMA[objtype!]?.includes(object.kind),
      ) as Securable[];
  }
  if (isRoutineKind(objtype)) return [findRoutine(context, unwrap(node, 'ObjectWithArgs'), objtype!)];
  if (objtype === 'OBJECT_DATABASE') return [databaseNamed(context, partsOf(node)[0])];
  if (objtype === 'OBJECT_SCHEMA') return [lookupSchema(bindContext, partsOf(node)[0])];
  if (objtype !== 'OBJECT_TABLE' && objtype !== 'OBJECT_SEQUENCE')
    throw unsupported(`a privilege on ${objectWords(objtype!)}`);
  const member = requireMember(context, nameOfRange(unwrap(node, 'RangeVar')));
  if ('index' in member) throw new SqlError('42809', `"${member.index.name}" is an index`);
  if (objtype === 'OBJECT_SEQUENCE') requireKind(member, 'sequence');
  return [member];
}

/** The role in whose name the statement acts, and those of the privileges that it may pass on. */
function bestGrantor(
  { session }: StatementContext,
  object: Securable,
  wanted: readonly Privilege[],
): { grantor: number; privileges: readonly Privilege[] } {
  if (hasPrivilegesOf(session, object.owner)) return { grantor: object.owner, privileges: wanted };
  const options = grantsOf(object).filter(({ grantable }) => grantable);
  return [...rolesOf(session, 'inherited')]
    .map((grantor) => ({
      grantor,
      privileges: wanted.filter((privilege) =>
        options.some((held) => held.grantee === grantor && held.privilege === privilege),
      ),
    }))
    .reduce((best, next) => (next.privileges.length > best.privileges.length ? next : best));
}

function warnOfShortfall(
  context: StatementContext,
  statement: GrantStmt,
  name: string,
  done: number,
  wanted: number,
): void {
  if (done === wanted || (done > 0 && !statement.privileges)) return;
  const [code, outcome] = statement.is_grant ? ['01007', 'were granted'] : ['01006', 'could be revoked'];
  context.notice({
    severity: 'WARNING',
    code,
    message: `${done ? 'not all' : 'no'} privileges ${outcome} for "${name}"`,
  });
}

function changeGrants(
  context: StatementContext,
  statement: GrantStmt,
  object: Securable,
  grantees: readonly number[],
): void {
  const wanted = privilegesNamed(statement, object.kind);
  const { grantor, privileges } = bestGrantor(context, object, wanted);
  warnOfShortfall(context, statement, object.name, privileges.length, wanted.length);
  if (privileges.length === 0) return;
  const changed = applyGrant(grantsOf(object), statement, grantor, grantees, privileges);
  const grants = withoutAbandoned(changed, object.owner);
  if (grants.length < changed.length && statement.behavior !== 'DROP_CASCADE')
    throw new SqlError('2BP01', 'dependent privileges exist', { hint: 'Use CASCADE to revoke them too.' });
  put(context, { ...object, grants });
}

export async function grant(statement: GrantStmt, context: StatementContext): Promise<void> {
  const { session } = context;
  if (statement.grantor && roleOf(context, statement.grantor).oid !== session.currentRole)
    throw new SqlError('0A000', 'grantor must be current user');
  const targets = statement.objects!.flatMap((node) => targetsOf(context, statement, node));
  const grantees = await granteesOf(context, statement);
  for (const target of targets) {
    if (!hasPrivilegesOf(session, target.owner) && !hasAnyPrivilege(session, target)) throw permissionDenied(target);
    if (target.kind === 'system') throw unsupported('changing the privileges on a system relation');
    refuseOthersTemporary(session, target);
    const object = await findLocked(context, () => session.catalog.get(target.oid) as Securable | undefined);
    if (object) changeGrants(context, statement, object, grantees);
  }
}
