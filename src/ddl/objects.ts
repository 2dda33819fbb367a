/**
 * Finding, locking and storing the objects that a statement changes.
 *
 * Three locks keep concurrent DDL apart: an object's OID guards its definition, a name guards the taking of that name,
 * and a pin keeps a database, schema or role from being dropped while something new comes to refer to it.
 * Whatever was read from the catalog before waiting for one is read again.
 */
import type { RangeVar, RoleSpec } from '@pgsql/types';
import type { TableIndex } from '../catalog/catalog.ts';
import {
  checkDatabase,
  displayName,
  findRelationOrIndex,
  findSchema,
  lookupRelation,
  lookupSchema,
  type QualifiedName,
} from '../catalog/lookup.ts';
import { memberOid } from '../catalog/names.ts';
import type { CatalogObject, Database, Relation, Role, Schema } from '../catalog/objects.ts';
import { requireOwner, requirePrivilege, isMemberOf, type Securable } from '../catalog/privileges.ts';
import { rollupBehind } from '../catalog/rollup-indexes.ts';
import { isRollup } from '../catalog/rollups.ts';
import { listedSchemas, createsInTemporarySchema } from '../functions/system/connection.ts';
import { refuseOthersTemporary } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { nameOfRange } from './syntax.ts';

export type Member = Relation | TableIndex;

export function put(context: StatementContext, ...objects: CatalogObject[]): void {
  const stored = objects.map((object) => (object.kind === 'table' && object.standsFor ? rollupBehind(object) : object));
  context.transaction.changeCatalog(stored.map((object) => ({ put: object })));
}

export function currentDatabase({ session }: StatementContext): Database {
  const database = session.catalog.getAs('database', session.database);
  if (!database) throw new SqlError('3D000', `database with OID ${session.database} does not exist`);
  return database;
}

export function lockName(context: StatementContext, space: number | 'role' | 'database', name: string): Promise<void> {
  return context.lock(`name ${space} ${name}`, 'exclusive');
}

export async function pin(context: StatementContext, oid: number): Promise<void> {
  await context.lock(`pin ${oid}`, 'shared');
  if (!context.transaction.catalog.get(oid)) throw new SqlError('42704', `object ${oid} was concurrently dropped`);
}

export function awaitUnpinned(context: StatementContext, oid: number): Promise<void> {
  return context.lock(`pin ${oid}`, 'exclusive');
}

/** Locks what `find` returns, until it returns the same after the wait. Its checks so run before the wait too. */
export async function findLocked<Found extends CatalogObject | TableIndex | undefined>(
  context: StatementContext,
  find: () => Found,
  mode: 'shared' | 'exclusive' = 'exclusive',
  noWait = false,
): Promise<Found> {
  for (let locked: number | undefined; ;) {
    const found = find();
    const oid = found && ('index' in found ? found.table.oid : found.oid);
    if (oid === undefined || oid === locked) return found;
    await context.lock(oid, mode, noWait);
    locked = oid;
  }
}

/** For the code that skips a statement under IF EXISTS and IF NOT EXISTS. */
export function failOrSkip(context: StatementContext, skip: boolean | undefined, code: string, message: string): void {
  if (!skip) throw new SqlError(code, message);
  context.notice({ message: `${message}, skipping`, code: message.endsWith('already exists') ? code : undefined });
}

function requireUsableSchema({ bindContext, session }: StatementContext, name: QualifiedName): void {
  const schema = name.schema === undefined ? undefined : findSchema(bindContext, name.schema);
  if (!schema) return;
  requirePrivilege(session, schema, 'USAGE');
  refuseOthersTemporary(session, schema);
}

export function findMember(context: StatementContext, name: QualifiedName): Member | undefined {
  requireUsableSchema(context, name);
  return findRelationOrIndex(context.bindContext, name);
}

export function requireRelation(context: StatementContext, name: QualifiedName): Relation {
  requireUsableSchema(context, name);
  return lookupRelation(context.bindContext, name);
}

export function missingRelation(context: StatementContext, name: QualifiedName): SqlError {
  if (name.schema !== undefined) lookupSchema(context.bindContext, name.schema);
  return new SqlError('42P01', `relation "${displayName(name)}" does not exist`);
}

export function requireMember(context: StatementContext, name: QualifiedName): Member {
  const member = findMember(context, name);
  if (!member) throw missingRelation(context, name);
  return member;
}

export function kindOf(member: Member): Relation['kind'] | 'index' | 'materialized view' {
  return 'index' in member ? 'index' : isRollup(member) ? 'materialized view' : member.kind;
}

export function nameOf(member: Member): string {
  return 'index' in member ? member.index.name : member.name;
}

export function withArticle(kind: string): string {
  return `${kind === 'index' ? 'an' : 'a'} ${kind}`;
}

export function requireKind(member: Member, kind: string): void {
  if (kindOf(member) !== kind) throw new SqlError('42809', `"${nameOf(member)}" is not ${withArticle(kind)}`);
}

export function refuseSystem(member: Member): void {
  if (kindOf(member) === 'system')
    throw new SqlError('42501', `permission denied: "${nameOf(member)}" is a system catalog`);
}

/** Finds a relation or index that the current role owns, and locks it for a change. */
export function lockOwnMember(context: StatementContext, name: QualifiedName): Promise<Member | undefined> {
  return findLocked(context, () => {
    const member = findMember(context, name);
    if (!member) return undefined;
    requireOwner(context.session, 'index' in member ? member.table : member);
    refuseSystem(member);
    return member;
  });
}

/** The target of an ALTER. Undefined only when it may be missing. */
export async function lockTarget(
  context: StatementContext,
  relation: RangeVar,
  missingOk?: boolean,
): Promise<Member | undefined> {
  const name = nameOfRange(relation);
  const member = await lockOwnMember(context, name);
  if (!member && !missingOk) throw missingRelation(context, name);
  if (!member) context.notice({ message: `relation "${name.name}" does not exist, skipping` });
  return member;
}

/** A built-in schema is shared by all databases, and a temporary one belongs to its connection. */
function requireOwnSchema(context: StatementContext, schema: Schema): Schema {
  requireOwner(context.session, schema);
  if (schema.parent === 0 || schema.temporary)
    throw new SqlError('42501', `permission denied: "${schema.name}" is a system schema`);
  return schema;
}

export function lockOwnSchema(context: StatementContext, name: string): Promise<Schema> {
  return findLocked(context, () => requireOwnSchema(context, lookupSchema(context.bindContext, name)));
}

export function databaseNamed({ session }: StatementContext, name: string): Database {
  const database = session.catalog.database(name);
  if (!database) throw new SqlError('3D000', `database "${name}" does not exist`);
  return database;
}

export function owned<Object extends Securable>(context: StatementContext, object: Object): Object {
  requireOwner(context.session, object);
  return object;
}

export function lockOwnDatabase(context: StatementContext, name: string): Promise<Database> {
  return findLocked(context, () => owned(context, databaseNamed(context, name)));
}

export function roleNamed({ session }: StatementContext, name: string): Role {
  const role = session.catalog.role(name);
  if (!role) throw new SqlError('42704', `role "${name}" does not exist`);
  return role;
}

export function roleOf(context: StatementContext, { roletype, rolename = 'public' }: RoleSpec): Role {
  if (roletype === 'ROLESPEC_CSTRING' || roletype === 'ROLESPEC_PUBLIC') return roleNamed(context, rolename);
  const { catalog, sessionRole, currentRole } = context.session;
  const oid = roletype === 'ROLESPEC_SESSION_USER' ? sessionRole : currentRole;
  const role = catalog.getAs('role', oid);
  if (!role) throw new SqlError('42704', `invalid role OID: ${oid}`);
  return role;
}

function temporarySchema(context: StatementContext): Schema {
  const oid = context.temporarySchema();
  return context.transaction.catalog.getAs('schema', oid)!;
}

/** Checks that the current role may put `name` there, and keeps the schema from being dropped. */
export async function enterSchema(context: StatementContext, schema: Schema, name: string): Promise<void> {
  requirePrivilege(context.session, schema, 'CREATE');
  if (schema.parent === 0) {
    const detail = 'System catalog modifications are currently disallowed.';
    throw new SqlError('42501', `permission denied to create "${schema.name}.${name}"`, { detail });
  }
  await pin(context, schema.oid);
}

/** Where a new relation goes. */
export async function creationSchema(context: StatementContext, relation: RangeVar): Promise<Schema> {
  const { schemaname, relname, relpersistence, location } = relation;
  checkDatabase(context.bindContext, nameOfRange(relation));
  await pin(context, context.session.currentRole);
  const isTemporary = relpersistence === 't';
  const temporary = (): Schema => {
    if (relpersistence !== 'u') return temporarySchema(context);
    throw new SqlError('42P16', 'only temporary relations may be created in temporary schemas', { location });
  };
  if (schemaname === undefined ? isTemporary || createsInTemporarySchema(context.session) : schemaname === 'pg_temp')
    return temporary();
  const schema =
    schemaname === undefined
      ? listedSchemas(context.session).at(0)
      : lookupSchema(context.bindContext, schemaname, location);
  if (!schema) throw new SqlError('3F000', 'no schema has been selected to create in', { location });
  refuseOthersTemporary(context.session, schema);
  if (schema.temporary) return temporary();
  if (isTemporary)
    throw new SqlError('42P16', 'cannot create temporary relation in non-temporary schema', { location });
  await enterSchema(context, schema, relname!);
  return schema;
}

/** Takes a name for a relation or index. False when it is taken and the statement says IF NOT EXISTS. */
export async function claimName(
  context: StatementContext,
  schema: number,
  name: string,
  ifNotExists?: boolean,
): Promise<boolean> {
  const isFree = (): boolean => memberOid(context.transaction.catalog, schema, name) === undefined;
  if (isFree()) await lockName(context, schema, name);
  if (!isFree()) failOrSkip(context, ifNotExists, '42P07', `relation "${name}" already exists`);
  return isFree();
}

export function requireMembership({ session }: StatementContext, role: Role): void {
  if (!isMemberOf(session, role.oid)) throw new SqlError('42501', `must be member of role "${role.name}"`);
}
