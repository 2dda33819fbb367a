/** Who may connect, and with which settings. */
import type { Catalog } from '../catalog/catalog.ts';
import type { Database, Role } from '../catalog/objects.ts';
import { hasPrivilege } from '../catalog/privileges.ts';
import { SqlError } from '../types/errors.ts';
import type { Backend } from '../statements/context.ts';

/** What a password is checked against at `now`; undefined when no password lets the role in. */
export function loginVerifier(role: Role | undefined, now: bigint): string | undefined {
  return role?.validUntil !== undefined && BigInt(role.validUntil) < now ? undefined : role?.verifier;
}

/** Call it after authentication. `backends` are the other connections. */
export function checkMayConnect(
  catalog: Catalog,
  role: Role,
  databaseName: string,
  backends: readonly Backend[],
): Database {
  const isFull = (limit: number, counts: (backend: Backend) => boolean): boolean =>
    !role.superuser && limit >= 0 && backends.filter(counts).length >= limit;

  if (!role.login) throw new SqlError('28000', `role "${role.name}" is not permitted to log in`);
  if (isFull(role.connectionLimit, (backend) => backend.role === role.oid))
    throw new SqlError('53300', `too many connections for role "${role.name}"`);

  const database = catalog.database(databaseName);
  if (!database) throw new SqlError('3D000', `database "${databaseName}" does not exist`);
  if (!database.allowConnections)
    throw new SqlError('55000', `database "${databaseName}" is not currently accepting connections`);
  if (!hasPrivilege({ catalog, database: database.oid, currentRole: role.oid }, database, 'CONNECT')) {
    const detail = 'User does not have CONNECT privilege.';
    throw new SqlError('42501', `permission denied for database "${databaseName}"`, { detail });
  }
  if (isFull(database.connectionLimit, (backend) => backend.database === database.oid))
    throw new SqlError('53300', `too many connections for database "${databaseName}"`);
  return database;
}

/** What ALTER DATABASE and ALTER ROLE have set for such a connection. */
export function storedSettings(role: Role, database: Database): Record<string, string> {
  return { ...database.settings, ...role.settings, ...role.databaseSettings?.[database.oid] };
}
