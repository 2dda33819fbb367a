/** NOT NULL and CHECK. */
import type { Table } from '../../catalog/objects.ts';
import type { FunctionContext } from '../../functions/context.ts';
import type { Modify } from '../../planner/plan.ts';
import { compareText } from '../../types/compare.ts';
import { SqlError } from '../../types/errors.ts';
import { textFormatter } from '../../types/forms.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { readerOf, type Batch, type FixedVector } from '../../types/vector.ts';
import { compileWaiting } from '../effects.ts';
import type { Execution } from '../execution.ts';
import { ready, type Task } from '../task.ts';
import { memoized } from '../../types/memoized.ts';

const MAX_SHOWN_BYTES = 64;

interface Violation {
  readonly row: number;
  readonly error: SqlError;
}

/** Finds the first row that breaks a constraint. */
export type ConstraintTest = (rows: Batch) => Task<Violation | undefined>;

interface Rule {
  /** -1 when all pass. */
  firstFailing(rows: Batch): Task<number>;
  error(): SqlError;
}

function clipped(text: string): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(MAX_SHOWN_BYTES));
  return read < text.length ? `${text.slice(0, read)}...` : text;
}

function describeRow(table: Table, rows: Batch, row: number, context: FunctionContext): string {
  const values = table.columns.flatMap(({ type, hidden }, at) => {
    if (hidden) return [];
    const value = readerOf(rows.columns[at], type)(row);
    return value === null ? 'null' : clipped(textFormatter(type, context)(value));
  });
  return `Failing row contains (${values.join(', ')}).`;
}

const notNullRules = memoized(({ name: table, columns }: Table): Rule[] =>
  columns.flatMap(({ name: column, notNull }, at): Rule[] => {
    if (!notNull) return [];
    const message = `null value in column "${column}" of relation "${table}" violates not-null constraint`;
    return [
      {
        firstFailing: (rows) => ready(rows.columns[at].nulls?.indexOf(1) ?? -1),
        error: () => new SqlError('23502', message, { column }),
      },
    ];
  }),
);

function checkRules({ table, checks, columns }: Modify, execution: Execution): Rule[] {
  return checks
    .toSorted((a, b) => compareText(a.name, b.name))
    .map(({ name, expr }) => {
      const evaluate = compileWaiting([expr], columns, execution);
      const message = `new row for relation "${table.name}" violates check constraint "${name}"`;
      return {
        *firstFailing(rows) {
          const [{ values, nulls }] = (yield* evaluate(rows, null)) as FixedVector<Uint8Array>[];
          let row = values.indexOf(0);
          while (row >= 0 && nulls?.[row]) row = values.indexOf(0, row + 1);
          return row;
        },
        error: () => new SqlError('23514', message, { constraint: name }),
      };
    });
}

export function compileConstraints(plan: Modify, execution: Execution): ConstraintTest {
  const { table } = plan;
  const rules = [...notNullRules(table), ...checkRules(plan, execution)];
  const { scope } = execution;
  return function* (rows) {
    let broken: Rule | undefined;
    // Each rule sees only the rows before the first failure so far.
    let passing = rows;
    for (const rule of rules) {
      const row = passing.length > 0 ? yield* rule.firstFailing(passing) : -1;
      if (row >= 0) [broken, passing] = [rule, sliceBatch(rows, 0, row)];
    }
    if (!broken) return undefined;
    const schema = scope.functions.session?.catalog.get(table.parent)?.name;
    const detail = describeRow(table, rows, passing.length, scope.functions);
    return { row: passing.length, error: broken.error().with({ schema, table: table.name, detail }) };
  };
}
