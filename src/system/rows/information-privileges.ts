/** information_schema's views of roles and privileges. */
import { BOOTSTRAP_ROLE, PUBLIC_ROLE, type Grant, type Relation } from '../../catalog/objects.ts';
import { grantsOf, grantsTo, hasPrivilegesOf, isMemberOf } from '../../catalog/privileges.ts';
import type { StatementContext } from '../../statements/context.ts';
import { attributesOf } from '../attributes.ts';
import { named, routineRows, visibleRelations, yesNo } from './information-schema.ts';
import { rolesOf } from './server.ts';
import { nameOf, relationsOf, type Producers, type Row } from './shared.ts';
import { routinePrivilegeRows } from './user-routines.ts';

const COLUMN_PRIVILEGES: readonly unknown[] = ['SELECT', 'INSERT', 'UPDATE', 'REFERENCES'];

/** A role sees the grants that it made or holds, and those to PUBLIC. */
function grantRows(context: StatementContext, owner: number, grants: readonly Grant[], names: Row): Row[] {
  const { session } = context;
  return grants
    .filter(
      ({ grantee, grantor }) =>
        grantee === PUBLIC_ROLE || hasPrivilegesOf(session, grantee) || hasPrivilegesOf(session, grantor),
    )
    .map(({ grantee, grantor, privilege, grantable }) => ({
      ...names,
      grantor: nameOf(context, grantor),
      grantee: nameOf(context, grantee) ?? 'PUBLIC',
      privilege_type: privilege,
      is_grantable: yesNo(grantable || grantee === owner),
      with_hierarchy: yesNo(privilege === 'SELECT'),
    }));
}

function relationGrants(context: StatementContext, relation: Relation): Row[] {
  return grantRows(context, relation.owner, grantsOf(relation), named(context, 'table', relation));
}

function tablePrivileges(context: StatementContext): Row[] {
  return visibleRelations(context, 'system', 'table', 'view').flatMap((relation) => relationGrants(context, relation));
}

function columnPrivileges(context: StatementContext): Row[] {
  return visibleRelations(context, 'system', 'table', 'view').flatMap((relation) =>
    relationGrants(context, relation)
      .filter((row) => COLUMN_PRIVILEGES.includes(row.privilege_type))
      .flatMap((row) => attributesOf(relation).map(({ name }) => ({ ...row, column_name: name }))),
  );
}

function usagePrivileges(context: StatementContext): Row[] {
  return visibleRelations(context, 'sequence').flatMap((sequence) => {
    const grants = grantsOf(sequence).filter(({ privilege }) => privilege === 'USAGE');
    return grantRows(context, sequence.owner, grants, {
      ...named(context, 'object', sequence),
      object_type: 'SEQUENCE',
    });
  });
}

/** Everyone may use a table's row type. */
function typePrivileges(context: StatementContext): Row[] {
  return relationsOf(context, 'system', 'table', 'view').flatMap(({ owner, parent, name }) => {
    const grants = [owner, PUBLIC_ROLE].flatMap((grantee) => grantsTo(grantee, owner, ['USAGE']));
    const rows = grantRows(context, owner, grants, named(context, 'udt', { parent, name }));
    return rows.map((row) => ({ ...row, privilege_type: 'TYPE USAGE' }));
  });
}

function routinePrivileges(context: StatementContext): Row[] {
  const grant = {
    grantor: nameOf(context, BOOTSTRAP_ROLE),
    grantee: 'PUBLIC',
    privilege_type: 'EXECUTE',
    is_grantable: 'NO',
  };
  return [...routineRows(context, () => [grant]), ...routinePrivilegeRows(context)];
}

function applicableRoles(context: StatementContext): Row[] {
  return rolesOf(context)
    .filter(({ oid }) => isMemberOf(context.session, oid))
    .flatMap(({ name, memberOf }) =>
      memberOf.map(({ role, admin }) => ({
        grantee: name,
        role_name: nameOf(context, role),
        is_grantable: yesNo(admin),
      })),
    );
}

/** The `role_` views leave out what a role holds only as one of PUBLIC. */
function ofOwnRoles(rowsOf: typeof tablePrivileges): typeof tablePrivileges {
  return (context) => {
    const own = new Set<unknown>(enabledRoles(context));
    return rowsOf(context).filter(({ grantor, grantee }) => own.has(grantor) || own.has(grantee));
  };
}

function enabledRoles(context: StatementContext): string[] {
  return rolesOf(context).flatMap(({ oid, name }) => (hasPrivilegesOf(context.session, oid) ? name : []));
}

export const INFORMATION_PRIVILEGE_ROWS: Producers = {
  table_privileges: tablePrivileges,
  role_table_grants: ofOwnRoles(tablePrivileges),
  column_privileges: columnPrivileges,
  role_column_grants: ofOwnRoles(columnPrivileges),
  usage_privileges: usagePrivileges,
  role_usage_grants: ofOwnRoles(usagePrivileges),
  udt_privileges: typePrivileges,
  role_udt_grants: ofOwnRoles(typePrivileges),
  routine_privileges: routinePrivileges,
  role_routine_grants: ofOwnRoles(routinePrivileges),
  enabled_roles: (context) => enabledRoles(context).map((name) => ({ role_name: name })),
  applicable_roles: applicableRoles,
  administrable_role_authorizations: (context) => applicableRoles(context).filter((row) => row.is_grantable === 'YES'),
};
