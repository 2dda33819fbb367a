/** Enforces privileges on statements. The rules themselves are in catalog/privileges.ts. */
import { temporarySchemaName } from '../catalog/names.ts';
import { requirePrivilege, type Securable } from '../catalog/privileges.ts';
import type { SessionServices } from '../functions/context.ts';
import type { Access } from '../planner/binder/index.ts';
import { SqlError } from '../types/errors.ts';

type Connection = Pick<SessionServices, 'catalog' | 'database' | 'backendPid'>;

export function refuseOthersTemporary({ catalog, backendPid }: Connection, object: Securable): void {
  const schema = object.kind === 'schema' ? object : catalog.getAs('schema', object.parent);
  if (schema?.temporary && schema.name !== temporarySchemaName(backendPid))
    throw new SqlError('0A000', 'cannot access temporary tables of other sessions');
}

/** Call it each time a statement runs: grants change while a bound statement is kept. */
export function checkAccess(accesses: readonly Access[], session: Connection): void {
  const { catalog, database } = session;
  for (const { oid, privilege, role } of accesses) {
    const object = catalog.relationByOid(oid) ?? catalog.getAs('schema', oid) ?? catalog.getAs('routine', oid);
    if (!object) throw new SqlError('42P01', `relation with OID ${oid} does not exist`);
    requirePrivilege({ catalog, database, currentRole: role }, object, privilege);
    refuseOthersTemporary(session, object);
  }
}
