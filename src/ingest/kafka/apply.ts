/** Applies a group of changes to the target. */
import { isPlainIndex } from '../../catalog/columns.ts';
import type { Index, Table, TableColumn } from '../../catalog/objects.ts';
import type { StatementContext } from '../../statements/context.ts';
import { runSql } from '../../statements/nested.ts';
import { textFormatter } from '../../types/forms.ts';
import { quoteIdent } from '../../types/identifiers.ts';
import { formatType } from '../../types/modifiers.ts';
import { arrayOf, T } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { readerOf, type Batch } from '../../types/vector.ts';
import { insertBatch } from '../writing.ts';
import type { Group } from './formats/groups.ts';

/** The columns of the primary key, or else of the first unique index. */
export function keyColumnsOf({ indexes, columns }: Table): TableColumn[] {
  const isPrimary = ({ constraint }: Index): boolean => constraint?.kind === 'primary';
  const isWholeKey = (index: Index): boolean => index.unique && isPlainIndex(index);
  const index = indexes.find(isPrimary) ?? indexes.find(isWholeKey);
  return index?.keys.flatMap((key) => columns.filter(({ id }) => id === key.column)) ?? [];
}

/** Runs SQL that reads the batch as `change`, with the columns c1, c2 and so on, or as the arrays $1, $2 and so on. */
async function runOver(
  sql: (change: string) => string,
  columns: readonly TableColumn[],
  batch: Batch,
  context: StatementContext,
): Promise<void> {
  // An array cannot hold arrays of differing lengths, so those travel as text.
  const parameterTypes = columns.map(({ type }) => arrayOf(type.element ? T.text : type));
  const parameters = columns.map(({ type }, at) => {
    const [read, print] = [readerOf(batch.columns[at], type), textFormatter(type, context.functions)];
    const values = Array.from({ length: batch.length }, (_, row) => read(row));
    return sqlArray(type.element ? values.map((value) => value && print(value)) : values);
  });
  const list = columns.map(
    ({ type }, at) => `unnest($${at + 1})${type.element ? `::${formatType(type)}` : ''} AS c${at + 1}`,
  );
  await runSql(sql(`(SELECT ${list.join()}) AS change`), context, { parameters, parameterTypes });
  context.refreshStatement();
}

export function applyChanges(
  action: Group['action'],
  table: Table,
  columns: readonly TableColumn[],
  batch: Batch,
  context: StatementContext,
): Promise<void> {
  if (action === 'insert') return insertBatch(context, table, columns, batch);
  const target = [context.transaction.catalog.get(table.parent)!.name, table.name].map(quoteIdent).join('.');
  const names = columns.map(({ name }) => quoteIdent(name));
  if (action === 'delete') {
    // The list of the first column's values lets the scan use the key's index.
    const narrow = columns[0].type.element ? [] : [`t.${names[0]} = ANY($1)`];
    const condition = [...narrow, ...names.map((name, at) => `t.${name} = change.c${at + 1}`)].join(' AND ');
    return runOver(
      (change) => `DELETE FROM ${target} AS t USING ${change} WHERE ${condition}`,
      columns,
      batch,
      context,
    );
  }
  const key = keyColumnsOf(table).map(({ name }) => quoteIdent(name));
  const assignments = names.flatMap((name) => (key.includes(name) ? [] : `${name} = excluded.${name}`));
  const onConflict = `ON CONFLICT (${key}) DO ${assignments.length > 0 ? `UPDATE SET ${assignments}` : 'NOTHING'}`;
  const insert = `INSERT INTO ${target} (${names}) OVERRIDING SYSTEM VALUE`;
  return runOver((change) => `${insert} SELECT * FROM ${change} ${onConflict}`, columns, batch, context);
}
