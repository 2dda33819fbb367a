/** Reads a table's rows as they will be after a change, a batch at a time. The caller has locked it exclusively. */
import type { Table } from '../catalog/objects.ts';
import { pointKeyOf } from '../catalog/point-keys.ts';
import { bindGeneratedRow } from '../planner/binder/index.ts';
import { queryOf } from '../planner/build.ts';
import { columnRef } from '../planner/columns.ts';
import type { Column, Expr } from '../planner/expr.ts';
import type { Computed, Plan } from '../planner/plan.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { T } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { rowsOf, valuesOf, type Batch } from '../types/vector.ts';
import { bindCheck, mapColumns } from './expressions.ts';
import { put } from './objects.ts';
import { insertOlderPoints } from './point-keys.ts';

type NewValues = ReadonlyMap<number, Expr>;

interface Rule {
  /** Over the new row. Broken when false. */
  readonly test: Expr;
  readonly error: SqlError;
}

/** The value of an expression that reads no column. */
export async function evaluate(context: StatementContext, expr: Expr): Promise<Value> {
  const root: Plan = { kind: 'values', columns: [{ id: 0, name: 'value', type: expr.type }], rows: [[expr]] };
  let value: Value = null;
  for await (const batch of context.run(queryOf(root, 1))) [[value]] = rowsOf(batch, [expr.type]);
  return value;
}

/** The NOT NULL and CHECK constraints that the stored rows are not yet known to pass. */
function newRules(context: StatementContext, before: Table, after: Table, values: NewValues): Rule[] {
  const table = after.name;
  const schema = context.transaction.catalog.get(after.parent)!.name;
  const proven = new Set(before.columns.filter(({ id, notNull }) => notNull && !values.has(id)).map(({ id }) => id));
  const notNull = after.columns
    .filter(({ id, notNull, backfill }) => notNull && !proven.has(id) && !(values.has(id) && backfill !== undefined))
    .map((column): Rule => {
      const message = `column "${column.name}" of relation "${table}" contains null values`;
      return {
        test: { kind: 'not', type: T.bool, args: [{ kind: 'isNull', type: T.bool, args: [columnRef(column)] }] },
        error: new SqlError('23502', message, { schema, table, column: column.name }),
      };
    });
  const checks = after.checks.flatMap(({ oid, name, sql, notValid }): Rule[] => {
    if (notValid) return [];
    const { expr, columns } = bindCheck(context, sql, after);
    const held = before.checks.some((check) => check.oid === oid && !check.notValid);
    if (held && !columns.some(({ id }) => values.has(id))) return [];
    const message = `check constraint "${name}" of relation "${table}" is violated by some row`;
    return [{ test: expr, error: new SqlError('23514', message, { schema, table, constraint: name }) }];
  });
  return [...notNull, ...checks];
}

/** Yields the columns of `after` if `wholeRows`, and fails at the first row that breaks a rule. */
async function* checkedRows(
  context: StatementContext,
  before: Table,
  after: Table,
  values: NewValues,
  wholeRows: boolean,
): AsyncGenerator<Batch> {
  const rules = newRules(context, before, after, values);
  if (rules.length === 0 && !wholeRows) return;

  // Stored columns keep their ids; the new row's, the same with generated values, and the rules' are numbered above them.
  const shift = after.nextColumnId;
  const shifted = ({ id, name, type }: Column): Column => ({ id: id + shift, name, type });
  const stored = before.columns.map(({ id, name, type }) => ({ id, name, type }));
  const scan: Plan = { kind: 'scan', table: before, columns: stored, sources: stored.map(({ id }) => id) };
  const newValue = (column: Column): Expr => values.get(column.id) ?? columnRef(column);
  const row = after.columns.map((column) => ({ column: shifted(column), expr: newValue(column) }));
  const overNewRow = (expr: Expr): Expr => mapColumns(expr, (column) => columnRef(shifted(column)));
  const generated = wholeRows ? bindGeneratedRow(after, context.bindContext) : undefined;
  let input: Plan = { kind: 'project', input: scan, items: row };
  let columns = row.map(({ column }) => column);
  if (generated) {
    columns = columns.map(shifted);
    input = {
      kind: 'project',
      input,
      items: generated.map((expr, at) => ({ column: columns[at], expr: overNewRow(expr) })),
    };
  }
  const kept = wholeRows ? columns.map((column) => ({ column, expr: columnRef(column) })) : [];
  const tests = rules.map(({ test }, index): Computed => ({
    column: { id: 3 * shift + index, name: 'test', type: T.bool },
    expr: generated ? overNewRow(overNewRow(test)) : overNewRow(test),
  }));
  const root: Plan = { kind: 'project', input, items: [...kept, ...tests] };

  for await (const batch of context.run(queryOf(root, 3 * shift + rules.length))) {
    const broken = rules.find((_, index) => valuesOf(batch.columns[kept.length + index], T.bool).includes(false));
    if (broken) throw broken.error;
    yield { length: batch.length, columns: batch.columns.slice(0, kept.length) };
  }
}

export async function verifyRows(
  context: StatementContext,
  before: Table,
  after: Table,
  values: NewValues,
): Promise<void> {
  context.refreshStatement();
  const batches = checkedRows(context, before, after, values, false);
  while (!(await batches.next()).done) await context.interrupt.yieldIfDue();
}

function asIndexError(error: unknown): unknown {
  if (!(error instanceof SqlError) || error.code !== '23505') return error;
  const detail = error.fields.detail?.replace(/already exists\.$/, 'is duplicated.');
  return new SqlError('23505', `could not create unique index "${error.fields.constraint}"`, {
    ...error.fields,
    detail,
  });
}

/** Puts `after`, which has new storage, in the catalog and fills it. */
export async function copyRows(
  context: StatementContext,
  before: Table,
  after: Table,
  values: NewValues,
): Promise<void> {
  context.refreshStatement();
  const isEmpty = context.statement.read(before).rows === 0;
  put(context, after);
  if (isEmpty) return;
  const pointKey = pointKeyOf(before) ? undefined : pointKeyOf(after);
  // The owner's functions must not gain the rights of a superuser who only builds an index or rearranges the rows.
  const hasNewValues = after.columns.some(({ id, hidden }) => values.has(id) && !hidden);
  const reader = context.nested({ snapshotOf: context, role: hasNewValues ? undefined : after.owner });
  try {
    // Unlike `insert`, this never lets one row replace another.
    for await (const rows of checkedRows(reader, before, after, values, true))
      await (pointKey ? insertOlderPoints(context, after, pointKey, rows) : context.statement.reinsert(after, rows));
  } catch (error) {
    throw asIndexError(error);
  } finally {
    reader.release();
  }
}
