import type { CommentStmt } from '@pgsql/types';
import { qualifiedName } from '../catalog/lookup.ts';
import type { CatalogObject, Table } from '../catalog/objects.ts';
import { itemsOf } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { lockOwnExtension } from './extensions.ts';
import {
  findLocked,
  lockOwnDatabase,
  lockOwnMember,
  lockOwnSchema,
  missingRelation,
  nameOf,
  put,
  requireKind,
  roleNamed,
  type Member,
} from './objects.ts';
import { manageable } from './roles.ts';
import { isRoutineKind, lockOwnRoutine } from './routine-names.ts';
import { objectWords, partsOf } from './syntax.ts';
import { withTriggerComment } from './triggers.ts';

type Comment = string | undefined;

async function lockNamed(context: StatementContext, parts: readonly string[]): Promise<Member> {
  const name = qualifiedName(parts);
  const member = await lockOwnMember(context, name);
  if (!member) throw missingRelation(context, name);
  return member;
}

function commented<Item extends { name: string }>(items: readonly Item[], name: string, comment: Comment): Item[] {
  return items.map((item) => (item.name === name ? { ...item, comment } : item));
}

function onColumn(member: Member, name: string, comment: Comment): CatalogObject {
  if (!('columns' in member)) throw new SqlError('42809', `cannot set comment on relation "${nameOf(member)}"`);
  if (!member.columns.some((column) => column.name === name))
    throw new SqlError('42703', `column "${name}" of relation "${member.name}" does not exist`);
  if (member.kind === 'table') return { ...member, columns: commented(member.columns, name, comment) };
  return { ...member, columns: commented(member.columns, name, comment) };
}

function onConstraint(member: Member, name: string, comment: Comment): Table {
  requireKind(member, 'table');
  const table = member as Table;
  if (table.foreignKeys?.some((key) => key.name === name))
    return { ...table, foreignKeys: commented(table.foreignKeys, name, comment) };
  if (table.checks.some((check) => check.name === name))
    return { ...table, checks: commented(table.checks, name, comment) };
  const position = table.indexes.findIndex((index) => index.constraint && index.name === name);
  if (position < 0) throw new SqlError('42704', `constraint "${name}" for table "${table.name}" does not exist`);
  const index = table.indexes[position];
  return {
    ...table,
    indexes: table.indexes.with(position, { ...index, constraint: { ...index.constraint!, comment } }),
  };
}

async function withComment(
  { objtype, object }: CommentStmt,
  context: StatementContext,
  comment: Comment,
): Promise<CatalogObject> {
  if (isRoutineKind(objtype)) return { ...(await lockOwnRoutine(context, object!, objtype!)), comment };
  if (objtype === 'OBJECT_DOMCONSTRAINT') throw unsupported('COMMENT ON CONSTRAINT of a domain');
  if (!('String' in object! || ('List' in object! && itemsOf(object).every((item) => 'String' in item))))
    throw unsupported(`COMMENT ON ${objectWords(objtype!)}`);
  const parts = partsOf(object);
  const last = parts.at(-1)!;
  switch (objtype) {
    case 'OBJECT_TABLE':
    case 'OBJECT_VIEW':
    case 'OBJECT_MATVIEW':
    case 'OBJECT_SEQUENCE':
    case 'OBJECT_INDEX': {
      const member = await lockNamed(context, parts);
      requireKind(member, objectWords(objtype).toLowerCase());
      if (!('index' in member)) return { ...member, comment };
      return { ...member.table, indexes: commented(member.table.indexes, last, comment) };
    }
    case 'OBJECT_COLUMN':
      if (parts.length < 2) throw new SqlError('42601', 'column name must be qualified');
      return onColumn(await lockNamed(context, parts.slice(0, -1)), last, comment);
    case 'OBJECT_TABCONSTRAINT':
      return onConstraint(await lockNamed(context, parts.slice(0, -1)), last, comment);
    case 'OBJECT_TRIGGER':
      return withTriggerComment(await lockNamed(context, parts.slice(0, -1)), last, comment);
    case 'OBJECT_SCHEMA':
      return { ...(await lockOwnSchema(context, last)), comment };
    case 'OBJECT_DATABASE':
      return { ...(await lockOwnDatabase(context, last)), comment };
    case 'OBJECT_EXTENSION':
      return { ...(await lockOwnExtension(context, last))!, comment };
    case 'OBJECT_ROLE':
      return { ...(await findLocked(context, () => manageable(context, roleNamed(context, last)))), comment };
    default:
      throw unsupported(`COMMENT ON ${objectWords(objtype!)}`);
  }
}

export async function comment(statement: CommentStmt, context: StatementContext): Promise<void> {
  put(context, await withComment(statement, context, statement.comment || undefined));
}
