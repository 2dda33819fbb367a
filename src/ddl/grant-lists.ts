/** What GRANT and REVOKE do to a list of grants. */
import type { GrantStmt } from '@pgsql/types';
import { PUBLIC_ROLE, type Grant, type Privilege } from '../catalog/objects.ts';
import { PRIVILEGES_OF, type Securable } from '../catalog/privileges.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { StatementContext } from '../statements/context.ts';
import { pin, roleOf } from './objects.ts';

const ELSEWHERE = ['SET', 'ALTER SYSTEM'];

function grantKey({ grantee, grantor, privilege }: Grant): string {
  return `${grantee} ${grantor} ${privilege}`;
}

/** Keeps one of each, with the grant option if any had it. */
export function mergeGrants(grants: readonly Grant[]): Grant[] {
  const merged = new Map<string, Grant>();
  for (const grant of grants) if (!merged.get(grantKey(grant))?.grantable) merged.set(grantKey(grant), grant);
  return [...merged.values()];
}

/** Keeps the grants that a chain of grant options still leads to from the owner. */
export function withoutAbandoned(grants: readonly Grant[], owner: number): Grant[] {
  const supported = new Set(grants.filter(({ grantor }) => grantor === owner));
  for (const { grantee, privilege, grantable } of supported) {
    if (!grantable) continue;
    for (const grant of grants) if (grant.grantor === grantee && grant.privilege === privilege) supported.add(grant);
  }
  return grants.filter((grant) => supported.has(grant));
}

export function privilegesNamed({ privileges }: GrantStmt, kind: Securable['kind']): readonly Privilege[] {
  const named = unwrapAll(privileges, 'AccessPriv').map(({ priv_name: word = '', cols }) => {
    if (cols) throw unsupported('a privilege on columns');
    const privilege = (word === 'temp' ? 'TEMPORARY' : word.toUpperCase()) as Privilege;
    if (PRIVILEGES_OF[kind].includes(privilege)) return privilege;
    if (![...Object.values(PRIVILEGES_OF).flat(), ...ELSEWHERE].includes(privilege))
      throw new SqlError('42601', `unrecognized privilege type "${word}"`);
    throw new SqlError('0LP01', `invalid privilege type ${privilege} for ${kind === 'view' ? 'table' : kind}`);
  });
  return privileges ? named : PRIVILEGES_OF[kind];
}

export async function granteesOf(context: StatementContext, statement: GrantStmt): Promise<number[]> {
  const grantees = unwrapAll(statement.grantees, 'RoleSpec').map((spec) =>
    spec.roletype === 'ROLESPEC_PUBLIC' ? PUBLIC_ROLE : roleOf(context, spec).oid,
  );
  if (statement.is_grant && statement.grant_option && grantees.includes(PUBLIC_ROLE))
    throw new SqlError('0LP01', 'grant options can only be granted to roles');
  for (const grantee of grantees) if (grantee !== PUBLIC_ROLE) await pin(context, grantee);
  return grantees;
}

export function applyGrant(
  grants: readonly Grant[],
  { is_grant: isGrant, grant_option: grantable = false }: GrantStmt,
  grantor: number,
  grantees: readonly number[],
  privileges: readonly Privilege[],
): Grant[] {
  const named = grantees.flatMap((grantee) =>
    privileges.map((privilege) => ({ grantee, grantor, privilege, grantable })),
  );
  if (isGrant) return mergeGrants([...grants, ...named]);
  const revoked = new Set(named.map(grantKey));
  return grants.flatMap((grant) => {
    if (!revoked.has(grantKey(grant))) return [grant];
    return grantable ? [{ ...grant, grantable: false }] : [];
  });
}
