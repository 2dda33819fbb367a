/** Turns points into whole rows of their table. */
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { pointKeyOf } from '../../catalog/point-keys.ts';
import type { StatementContext } from '../../statements/context.ts';
import { nullColumn } from '../../storage/constant-columns.ts';
import { everyRow } from '../../storage/index/keys.ts';
import type { Defaulted } from '../../txn/merge-rows.ts';
import { SqlError } from '../../types/errors.ts';
import { textFormatter, textParser } from '../../types/forms.ts';
import { formatType } from '../../types/modifiers.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, fixedVector, readerOf, vectorOf, type Batch, type Vector } from '../../types/vector.ts';
import { defaultRows } from '../writing.ts';
import { TIME_COLUMN } from './names.ts';
import { excerpt, type Points } from './points.ts';
import type { PreparedTable } from './tables.ts';

export type Reject = (row: number, reason: string) => void;

/** Each row's value in the first vector that has one. */
function coalesced(vectors: readonly Vector[]): Vector {
  const [{ length }] = vectors;
  if (vectors.length === 1) return vectors[0];
  const firstWith = (row: number): number =>
    Math.max(
      0,
      vectors.findIndex(({ nulls }) => !nulls?.[row]),
    );
  return takeVector(
    concatVectors(vectors),
    everyRow(length).map((row) => firstWith(row) * length + row),
  );
}

/** In a table that line protocol made, nobody chose floats for a column, so an integer is not rounded to fit one. */
function exactParser(parse: (text: string) => Value): (text: string) => Value {
  return (text) => {
    const value = parse(text) as number;
    if (BigInt(value) !== BigInt(text)) throw new SqlError('22003', `it cannot hold ${text} exactly`);
    return value;
  };
}

/** A value goes into a column of another type by way of its text, so `1i` fits a float and `1.5` fits no integer. */
async function converted(
  vector: Vector,
  from: SqlType,
  { name, type }: TableColumn,
  table: Table,
  reject: Reject,
  { functions, interrupt }: StatementContext,
): Promise<Vector> {
  if (from.name === type.name && type.typmod < 0) return vector;
  const [read, print, parse] = [readerOf(vector, from), textFormatter(from, functions), textParser(type, functions)];
  const mayRound = type.name === 'float8' && (from.name === 'int8' || from.name === 'numeric');
  const accept = mayRound && pointKeyOf(table) ? exactParser(parse) : parse;
  const values: Value[] = [];
  for (let row = 0; row < vector.length; row++) {
    if (row % BATCH_ROWS === 0) await interrupt.yieldIfDue();
    const value = read(row);
    try {
      values.push(value === null ? null : accept(print(value)));
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      values.push(null);
      reject(
        row,
        `field type conflict: the column "${name}" of "${table.name}" is ${formatType(type)}: ${error.message}`,
      );
    }
  }
  return vectorOf(values, type);
}

/** The values that the points give, by column. */
async function givenColumns(
  points: Points,
  { table, mapping }: PreparedTable,
  reject: Reject,
  context: StatementContext,
): Promise<Map<TableColumn, Vector>> {
  const time = table.columns.find(({ name }) => name === TIME_COLUMN)!;
  const given = new Map([[time, await converted(points.times, T.timestamptz, time, table, reject, context)]]);
  if (mapping.nanoseconds)
    given.set(mapping.nanoseconds, points.nanoseconds ?? fixedVector(new Int32Array(points.length)));
  for (const { sources, column } of mapping.destinations) {
    const vectors: Vector[] = [];
    for (const { vector, type } of sources)
      vectors.push(await converted(vector, T[type], column!, table, reject, context));
    given.set(column!, coalesced(vectors));
  }
  for (const { name, vector } of mapping.excess.flatMap(({ sources }) => sources))
    for (let row = 0; row < points.length; row++)
      if (!vector.nulls?.[row]) reject(row, `"${table.name}" has no room for the column ${excerpt(name)}`);
  return given;
}

/** A point takes the default of each column that it lacks. Points that the table cannot take go to `reject`. */
export async function wholeRows(
  points: Points,
  prepared: PreparedTable,
  reject: Reject,
  context: StatementContext,
): Promise<{ rows: Batch; defaulted: Defaulted }> {
  const { table } = prepared;
  const { length } = points;
  const given = await givenColumns(points, prepared, reject, context);
  const columns = table.columns.map((column) => given.get(column) ?? nullColumn(column.type, length));
  const defaulted = table.columns.map((column, at) => (column.default !== undefined && columns[at].nulls) || undefined);
  if (defaulted.some(Boolean)) {
    const complete = (_: unknown, at: number): boolean => !defaulted[at];
    const batch = { length, columns: columns.filter(complete) };
    const defaults = await defaultRows(context, table, table.columns.filter(complete), batch);
    for (const [at, flags] of defaulted.entries())
      if (flags) columns[at] = coalesced([columns[at], defaults.columns[at]]);
  }
  // The insert would find these too, but only by halving the batch for each.
  for (const [at, { name, notNull, generation }] of table.columns.entries()) {
    const nulls = notNull && !generation ? columns[at].nulls : null;
    nulls?.forEach((isNull, row) => isNull && reject(row, `the column "${name}" of "${table.name}" needs a value`));
  }
  return { rows: { length, columns }, defaulted };
}
