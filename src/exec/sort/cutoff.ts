/** Selects the rows that come before a given one, which turns away most rows of a top-N at the cost of a filter. */
import { compare, constant } from '../../planner/build.ts';
import type { Column, CompareOperator, Expr, SortKey } from '../../planner/expr.ts';
import { T } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { countOf, rowRange, type Predicate, type Scope } from '../expr/evaluator.ts';
import { compilePredicate } from '../expr/predicate.ts';

/** Two ascending lists with no row in common, as one. */
function merged(a: Int32Array, b: Int32Array): Int32Array {
  if (a.length === 0 || b.length === 0) return a.length === 0 ? b : a;
  const rows = new Int32Array(a.length + b.length);
  for (let at = 0, i = 0, j = 0; at < rows.length; at++)
    rows[at] = j === b.length || (i < a.length && a[i] < b[j]) ? a[i++] : b[j++];
  return rows;
}

function testsOf(
  { expr, descending, nullsFirst }: SortKey,
  value: Value,
  columns: readonly Column[],
  scope: Scope,
): Record<'before' | 'tied', Predicate> {
  const compile = (test: Expr): Predicate => compilePredicate(test, columns, scope);
  const compared = (operator: CompareOperator): Predicate =>
    compile(compare(operator, expr, constant(value, expr.type)));
  const isNull: Expr = { kind: 'isNull', type: T.bool, args: [expr] };
  const nulls = compile(isNull);
  if (value === null) {
    const before = nullsFirst ? () => new Int32Array(0) : compile({ kind: 'not', type: T.bool, args: [isNull] });
    return { before, tied: nulls };
  }
  const precedes = compared(descending ? '>' : '<');
  const position = columns.findIndex(({ id }) => expr.kind === 'column' && id === expr.id);
  return {
    before: (batch, rows) =>
      nullsFirst && batch.columns[position]?.nulls !== null
        ? merged(precedes(batch, rows), nulls(batch, rows))
        : precedes(batch, rows),
    tied: compared('='),
  };
}

/** `cutoff` holds the given row's keys. A later key is tested only for the rows that tie in the earlier ones. */
export function comesBefore(
  keys: readonly SortKey[],
  cutoff: readonly Value[],
  withTies: boolean,
  columns: readonly Column[],
  scope: Scope,
): Predicate {
  const tests = keys.map((key, at) => testsOf(key, cutoff[at], columns, scope));
  return (batch, rows) => {
    let passed: Int32Array = new Int32Array(0);
    for (const [at, { before, tied }] of tests.entries()) {
      passed = merged(passed, before(batch, rows));
      if (at === tests.length - 1 && !withTies) return passed;
      const ties = tied(batch, rows);
      if (ties.length === 0) return passed;
      if (ties.length < countOf(batch, rows)) rows = ties;
    }
    return merged(passed, rows ?? rowRange(0, batch.length));
  };
}
