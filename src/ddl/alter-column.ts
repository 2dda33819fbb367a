/** The subcommands of ALTER TABLE that act on one column. */
import type { AlterTableCmd, Constraint } from '@pgsql/types';
import { relationsIn } from '../catalog/definitions.ts';
import type { Index, Sequence, TableColumn } from '../catalog/objects.ts';
import { hasKeyColumn, pointKeyOf } from '../catalog/point-keys.ts';
import { triggerUsesColumn } from '../catalog/triggers.ts';
import { castContext } from '../functions/casts.ts';
import { bindTableExpression, resolveTypeName } from '../planner/binder/index.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import { columnRef } from '../planner/columns.ts';
import type { Expr } from '../planner/expr.ts';
import { isVolatile } from '../planner/traverse.ts';
import { SqlError } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textFormatter } from '../types/forms.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { formatType } from '../types/modifiers.ts';
import { sameType, typeName, type SqlType } from '../types/sql-type.ts';
import { addIdentity, checkColumnType, defineColumn, identityKind, setDefault } from './columns.ts';
import { describe, dropColumnDependents, reportDependents, viewsReading } from './dependencies.ts';
import type { TableDraft } from './draft.ts';
import { bindDefault, bindOver, mapStoredSql, readsColumn, storedSql } from './expressions.ts';
import { dropUnusedHiddenColumns, generatedFrom, retypeHiddenColumns } from './generated-columns.ts';
import { checkIndexable } from './indexes.ts';
import { optionsAfterRename } from './layout.ts';
import { failOrSkip, findLocked } from './objects.ts';
import { evaluate } from './rewrite.ts';
import { changeSequence, rangeOf } from './sequences.ts';
import { columnCollation, optionsByName, optionText } from './syntax.ts';

function columnOf(draft: TableDraft, name: string): string {
  return `column "${name}" of relation "${draft.table.name}"`;
}

/** Rows stored before read the default's value as a backfill, unless it differs from row to row. */
async function fillStoredRows(draft: TableDraft, column: TableColumn): Promise<void> {
  const { id, type } = column;
  const expr = column.default === undefined ? undefined : bindDefault(draft.context, column.default, column);
  // The reg* types have no text form without a connection.
  if (expr && (isVolatile(expr) || (type.element ?? type).name.startsWith('reg'))) {
    draft.values.set(id, expr);
    draft.mustRewrite = true;
    return;
  }
  const value = expr ? await evaluate(draft.context, expr) : null;
  draft.values.set(id, { kind: 'constant', type, value });
  if (value !== null) draft.changeColumn(id, { backfill: textFormatter(type, DEFAULT_FORMAT)(value) });
}

/** Returns the column's clauses that are constraints of the table. */
export async function addColumn(draft: TableDraft, command: AlterTableCmd): Promise<Constraint[]> {
  const definition = unwrap(command.def, 'ColumnDef');
  const name = definition.colname!;
  if (draft.findColumn(name)) {
    failOrSkip(draft.context, command.missing_ok, '42701', `${columnOf(draft, name)} already exists`);
    return [];
  }
  const constraints = await defineColumn(draft, definition);
  await fillStoredRows(draft, draft.column(name));
  return constraints;
}

export async function dropColumn(
  draft: TableDraft,
  { name, missing_ok: missingOk, behavior }: AlterTableCmd,
): Promise<void> {
  const { context } = draft;
  const column = draft.findColumn(name!);
  if (!column || column.hidden)
    return failOrSkip(context, missingOk, '42703', `${columnOf(draft, name!)} does not exist`);
  for (const dependent of generatedFrom(draft, column)) {
    const [what, on] = [dependent, column].map((each) => `column ${each.name} of ${describe(context, draft.table)}`);
    reportDependents(context, on, [{ what, on }], behavior);
    await dropColumn(draft, { name: dependent.name, behavior });
  }
  const { table } = draft;
  const pointKey = pointKeyOf(table);
  if (pointKey && hasKeyColumn(pointKey, column.id) && behavior !== 'DROP_CASCADE')
    throw new SqlError(
      '2BP01',
      `cannot drop ${columnOf(draft, name!)} because the point key "${pointKey.name}" needs it`,
      {
        hint: 'Use DROP ... CASCADE to drop the key too. Repeated points are then no longer merged.',
      },
    );
  draft.change({ foreignKeys: table.foreignKeys?.filter(({ columns }) => !columns.includes(column.id)) });
  const reads = (sql: string | undefined): boolean => readsColumn(context, sql, table, column.id);
  const covers = ({ keys, included, predicate }: Index): boolean =>
    keys.some((key) => key.column === column.id || reads(key.expression)) ||
    !!included?.includes(column.id) ||
    reads(predicate);
  await dropColumnDependents(draft, column, table.indexes.filter(covers), behavior);
  draft.change({
    columns: table.columns.filter((other) => other !== column),
    indexes: table.indexes.filter((index) => !covers(index)),
    checks: table.checks.filter(({ sql }) => !reads(sql)),
    options: optionsAfterRename(table, column.id),
  });
  dropUnusedHiddenColumns(draft);
  forgetDroppedSequences(draft);
}

/** Clears the defaults that called a sequence which has gone with a column. */
function forgetDroppedSequences(draft: TableDraft): void {
  const { catalog } = draft.context.transaction;
  for (const column of draft.table.columns)
    if (relationsIn(column.default ?? '').some((oid) => !catalog.get(oid))) setDefault(draft, column);
}

function assignable(expr: Expr, type: SqlType): Expr | undefined {
  const allowed = sameType(expr.type, type) || ['implicit', 'assignment'].includes(castContext(expr.type, type) ?? '');
  return allowed ? { kind: 'cast', explicit: false, type, args: [expr] } : undefined;
}

/** Whether every stored value already is a value of the new type, as when a varchar grows. */
function keepsValues(from: SqlType, to: SqlType): boolean {
  if (formatType(from) === formatType(to)) return true;
  const isText = ({ name }: SqlType): boolean => name === 'text' || name === 'varchar';
  return isText(from) && isText(to) && (to.typmod < 0 || (from.typmod >= 0 && to.typmod >= from.typmod));
}

function convertedValue(draft: TableDraft, column: TableColumn, type: SqlType, command: AlterTableCmd): Expr {
  const using = unwrap(command.def, 'ColumnDef').raw_default;
  const { name } = column;
  if (using)
    return bindTableExpression(using, draft.original, draft.context.bindContext, { kind: 'using', type, column: name })
      .expr;
  const expr = assignable(columnRef(column), type);
  if (expr) return expr;
  const hint = `You might need to specify "USING ${quoteIdent(name)}::${formatType(type)}".`;
  throw new SqlError('42804', `column "${name}" cannot be cast automatically to type ${typeName(type)}`, { hint });
}

function convertedDefault(draft: TableDraft, column: TableColumn, type: SqlType): string | undefined {
  if (column.default === undefined || column.identity) return column.default;
  let expr = bindDefault(draft.context, column.default, column);
  while (expr.kind === 'cast' && !expr.explicit) [expr] = expr.args;
  if (assignable(expr, type)) return column.default;
  throw new SqlError(
    '42804',
    `default for column "${column.name}" cannot be cast automatically to type ${typeName(type)}`,
  );
}

export async function alterColumnType(draft: TableDraft, command: AlterTableCmd): Promise<void> {
  const { context } = draft;
  const definition = unwrap(command.def, 'ColumnDef');
  const column = draft.column(command.name!);
  if (draft.values.has(column.id)) throw new SqlError('0A000', `cannot alter type of column "${column.name}" twice`);
  const type = resolveTypeName(definition.typeName!, draft.context.bindContext);
  const collation = columnCollation(definition.collClause, type);
  checkColumnType(column.name, type);
  const [generated] = generatedFrom(draft, column);
  if (generated) {
    const detail = `Column "${column.name}" is used by generated column "${generated.name}".`;
    throw new SqlError('0A000', 'cannot alter type of a column used by a generated column', { detail });
  }
  if (column.generation && definition.raw_default)
    throw new SqlError('42611', 'cannot specify USING when altering type of generated column');
  const value = convertedValue(draft, column, type, command);
  const trigger = draft.table.triggers?.find((each) => triggerUsesColumn(each, column));
  if (trigger) {
    const detail = `trigger ${trigger.name} on ${describe(context, draft.table)} depends on column "${column.name}"`;
    throw new SqlError('0A000', 'cannot alter type of a column used in a trigger definition', { detail });
  }
  const [view] = viewsReading(context, draft.table.oid, column.id);
  if (view) {
    const detail = `rule _RETURN on ${describe(context, view)} depends on column "${column.name}"`;
    throw new SqlError('0A000', 'cannot alter type of a column used by a view or rule', { detail });
  }
  if (column.identity) await changeSequence(context, await identitySequence(draft, column), new Map(), type);
  draft.changeColumn(column.id, { type, collation, default: convertedDefault(draft, column, type) });
  if (definition.raw_default ?? !keepsValues(column.type, type)) {
    draft.changeColumn(column.id, { backfill: undefined });
    draft.mustRewrite = true;
  }
  draft.values.set(column.id, value);
  for (const index of draft.table.indexes) checkIndexable(draft.table, index);
}

/** Binds the stored expressions again, which fails if a new type does not suit one of them. */
export function rebindExpressions(draft: TableDraft): void {
  retypeHiddenColumns(draft);
  const { context, table } = draft;
  draft.change(mapStoredSql(table, (sql) => storedSql(context, bindOver(context, sql, table).expr)));
}

export function alterDefault(draft: TableDraft, { name, def }: AlterTableCmd): void {
  const column = draft.column(name!);
  if (column.identity) {
    const hint = def ? undefined : 'Use ALTER TABLE ... ALTER COLUMN ... DROP IDENTITY instead.';
    throw new SqlError('42601', `${columnOf(draft, name!)} is an identity column`, { hint });
  }
  if (column.generation) throw new SqlError('42601', `${columnOf(draft, name!)} is a generated column`);
  setDefault(draft, column, def);
}

export function dropNotNull(draft: TableDraft, { name }: AlterTableCmd): void {
  const { id, identity } = draft.column(name!);
  if (identity) throw new SqlError('42601', `${columnOf(draft, name!)} is an identity column`);
  const primary = draft.table.indexes.find(({ constraint }) => constraint?.kind === 'primary');
  if (primary?.keys.some(({ column }) => column === id))
    throw new SqlError('42P16', `column "${name}" is in a primary key`);
  draft.changeColumn(id, { notNull: false });
}

function identitySequence({ context }: TableDraft, column: TableColumn): Promise<Sequence> {
  return findLocked(context, () => context.transaction.catalog.getAs('sequence', relationsIn(column.default!)[0])!);
}

export async function makeIdentity(draft: TableDraft, { name, def }: AlterTableCmd): Promise<void> {
  const column = draft.column(name!);
  const subject = columnOf(draft, name!);
  rangeOf(column.type, 'identity column');
  if (!column.notNull) throw new SqlError('55000', `${subject} must be declared NOT NULL before identity can be added`);
  if (column.identity) throw new SqlError('55000', `${subject} is already an identity column`);
  if (column.default ?? column.generation) throw new SqlError('55000', `${subject} already has a default value`);
  const { generated_when: when, options } = unwrap(def, 'Constraint');
  await addIdentity(draft, column, identityKind(when), options);
}

export async function alterIdentity(draft: TableDraft, { name, def }: AlterTableCmd): Promise<void> {
  const column = draft.column(name!);
  if (!column.identity) throw new SqlError('55000', `${columnOf(draft, name!)} is not an identity column`);
  const options = optionsByName(unwrap(def, 'List').items);
  const generated = options.get('generated');
  if (generated)
    draft.changeColumn(column.id, { identity: identityKind(String.fromCharCode(Number(optionText(generated)))) });
  await changeSequence(draft.context, await identitySequence(draft, column), options);
}

export async function dropIdentity(draft: TableDraft, { name, missing_ok: missingOk }: AlterTableCmd): Promise<void> {
  const { context } = draft;
  const column = draft.column(name!);
  if (!column.identity)
    return failOrSkip(context, missingOk, '55000', `${columnOf(draft, name!)} is not an identity column`);
  const { oid } = await identitySequence(draft, column);
  draft.changeColumn(column.id, { identity: undefined, default: undefined });
  context.transaction.changeCatalog([{ drop: oid }]);
}
