/** Runs the body of a routine in LANGUAGE sql: its statements in order, of which the last gives the result. */
import type { Routine } from '../catalog/objects.ts';
import { asView } from '../catalog/routines.ts';
import { parameterNamed } from '../planner/binder/inline.ts';
import { canCoerce } from '../planner/binder/type-rules.ts';
import { parse } from '../planner/parse.ts';
import { SqlError } from '../types/errors.ts';
import { typeName, type Field, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { BodyStatement } from './body-statement.ts';
import { convert, requireShape } from './convert.ts';
import type { Frame, Names } from './frame.ts';
import { HeldRows } from './results.ts';

export function namesOf(routine: Routine): Names {
  return (parts) => {
    const found = parameterNamed(routine, parts);
    return found && { slot: found.position, length: found.length };
  };
}

export function compileSql(routine: Routine): BodyStatement[] {
  const names = namesOf(routine);
  return (
    routine.queries?.map((query) => new BodyStatement(query.sql, parse(query.sql)[0], names, asView(routine, query))) ??
    parse(routine.source).map((statement) => new BodyStatement(routine.source, statement, names))
  );
}

/** Checks the last statement's columns against the result type, and tells whether its one column is the whole result. */
export function checkResult(columns: readonly Field[] | undefined, result: SqlType): boolean {
  const mismatch = (detail: string): SqlError =>
    new SqlError('42P13', `return type mismatch in function declared to return ${typeName(result)}`, { detail });
  const fits = (at: number, type: SqlType): boolean => canCoerce(columns![at].type, type, 'assignment');
  if (!columns) throw mismatch("Function's final statement must be SELECT or INSERT/UPDATE/DELETE RETURNING.");
  if (result.name !== 'record') {
    if (columns.length !== 1) throw mismatch('Final statement must return exactly one column.');
    if (!fits(0, result)) throw mismatch(`Actual return type is ${typeName(columns[0].type)}.`);
    return true;
  }
  const { fields } = result;
  if (columns.length === 1 && columns[0].type.name === 'record' && fields?.[0]?.type.name !== 'record') return true;
  if (!fields) return false;
  if (columns.length !== fields.length)
    throw mismatch(`Final statement returns too ${columns.length > fields.length ? 'many' : 'few'} columns.`);
  const at = fields.findIndex(({ type }, position) => !fits(position, type));
  if (at < 0) return false;
  throw mismatch(
    `Final statement returns ${typeName(columns[at].type)} instead of ${typeName(fields[at].type)} at column ${at + 1}.`,
  );
}

export async function runSqlBody(
  statements: readonly BodyStatement[],
  frame: Frame,
  result: SqlType,
  returnsSet: boolean,
): Promise<Value | HeldRows> {
  const last = result.name === 'void' ? undefined : statements.at(-1);
  for (const statement of statements) if (statement !== last) await statement.run(frame);
  const held = new HeldRows(frame.site.caller.memory);
  if (result.name === 'void') return returnsSet ? held : null;
  const consume = (rows: Value[][], type: SqlType): void => {
    const isWhole = checkResult(type.fields, result);
    const given = type.fields![0]?.type;
    if (isWhole && given.fields && given.fields.length !== result.fields?.length)
      requireShape(given, result, 'function return row and query-specified return row do not match');
    const { functions } = frame.site.context;
    for (const row of rows)
      held.add(isWhole ? convert(row[0], given, result, functions) : convert(row, type, result, functions));
  };
  const done = await last?.run(frame, consume, returnsSet ? Infinity : 1);
  if (held.rows.length === 0) checkResult(done?.type?.fields, result);
  if (returnsSet) return held;
  held.release();
  return held.rows.at(0) ?? null;
}
