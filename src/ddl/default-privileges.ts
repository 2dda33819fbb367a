/** ALTER DEFAULT PRIVILEGES, and the grants that it gives to new objects. */
import type { AlterDefaultPrivilegesStmt, ObjectType } from '@pgsql/types';
import { lookupSchema } from '../catalog/lookup.ts';
import type { DefaultGrants, Grant } from '../catalog/objects.ts';
import { defaultGrants, liveDefaultGrants } from '../catalog/privileges.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { applyGrant, granteesOf, mergeGrants, privilegesNamed } from './grant-lists.ts';
import { currentDatabase, findLocked, pin, put, roleOf, requireMembership } from './objects.ts';
import { objectWords, optionsByName, partsOf } from './syntax.ts';

type Kind = DefaultGrants['kind'];

const KINDS: Readonly<Partial<Record<ObjectType, Kind>>> = {
  OBJECT_TABLE: 'table',
  OBJECT_SEQUENCE: 'sequence',
  OBJECT_SCHEMA: 'schema',
  OBJECT_FUNCTION: 'routine',
};

function entryFor(
  entries: readonly DefaultGrants[],
  kind: Kind,
  role: number,
  schema: number,
): DefaultGrants | undefined {
  return entries.find((entry) => entry.kind === kind && entry.role === role && entry.schema === schema);
}

/** Undefined when the defaults for the kind apply. */
export function initialGrants(
  context: StatementContext,
  kind: Kind,
  owner: number,
  schema?: number,
): Grant[] | undefined {
  const entries = currentDatabase(context).defaultGrants;
  const everywhere = entryFor(entries, kind, owner, 0);
  const here = schema === undefined ? undefined : entryFor(entries, kind, owner, schema);
  if (!everywhere && !here) return undefined;
  return mergeGrants([...(everywhere?.grants ?? defaultGrants(kind, owner)), ...(here?.grants ?? [])]);
}

function sameGrants(a: readonly Grant[], b: readonly Grant[]): boolean {
  return a.length === b.length && mergeGrants([...a, ...b]).filter(({ grantable }) => !grantable).length === a.length;
}

export async function alterDefaultPrivileges(
  statement: AlterDefaultPrivilegesStmt,
  context: StatementContext,
): Promise<void> {
  const action = statement.action!;
  const kind = KINDS[action.objtype!];
  if (!kind) throw unsupported(`a default privilege on ${objectWords(action.objtype!)}`);
  const options = optionsByName(statement.options);
  const [roleList, schemaList] = ['roles', 'schemas'].map((name) => options.get(name)?.arg);
  if (schemaList && kind === 'schema')
    throw new SqlError('0LP01', 'cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS');
  const specs = roleList
    ? unwrapAll(unwrap(roleList, 'List').items, 'RoleSpec')
    : [{ roletype: 'ROLESPEC_CURRENT_USER' } as const];
  const roles = specs.map((spec) => roleOf(context, spec));
  const schemas = schemaList ? partsOf(schemaList).map((name) => lookupSchema(context.bindContext, name).oid) : [0];
  const privileges = privilegesNamed(action, kind);
  const grantees = await granteesOf(context, action);
  for (const role of roles) {
    requireMembership(context, role);
    await pin(context, role.oid);
  }

  const database = await findLocked(context, () => currentDatabase(context));
  let entries = liveDefaultGrants(context.transaction.catalog, database);
  for (const { oid: role } of roles) {
    for (const schema of schemas) {
      const old = entryFor(entries, kind, role, schema);
      const usual = schema === 0 ? defaultGrants(kind, role) : [];
      const grants = applyGrant(old?.grants ?? usual, action, role, grantees, privileges);
      entries = entries.filter((entry) => entry !== old);
      if (!sameGrants(grants, usual))
        entries.push({ oid: old?.oid ?? context.store.allocateOid(), role, schema, kind, grants });
    }
  }
  put(context, { ...database, defaultGrants: entries });
}
