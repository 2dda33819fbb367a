/** Defines foreign keys, and keeps the tables at both their ends fit for them. */
import type { AlterTableCmd, Constraint, Node, RangeVar } from '@pgsql/types';
import { columnById, declaredColumnsOf } from '../catalog/columns.ts';
import {
  ACTION_LETTERS,
  hasReferences,
  referenceByOid,
  referencesFrom,
  referencesTo,
  type Reference,
} from '../catalog/foreign-keys.ts';
import { findSchema } from '../catalog/lookup.ts';
import type { ForeignKey, ReferentialAction, Table } from '../catalog/objects.ts';
import { isPointKey } from '../catalog/point-keys.ts';
import { isSuperuser, requirePrivilege } from '../catalog/privileges.ts';
import { stringsOf, unwrap } from '../planner/binder/nodes.ts';
import { compareDirectly } from '../planner/binder/operators.ts';
import { canCoerce } from '../planner/binder/type-rules.ts';
import type { StatementContext } from '../statements/context.ts';
import { checkAllRows } from '../statements/foreign-keys/checks.ts';
import { keyColumnsOf } from '../statements/foreign-keys/queries.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { typeName } from '../types/sql-type.ts';
import type { TableDraft } from './draft.ts';
import { findLocked, kindOf, nameOf, refuseSystem, requireMember } from './objects.ts';
import { nameOfRange } from './syntax.ts';

const MAX_KEYS = 32;

function actionOf(letter: string | undefined): ReferentialAction {
  return (Object.keys(ACTION_LETTERS) as ReferentialAction[]).find((action) => ACTION_LETTERS[action] === letter)!;
}

function columnIds(table: Table, nodes: readonly Node[] | undefined): number[] {
  const names = stringsOf(nodes);
  if (names.length > MAX_KEYS) throw new SqlError('54011', `cannot have more than ${MAX_KEYS} keys in a foreign key`);
  return names.map((name) => {
    const column = declaredColumnsOf(table).find((other) => other.name === name);
    if (column) return column.id;
    throw new SqlError('42703', `column "${name}" referenced in foreign key constraint does not exist`);
  });
}

/** The lock keeps the parent's writers out, so that each of them knows of the new key or has ended. */
async function lockParent({ context, table, original }: TableDraft, range: RangeVar): Promise<Table> {
  const name = nameOfRange(range);
  const { bindContext } = context;
  const schema = name.schema === undefined ? table.parent : findSchema(bindContext, name.schema)?.oid;
  if (!original && name.name === table.name && schema === table.parent) return table;
  const parent = await findLocked(context, () => {
    const member = requireMember(context, name);
    refuseSystem(member);
    if (kindOf(member) !== 'table' || (member as Table).history)
      throw new SqlError('42809', `referenced relation "${nameOf(member)}" is not a table`);
    requirePrivilege(context.session, member as Table, 'REFERENCES');
    return member as Table;
  });
  return parent.oid === table.oid ? table : parent;
}

function referencedKey(parent: Table, nodes: readonly Node[] | undefined): Pick<ForeignKey, 'index' | 'parentColumns'> {
  if (!nodes) {
    const primary = parent.indexes.find(({ constraint }) => constraint?.kind === 'primary');
    if (!primary) throw new SqlError('42704', `there is no primary key for referenced table "${parent.name}"`);
    return { index: primary.oid, parentColumns: primary.keys.map(({ column }) => column) };
  }
  const ids = columnIds(parent, nodes);
  if (new Set(ids).size < ids.length)
    throw new SqlError('42830', 'foreign key referenced-columns list must not contain duplicates');
  const index = parent.indexes.find(
    ({ unique, keys }) =>
      unique && keys.length === ids.length && ids.every((id) => keys.some(({ column }) => column === id)),
  );
  if (index) return { index: index.oid, parentColumns: ids };
  throw new SqlError(
    '42830',
    `there is no unique constraint matching given keys for referenced table "${parent.name}"`,
  );
}

function resetColumnsOf(
  table: Table,
  { fk_del_set_cols: nodes }: Constraint,
  columns: readonly number[],
): number[] | undefined {
  const ids = nodes && [...new Set(columnIds(table, nodes))];
  const stray = ids?.find((id) => !columns.includes(id));
  if (stray === undefined) return ids;
  const { name } = columnById(table.columns, stray);
  throw new SqlError('42P10', `column "${name}" referenced in ON DELETE SET action must be part of foreign key`);
}

function checkGeneratedKeys(table: Table, { columns, onUpdate, onDelete }: ForeignKey): void {
  const event =
    onUpdate === 'CASCADE' || onUpdate.startsWith('SET') ? 'UPDATE' : onDelete.startsWith('SET') && 'DELETE';
  if (event && columns.some((id) => columnById(table.columns, id).generation))
    throw new SqlError('42601', `invalid ON ${event} action for foreign key constraint containing generated column`);
}

export async function addForeignKey(draft: TableDraft, constraint: Constraint): Promise<void> {
  const { conname, fk_attrs: own = constraint.keys, deferrable, initdeferred } = constraint;

  const parent = await lockParent(draft, constraint.pktable!);
  const { context, table } = draft;
  const columns = columnIds(table, own);
  const resetColumns = resetColumnsOf(table, constraint, columns);
  const referenced = referencedKey(parent, constraint.pk_attrs);
  if (referenced.parentColumns.length !== columns.length)
    throw new SqlError('42830', 'number of referencing and referenced columns for foreign key disagree');
  const key: ForeignKey = {
    ...referenced,
    oid: context.store.allocateOid(),
    name: conname ?? draft.freeConstraintName(stringsOf(own), 'fkey'),
    columns,
    parent: parent.oid,
    onUpdate: actionOf(constraint.fk_upd_action),
    onDelete: actionOf(constraint.fk_del_action),
    resetColumns,
    matchFull: constraint.fk_matchtype === 'f' || undefined,
    deferrable,
    initiallyDeferred: initdeferred,
    notValid: draft.original && constraint.skip_validation,
  };
  checkGeneratedKeys(table, key);
  checkReference(context, { key, child: table, parent });
  draft.change({ foreignKeys: [...(table.foreignKeys ?? []), key] });
}

export function changeForeignKey(draft: TableDraft, name: string, fields: Partial<ForeignKey>): void {
  draft.change({
    foreignKeys: draft.table.foreignKeys?.map((key) => (key.name === name ? { ...key, ...fields } : key)),
  });
}

function checkPersistence({ transaction: { catalog } }: StatementContext, { child, parent }: Reference): void {
  const [own, other] = [child, parent].map(({ parent: schema, unlogged }) =>
    catalog.getAs('schema', schema)?.temporary ? 'temporary' : unlogged ? 'unlogged' : 'permanent',
  );
  if (own === other || (own === 'unlogged' && other === 'permanent')) return;
  const allowed = own === 'unlogged' ? 'permanent or unlogged' : own;
  throw new SqlError('42P16', `constraints on ${own} tables may reference only ${allowed} tables`);
}

function checkTypes(reference: Reference): void {
  const parents = keyColumnsOf(reference, 'parent');
  for (const [at, { name, type }] of keyColumnsOf(reference, 'child').entries()) {
    const { name: parentName, type: parentType } = parents[at];
    if (compareDirectly(type, parentType) || (!type.element && canCoerce(type, parentType, 'implicit'))) continue;
    const detail = `Key columns "${name}" and "${parentName}" are of incompatible types: ${typeName(type)} and ${typeName(parentType)}.`;
    throw new SqlError('42804', `foreign key constraint "${reference.key.name}" cannot be implemented`, { detail });
  }
}

/** Refuses the features under which a parent's keys could go without a DELETE or an UPDATE. */
function checkParentKeepsKeys({ key, parent }: Reference): void {
  const index = parent.indexes.find(({ oid }) => oid === key.index)!;
  const isReplaced = parent.options.on_duplicate === 'replace' && index.constraint?.kind !== 'primary';
  const obstacle =
    (parent.options.retention !== undefined && 'a table that has a retention') ||
    (isReplaced && "a key other than the primary key of a table with on_duplicate = 'replace'") ||
    (isPointKey(index) && 'a point key');
  if (!obstacle) return;
  throw unsupported(`a foreign key to ${obstacle}`).with({
    detail: `Constraint "${key.name}" refers to table "${parent.name}".`,
  });
}

function checkReference(context: StatementContext, reference: Reference): void {
  checkPersistence(context, reference);
  checkTypes(reference);
  checkParentKeepsKeys(reference);
}

/** Checks the foreign keys from and to a table that has just been put in the catalog, and their rows where need be. */
export async function verifyReferences({ context, table, original, values }: TableDraft): Promise<void> {
  const { catalog } = context.transaction;
  const incoming = original ? referencesTo(catalog, table).filter(({ child }) => child.oid !== table.oid) : [];
  for (const reference of [...referencesFrom(catalog, table), ...incoming]) {
    checkReference(context, reference);
    const { key, child, parent } = reference;
    if (!original || key.notValid) continue;
    const touched = [
      ...(child.oid === table.oid ? key.columns : []),
      ...(parent.oid === table.oid ? key.parentColumns : []),
    ];
    const wasValid =
      child.oid !== table.oid || original.foreignKeys?.some(({ oid, notValid }) => oid === key.oid && !notValid);
    if (wasValid && !touched.some((id) => values.has(id))) continue;
    for (const { oid } of [child, parent]) await context.lock(oid, 'exclusive');
    const current = referenceByOid(context.transaction.catalog, key.oid);
    if (current) await checkAllRows(context, current);
  }
}

/** Carries out ALTER CONSTRAINT. */
export function alterDeferral(draft: TableDraft, { def }: AlterTableCmd): void {
  const {
    conname: name = '',
    deferrable,
    initdeferred,
    alterEnforceability,
    alterInheritability,
  } = unwrap(def, 'ATAlterConstraint');
  if (alterEnforceability ?? alterInheritability) throw unsupported('this form of ALTER CONSTRAINT');
  const subject = `constraint "${name}" of relation "${draft.table.name}"`;
  if (!draft.hasConstraint(name)) throw new SqlError('42704', `${subject} does not exist`);
  if (!draft.table.foreignKeys?.some((key) => key.name === name))
    throw new SqlError('42809', `${subject} is not a foreign key constraint`);
  changeForeignKey(draft, name, { deferrable, initiallyDeferred: initdeferred });
}

/** Carries out ENABLE and DISABLE TRIGGER ALL, by which PostgreSQL lets a superuser switch a table's foreign keys off. */
export function switchTriggers(draft: TableDraft, { subtype }: AlterTableCmd): void {
  const { session, transaction } = draft.context;
  const hasAny = hasReferences(transaction.catalog, draft.table);
  if (hasAny && !isSuperuser(session))
    throw new SqlError('42501', `permission denied: table "${draft.table.name}" has system triggers`);
  draft.change({ triggersDisabled: (hasAny && subtype === 'AT_DisableTrigAll') || undefined });
}
