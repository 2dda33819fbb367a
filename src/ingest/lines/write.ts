/** Writes the points of one request, creating the tables and columns that they need. */
import { findRelationOrIndex, lookupRelation } from '../../catalog/lookup.ts';
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { runDdl } from '../../ddl/index.ts';
import { lockForLoad } from '../../statements/copy-from.ts';
import { restarting } from '../../statements/query.ts';
import { parse } from '../../planner/parse.ts';
import { SqlError } from '../../types/errors.ts';
import { textFormatter, textParser } from '../../types/forms.ts';
import { quoteIdent, quoteLiteral } from '../../types/identifiers.ts';
import { formatType } from '../../types/modifiers.ts';
import { BATCH_ROWS, readerOf, vectorOf, type Vector } from '../../types/vector.ts';
import { T } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { vectorBytes } from '../../types/vector-ops.ts';
import { insertBatch } from '../writing.ts';
import { TIME_COLUMN, type PointColumn, type Points } from './points.ts';
import { parseLinesTask, type LinesRequest } from './task.ts';
import type { StatementContext } from '../../statements/context.ts';

function definition({ name, type }: PointColumn): string {
  return `${quoteIdent(name)} ${type}${name === TIME_COLUMN ? ' NOT NULL' : ''}`;
}

function creation({ measurement, columns }: Points): string {
  const tags = columns.filter(({ isTag }) => isTag).map(({ name }) => quoteIdent(name));
  const options = tags.length > 0 ? ` WITH (series_key = ${quoteLiteral(tags.join(', '))})` : '';
  return `CREATE TABLE IF NOT EXISTS ${quoteIdent(measurement)} (${columns.map(definition).join(', ')})${options}`;
}

function tableOf({ measurement }: Points, execution: StatementContext): Table {
  const relation = lookupRelation(execution.bindContext, { name: measurement });
  if (relation.kind !== 'table') throw new SqlError('42809', `"${measurement}" is not a table`);
  return relation;
}

/** The statement that the table needs before it can take the points, if any. */
function neededChange(points: Points, execution: StatementContext): string | undefined {
  if (!findRelationOrIndex(execution.bindContext, { name: points.measurement })) return creation(points);
  const known = new Set(tableOf(points, execution).columns.map(({ name }) => name));
  if (!known.has(TIME_COLUMN))
    throw new SqlError('42703', `the table "${points.measurement}" has no column "${TIME_COLUMN}"`);
  const additions = points.columns
    .filter(({ name }) => !known.has(name))
    .map((column) => `ADD IF NOT EXISTS ${definition(column)}`);
  return additions.length > 0 ? `ALTER TABLE ${quoteIdent(points.measurement)} ${additions.join(', ')}` : undefined;
}

/** Another writer may create or change the table during any wait, so it is looked at again after each. */
async function prepareTable(points: Points, execution: StatementContext): Promise<Table> {
  for (;;) {
    const change = neededChange(points, execution);
    if (change) {
      await runDdl(parse(change)[0].node, execution);
      execution.refreshStatement();
      await execution.interrupt.breathe();
    } else {
      const table = await lockForLoad(() => tableOf(points, execution), execution);
      if (!neededChange(points, execution)) return table;
    }
  }
}

/** A value goes into a column of another type by way of its text, so `1i` fits a float and `1.5` fits no integer. */
async function converted(
  column: PointColumn,
  { type }: TableColumn,
  { measurement, lines }: Points,
  execution: StatementContext,
): Promise<Vector> {
  if (column.type === type.name && type.typmod < 0) return column.vector;
  const { functions, interrupt } = execution;
  const [read, print] = [readerOf(column.vector, T[column.type]), textFormatter(T[column.type], functions)];
  const accept = textParser(type, functions);
  const values: Value[] = [];
  for (let row = 0; row < lines.length; row++) {
    if (row % BATCH_ROWS === 0) await interrupt.breathe();
    const value = read(row);
    try {
      values.push(value === null ? null : accept(print(value)));
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      const conflict = `the column "${column.name}" of "${measurement}" is ${formatType(type)}`;
      throw new SqlError(error.code, `line ${lines[row]}: ${conflict}: ${error.message}`);
    }
  }
  return vectorOf(values, type);
}

async function writePoints(points: Points, execution: StatementContext): Promise<void> {
  const table = await prepareTable(points, execution);
  const byName = new Map(table.columns.map((column) => [column.name, column]));
  const targets = points.columns.map(({ name }) => byName.get(name)!);
  const columns: Vector[] = [];
  for (const [at, column] of points.columns.entries())
    columns.push(await converted(column, targets[at], points, execution));
  await insertBatch(execution, table, targets, { length: points.lines.length, columns });
}

export async function writeLines(request: LinesRequest, execution: StatementContext): Promise<void> {
  const { interrupt, pool, memory, startedAt: now } = execution;
  const parsed = await interrupt.race(pool.run(parseLinesTask, { ...request, now }));
  // All requests lock their tables in one order, so that they cannot deadlock.
  parsed.sort((a, b) => (a.measurement < b.measurement ? -1 : 1));
  await restarting(execution, async () => {
    for (const { columns } of parsed) for (const { vector } of columns) memory.reserve(vectorBytes(vector));
    for (const points of parsed) await writePoints(points, execution);
  });
}
