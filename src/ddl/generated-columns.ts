/**
 * Generated columns, and the hidden ones that serve unique indexes.
 *
 * Storage knows only keys of plain columns. So a unique index keeps each of its expressions in a hidden generated
 * column. A partial one has a last key, its guard, which is NULL in the rows that it leaves out, so they never conflict.
 */
import type { AlterTableCmd, Node } from '@pgsql/types';
import { columnById } from '../catalog/columns.ts';
import type { IndexKey, Table, TableColumn } from '../catalog/objects.ts';
import { castVolatility } from '../functions/casts.ts';
import { functionByKey } from '../functions/registry.ts';
import { bindTableExpression } from '../planner/binder/index.ts';
import { constant } from '../planner/build.ts';
import type { Expr } from '../planner/expr.ts';
import { someExpr } from '../planner/traverse.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { T } from '../types/sql-type.ts';
import { appendColumn } from './columns.ts';
import type { TableDraft } from './draft.ts';
import { bindOver, readsColumn, storedSql } from './expressions.ts';
import type { IndexRequest } from './indexes.ts';
import { failOrSkip } from './objects.ts';

/** Joining a value to a text is declared stable, but it is as steady as that value's cast to text. */
function varies(expr: Expr): boolean {
  if (expr.kind === 'cast') return castVolatility(expr.args[0].type, expr.type) !== 'immutable';
  if (expr.kind !== 'call') return false;
  const { name, args, volatility = 'immutable' } = functionByKey(expr.fn);
  if (name !== '||' || !args.includes('anynonarray')) return volatility !== 'immutable';
  return expr.args.some(({ type }) => type.name !== 'text' && castVolatility(type, T.text) !== 'immutable');
}

export function isImmutable(expr: Expr): boolean {
  return !someExpr(expr, varies);
}

function storedGeneration(context: StatementContext, table: Table, column: TableColumn, source: Node | string): string {
  const { name, type } = column;
  const { expr, columns } = bindTableExpression(source, table, context.bindContext, {
    kind: 'generation',
    type,
    column: name,
  });
  const other = columns.find(({ id }) => id === column.id || columnById(table.columns, id).generation);
  if (other) {
    const detail = 'A generated column cannot reference another generated column.';
    throw new SqlError('42P17', `cannot use generated column "${other.name}" in column generation expression`, {
      detail,
    });
  }
  if (!isImmutable(expr)) throw new SqlError('42P17', 'generation expression is not immutable');
  return storedSql(context, expr);
}

/** Has the column computed for the stored rows, which takes a rewrite. */
function computeForStoredRows(draft: TableDraft, { id, type }: TableColumn): void {
  if (!draft.original) return;
  draft.values.set(id, constant(null, type));
  draft.mustRewrite = true;
}

/** Call this once every column of the statement is there, since the expression may read later ones. */
export function setGeneration(draft: TableDraft, name: string, source: Node | string): void {
  const { context, table } = draft;
  const column = draft.column(name);
  const generation = storedGeneration(context, table, column, source);
  const reader = table.columns.find(
    (other) => !other.hidden && readsColumn(context, other.generation, table, column.id),
  );
  if (reader) throw new SqlError('42P17', `cannot use generated column "${name}" in column generation expression`);
  draft.changeColumn(column.id, { generation, defaultOid: context.store.allocateOid() });
  computeForStoredRows(draft, column);
}

export function dropGeneration(draft: TableDraft, { name, missing_ok: missingOk }: AlterTableCmd): void {
  const { id, generation } = draft.column(name!);
  if (generation) return draft.changeColumn(id, { generation: undefined, defaultOid: undefined });
  const message = `column "${name}" of relation "${draft.table.name}" is not a stored generated column`;
  failOrSkip(draft.context, missingOk, '55000', message);
}

/** Returns the generated columns, other than hidden ones, that read the column. */
export function generatedFrom({ context, table }: TableDraft, { id }: TableColumn): TableColumn[] {
  return table.columns.filter(({ generation, hidden }) => !hidden && readsColumn(context, generation, table, id));
}

function addHiddenColumn(draft: TableDraft, sql: string): number {
  const { expr } = bindOver(draft.context, sql, draft.table);
  let name = `_index_key_${draft.table.nextColumnId}`;
  while (draft.table.columns.some((column) => column.name === name)) name += '_';
  const column = appendColumn(draft, name, expr.type);
  draft.changeColumn(column.id, { hidden: true, generation: storedSql(draft.context, expr) });
  computeForStoredRows(draft, column);
  return column.id;
}

/** Returns the keys of a new unique index as they are stored, and adds the hidden columns that those need. */
export function storedKeys(draft: TableDraft, { keys, predicate, nullsNotDistinct }: IndexRequest): IndexKey[] {
  const stored = keys.map((key) => {
    if (key.expression === undefined) return key;
    // The predicate may be what keeps the expression from failing.
    const sql = predicate ? `CASE WHEN ${predicate} THEN ${key.expression} END` : key.expression;
    return { ...key, column: addHiddenColumn(draft, sql) };
  });
  if (predicate === undefined) return stored;
  // Where NULLs conflict, each row that is left out needs a value of its own.
  const outcomes = nullsNotDistinct ? 'NULL ELSE gen_random_uuid()' : 'true';
  const column = addHiddenColumn(draft, `CASE WHEN ${predicate} THEN ${outcomes} END`);
  return [...stored, { column, descending: false, nullsFirst: false, isGuard: true }];
}

/** Drops the hidden columns whose indexes have gone. */
export function dropUnusedHiddenColumns(draft: TableDraft): void {
  const { columns, indexes } = draft.table;
  const used = new Set(indexes.flatMap(({ keys }) => keys.map(({ column }) => column)));
  if (columns.some(({ id, hidden }) => hidden && !used.has(id)))
    draft.change({ columns: columns.filter(({ id, hidden }) => !hidden || used.has(id)) });
}

/** A hidden column takes the type that its expression has, once the columns that it reads have new types. */
export function retypeHiddenColumns(draft: TableDraft): void {
  for (const column of draft.table.columns.filter(({ hidden }) => hidden)) {
    const { expr, columns } = bindOver(draft.context, column.generation!, draft.table);
    if (!columns.some(({ id }) => draft.values.has(id))) continue;
    draft.changeColumn(column.id, { type: expr.type });
    computeForStoredRows(draft, { ...column, type: expr.type });
  }
}
