/** The PL/pgSQL statements that run SQL: plain and dynamic statements, INTO, and cursors. */
import { isOutput } from '../../catalog/routines.ts';
import type { BoundCall } from '../../planner/binder/index.ts';
import type { Expr } from '../../planner/expr.ts';
import { parse } from '../../planner/parse.ts';
import { isQuery } from '../../statements/kinds.ts';
import { SqlError } from '../../types/errors.ts';
import { quoteIdent } from '../../types/identifiers.ts';
import { T } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { BodyStatement, type Completion, type Consumer } from '../body-statement.ts';
import type { Frame, Names } from '../frame.ts';
import type { Store } from './store.ts';
import type { Action, Into, Opening, Query, Target, Variable } from './syntax.ts';

interface Runnable {
  readonly statements: readonly BodyStatement[];
  readonly frame: Frame;
}

/** Dynamic SQL sees its USING values and a trigger's transition tables, and no variables. */
async function runnable(query: Query, store: Store): Promise<Runnable> {
  if (query instanceof BodyStatement) return { statements: [query], frame: store };
  const text = await store.text(query.text);
  if (text === null) throw new SqlError('22004', 'query string argument of EXECUTE is null');
  const tables = new Map<string, number>();
  const frame: Frame = { site: store.site, values: [], types: [], conflict: 'column', tables };
  for (const expression of query.using) {
    const { value, type } = await expression.evaluate(store);
    frame.values.push(value);
    frame.types.push(type);
  }
  for (const [name, slot] of store.tables ?? []) {
    tables.set(name, frame.values.push(store.values[slot]) - 1);
    frame.types.push(store.types[slot]);
  }
  const names: Names = ([name]) => {
    const number = /^\$\d+$/.test(name) ? Number(name.slice(1)) : 0;
    return number >= 1 && number <= query.using.length ? { slot: number - 1, length: 1 } : undefined;
  };
  return { frame, statements: parse(text).map((statement) => new BodyStatement(text, statement, names)) };
}

/** Only the last statement of a dynamic text gives rows. */
async function runAll({ statements, frame }: Runnable, consume?: Consumer, limit?: number): Promise<Completion> {
  for (const statement of statements.slice(0, -1)) await statement.run(frame);
  return statements.at(-1)?.run(frame, consume, limit) ?? { type: undefined, count: 0 };
}

export async function runQuery(query: Query, store: Store, consume?: Consumer): Promise<Completion> {
  return runAll(await runnable(query, store), consume);
}

export async function runSql(query: Query, into: Into | undefined, store: Store): Promise<void> {
  const rows: Value[][] = [];
  const isStatic = query instanceof BodyStatement;
  const ready = await runnable(query, store);
  const node = ready.statements.at(-1)?.statement.node;
  if (!isStatic && node && 'SelectStmt' in node && !isQuery(node))
    throw new SqlError('0A000', 'EXECUTE of SELECT ... INTO is not implemented');
  const isChange = isStatic && isQuery(node!) && !('SelectStmt' in node!);
  const wantsOne = isChange || into?.isStrict;
  const { type, count } = await runAll(ready, into && ((some) => void rows.push(...some)), into && (wantsOne ? 2 : 1));
  store.rowCount = count;
  if (isStatic && isQuery(node!)) store.found = count > 0;
  if (!into) {
    if (!type || !isStatic) return;
    const hint = isChange ? undefined : 'If you want to discard the results of a SELECT, use PERFORM instead.';
    throw new SqlError('42601', 'query has no destination for result data', { hint });
  }
  if (!type) throw new SqlError('42601', 'INTO used with a command that cannot return data');
  if (rows.length === 0 && into.isStrict) throw new SqlError('P0002', 'query returned no rows');
  if (rows.length > 1)
    throw new SqlError('P0003', 'query returned more than one row', {
      hint: 'Make sure the query returns a single row, or use LIMIT 1.',
    });
  store.assignRow(into.targets, rows.at(0), type);
}

function variableIn(expr: Expr, variables: readonly Variable[]): Variable | undefined {
  if (expr.kind === 'cast' && !expr.explicit) return variableIn(expr.args[0], variables);
  return expr.kind === 'parameter' ? variables[expr.index] : undefined;
}

/** Returns the variables that a CALL gives to the procedure's output parameters. */
export function outputTargets({ routine, args }: BoundCall, variables: readonly Variable[]): Target[] {
  return routine.parameters.flatMap((parameter, at) => {
    if (!isOutput(parameter)) return [];
    const variable = variableIn(args[at], variables);
    const name = parameter.name === undefined ? at + 1 : `"${parameter.name}"`;
    if (!variable)
      throw new SqlError(
        '42601',
        `procedure parameter ${name} is an output parameter but corresponding argument is not writable`,
      );
    if (variable.isConstant) throw new SqlError('22005', `variable "${variable.name}" is declared CONSTANT`);
    return { variable, fields: [] };
  });
}

function checkCursor({ name, slot }: Variable, store: Store): string | null {
  if (store.types[slot].name !== 'refcursor')
    throw new SqlError('42804', `variable "${name}" must be of type cursor or refcursor`);
  return store.values[slot] as string | null;
}

/** A cursor is a portal of the session, so a function can hand its name to the client. */
export async function openCursor({ cursor, query, scroll, args }: Opening, store: Store): Promise<void> {
  const { caller } = store.site;
  const name = checkCursor(cursor, store) ?? caller.routines.newCursorName();
  if (cursor.isConstant && store.values[cursor.slot] === null)
    throw new SqlError('22005', `variable "${cursor.name}" is declared CONSTANT`);
  if (caller.cursorRows().some((open) => open.name === name))
    throw new SqlError('42P03', `cursor "${name}" already in use`);
  for (const [at, variable] of (cursor.cursor?.parameters ?? []).entries())
    store.assign({ variable, fields: [] }, await args[at].evaluate(store));
  const { statements, frame } = await runnable(query, store);
  if (statements.length !== 1) throw new SqlError('42P11', 'cannot open multi-query plan as cursor');
  const context = statements[0].contextFor(frame, true);
  const prepared = statements[0].prepare(frame, context);
  if (!context.columnsOf(prepared))
    throw new SqlError('42P11', 'cannot open a statement that returns no rows as a cursor');
  context.openCursor(name, prepared, scroll);
  store.values[cursor.slot] = name;
}

/** Runs FETCH, MOVE or CLOSE. `command` is all of it but the cursor's name. */
export function onCursor(command: string, cursor: Variable, store: Store, consume?: Consumer): Promise<Completion> {
  const name = checkCursor(cursor, store);
  if (name === null) throw new SqlError('22004', `cursor variable "${cursor.name}" is null`);
  const text = `${command} ${quoteIdent(name)}`;
  const frame: Frame = { site: store.site, values: [], types: [], conflict: 'column' };
  return new BodyStatement(text, parse(text)[0], () => undefined).run(frame, consume);
}

export async function fetch(action: Extract<Action, { kind: 'fetch' }>, store: Store): Promise<void> {
  const { cursor, direction, count, targets } = action;
  const steps = count ? ((await store.valueAs(count, T.int4)) as number | null) : '';
  if (steps === null) throw new SqlError('22004', 'relative or absolute cursor position is null');
  let row: Value[] | undefined;
  const done = await onCursor(
    `${targets ? 'FETCH' : 'MOVE'} ${direction} ${steps} FROM`,
    cursor,
    store,
    (rows) => void ([row] = rows),
  );
  if (targets) store.assignRow(targets, row, done.type!);
  store.rowCount = done.count;
  store.found = done.count > 0;
}
