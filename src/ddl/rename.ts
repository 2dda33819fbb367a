/** RENAME and SET SCHEMA. */
import type { AlterObjectSchemaStmt, RenameStmt } from '@pgsql/types';
import type { TableIndex } from '../catalog/catalog.ts';
import { isTemporary, lookupSchema } from '../catalog/lookup.ts';
import { memberOid } from '../catalog/names.ts';
import type { Table, View } from '../catalog/objects.ts';
import { standInFor } from '../catalog/rollup-indexes.ts';
import { isRollup } from '../catalog/rollups.ts';
import { withColumnRenamed } from '../catalog/triggers.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { StatementContext } from '../statements/context.ts';
import { lockAltered } from './alter-table.ts';
import { checkColumnName } from './columns.ts';
import { requireFreeConstraintName } from './constraints.ts';
import { renameDatabase } from './databases.ts';
import { TableDraft } from './draft.ts';
import { bindOver, mapColumns, mapStoredSql, storedSql } from './expressions.ts';
import { optionsAfterRename } from './layout.ts';
import { claimName, enterSchema, lockName, nameOf, put, requireKind, type Member } from './objects.ts';
import { renameRole } from './roles.ts';
import { lockVisibleHistory } from './rollups.ts';
import { isRoutineKind } from './routine-names.ts';
import { moveRoutine } from './routines.ts';
import { renameSchema } from './schemas.ts';
import { lockOwnedSequences } from './sequences.ts';
import { objectWords } from './syntax.ts';
import { renameTrigger } from './triggers.ts';

async function renameIndex(context: StatementContext, { table, index }: TableIndex, name: string): Promise<void> {
  await claimName(context, table.parent, name);
  if (index.constraint) requireFreeConstraintName(new TableDraft(context, table), name);
  put(context, { ...table, indexes: table.indexes.map((other) => (other === index ? { ...index, name } : other)) });
}

async function renameMember(context: StatementContext, member: Member, name: string): Promise<void> {
  if ('index' in member) return renameIndex(context, member, name);
  await claimName(context, member.parent, name);
  put(context, { ...member, name });
}

function renameColumn(context: StatementContext, member: Member, from: string, to: string): void {
  if (!('columns' in member)) throw new SqlError('42809', `cannot rename columns of relation "${nameOf(member)}"`);
  const position = member.columns.findIndex(({ name, hidden }) => name === from && !hidden);
  if (position < 0) throw new SqlError('42703', `column "${from}" does not exist`);
  if (member.columns.some(({ name }) => name === to))
    throw new SqlError('42701', `column "${to}" of relation "${member.name}" already exists`);
  if (member.kind !== 'table') {
    const columns = member.columns.with(position, { ...member.columns[position], name: to });
    return put(context, { ...(member as View), columns, aliased: true });
  }

  checkColumnName(to);
  const column = member.columns[position];
  const respell = (sql: string): string => {
    const { expr } = bindOver(context, sql, member);
    return storedSql(
      context,
      mapColumns(expr, (read) => (read.id === column.id ? { ...read, name: to } : read)),
    );
  };
  const respelled = mapStoredSql(member, respell);
  put(context, {
    ...respelled,
    columns: respelled.columns.with(position, { ...respelled.columns[position], name: to }),
    triggers: withColumnRenamed(member.triggers, from, to),
    options: optionsAfterRename(member, column.id, to),
  });
}

async function renameConstraint(context: StatementContext, member: Member, from: string, to: string): Promise<void> {
  requireKind(member, 'table');
  const table = member as Table;
  const index = table.indexes.find(({ name, constraint }) => constraint && name === from);
  if (index) return renameIndex(context, { table, index }, to);
  const draft = new TableDraft(context, table);
  if (!draft.hasConstraint(from))
    throw new SqlError('42704', `constraint "${from}" for table "${table.name}" does not exist`);
  requireFreeConstraintName(draft, to);
  put(context, {
    ...table,
    checks: table.checks.map((check) => (check.name === from ? { ...check, name: to } : check)),
    foreignKeys: table.foreignKeys?.map((key) => (key.name === from ? { ...key, name: to } : key)),
  });
}

export function renameTag({ renameType, relationType }: RenameStmt): string {
  if (renameType === 'OBJECT_TABCONSTRAINT') return 'ALTER TABLE';
  return `ALTER ${objectWords(renameType === 'OBJECT_COLUMN' ? relationType! : renameType!)}`;
}

export async function rename(statement: RenameStmt, context: StatementContext): Promise<void> {
  const { renameType: type, relation, subname: from = '', newname: to = '', missing_ok: missingOk } = statement;
  if (isRoutineKind(type)) return moveRoutine(context, statement.object!, type!, { name: to });
  if (type === 'OBJECT_TRIGGER') return renameTrigger(statement, context);
  if (type === 'OBJECT_DATABASE') return renameDatabase(context, from, to);
  if (type === 'OBJECT_SCHEMA') return renameSchema(context, from, to);
  if (type === 'OBJECT_ROLE') return renameRole(context, from, to);
  if (!/^OBJECT_(TABLE|VIEW|MATVIEW|SEQUENCE|INDEX|COLUMN|TABCONSTRAINT)$/.test(type!))
    throw unsupported(renameTag(statement));

  const kind = /(VIEW|SEQUENCE)$/.test(type!) ? type! : 'OBJECT_TABLE';
  const member = await lockAltered(context, relation!, kind, missingOk);
  if (!member) return;
  if (type === 'OBJECT_COLUMN') renameColumn(context, member, from, to);
  else if (type === 'OBJECT_TABCONSTRAINT') await renameConstraint(context, member, from, to);
  else await renameMember(context, member, to);
}

export async function setSchema(statement: AlterObjectSchemaStmt, context: StatementContext): Promise<void> {
  const { objectType, relation, newschema, missing_ok: missingOk } = statement;
  if (isRoutineKind(objectType)) return moveRoutine(context, statement.object!, objectType!, { schema: newschema });
  if (!relation) throw unsupported(`ALTER ${objectWords(objectType!)}`);
  const member = await lockAltered(context, relation, objectType!, missingOk);
  if (!member) return;
  if ('index' in member) throw new SqlError('42809', `cannot change schema of index "${member.index.name}"`);
  if (member.kind === 'sequence' && member.ownedBy)
    throw new SqlError('0A000', 'cannot move an owned sequence into another schema');
  const schema = lookupSchema(context.bindContext, newschema!);
  if (schema.temporary ?? isTemporary(context.transaction.catalog, member.oid))
    throw new SqlError('0A000', 'cannot move objects into or out of temporary schemas');
  await enterSchema(context, schema, member.name);
  if (schema.oid === member.parent) return;

  const moved = [
    member,
    ...(await lockOwnedSequences(context, member.oid)),
    ...(await lockVisibleHistory(context, member)),
  ];
  for (const { name } of [
    ...moved,
    ...(member.kind === 'table' ? member.indexes : isRollup(member) ? standInFor(member).indexes : []),
  ]) {
    await lockName(context, schema.oid, name);
    if (memberOid(context.transaction.catalog, schema.oid, name) !== undefined)
      throw new SqlError('42P07', `relation "${name}" already exists in schema "${schema.name}"`);
  }
  for (const object of moved) put(context, { ...object, parent: schema.oid });
}
