/** `x op ANY (subquery)` in terms of EXISTS and scalar subqueries, in the form that does least work. */
import { keyOf } from '../../../functions/definition.ts';
import { overloadsOf } from '../../../functions/registry.ts';
import { T, type SqlType } from '../../../types/sql-type.ts';
import { outputColumns } from '../../columns.ts';
import type { ColumnRef, Compare, Expr, Subquery } from '../../expr.ts';
import { commuted } from '../../operators.ts';
import type { AggregateCall, JoinKey, Plan } from '../../plan.ts';
import { conjunction, conjuncts, freeColumns } from '../../traverse.ts';
import {
  caseOf,
  compare,
  constant,
  definitionsOf,
  disjunction,
  FALSE,
  filter,
  isNull,
  substitute,
  TRUE,
  UNKNOWN,
} from '../build.ts';
import { newColumn, select, type Optimization } from '../optimization.ts';
import { outputIds, readsAny } from '../properties.ts';
import { readsOnly } from './lift.ts';

/** The test as `outer op inner`, if it is such a comparison. */
function oriented(test: Expr, plan: Plan): Compare | undefined {
  if (test.kind !== 'compare' || test.operator === 'distinct' || test.operator === 'notDistinct') return undefined;
  const inner = outputIds(plan);
  const [a, b] = test.args;
  if (!readsAny(a, inner) && readsOnly(b, inner)) return test;
  if (!readsAny(b, inner) && readsOnly(a, inner)) return compare(commuted(test.operator), b, a) as Compare;
  return undefined;
}

/** The key of a null-aware mark join, for `x IN (uncorrelated subquery)`. */
export function asHashedTest({ plan, args }: Subquery): JoinKey | undefined {
  const test = oriented(args[0], plan);
  if (test?.operator !== '=' || freeColumns(plan).size > 0) return undefined;
  return { left: test.args[0], right: test.args[1], nullsEqual: false };
}

/** Unless `exactNulls`, the result may be false where it should be NULL. */
export function spellOutAny(subquery: Subquery, exactNulls: boolean, context: Optimization): Expr {
  const { plan } = subquery;
  const [test] = subquery.args;
  const comparison = oriented(test, plan);
  const extremes = comparison && comparison.operator !== '=' && byExtremes(comparison, plan, context);
  if (extremes) return extremes;
  if (!exactNulls) return exists(plan, conjuncts(test));
  const pairs = conjuncts(test).map((term) => oriented(term, plan));
  if (freeColumns(plan).size === 0 && pairs.every((pair) => pair?.operator === '=')) {
    return rowMembership(pairs as Compare[], plan, context);
  }
  const calls: AggregateCall[] = [];
  const passes = addCall(calls, 'bool_or(bool)', test, T.bool, context);
  const unknown = addCall(calls, 'bool_or(bool)', isNull(test), T.bool, context);
  return summarized(plan, calls, caseOf(passes, TRUE, unknown, UNKNOWN, FALSE), context);
}

function exists(plan: Plan, terms: readonly Expr[]): Expr {
  return { kind: 'subquery', type: T.bool, mode: 'exists', args: [], plan: filter(plan, terms) };
}

function addCall(calls: AggregateCall[], fn: string, arg: Expr, type: SqlType, context: Optimization): ColumnRef {
  const column = newColumn(fn.slice(0, fn.indexOf('(')), type, context);
  calls.push({ column, fn, args: [arg] });
  return column;
}

function summarized(input: Plan, aggregates: readonly AggregateCall[], result: Expr, context: Optimization): Expr {
  const plan = select({ kind: 'aggregate', input, keys: [], aggregates }, result, context);
  return { kind: 'subquery', type: T.bool, mode: 'scalar', args: [], plan };
}

/** If an inequality holds for any value, it holds for the least or the greatest. */
function byExtremes({ operator, args: [outer, inner] }: Compare, plan: Plan, context: Optimization): Expr | undefined {
  const { name } = inner.type;
  if (!overloadsOf('min').some((definition) => keyOf(definition) === `min(${name})`)) return undefined;
  const calls: AggregateCall[] = [];
  const tests = ['min', 'max'].map((fn) =>
    compare(operator, outer, addCall(calls, `${fn}(${name})`, inner, inner.type, context)),
  );
  const hasNull = addCall(calls, 'bool_or(bool)', isNull(inner), T.bool, context);
  const result = caseOf(
    isNull(hasNull),
    FALSE,
    disjunction([...tests, conjunction([hasNull, constant(null, T.bool)])]),
  );
  return summarized(plan, calls, result, context);
}

/** `(a, b) IN (subquery)` hashes; only rows with a NULL in them, on either side, are compared with all the others. */
function rowMembership(pairs: readonly Compare[], plan: Plan, context: Optimization): Expr {
  const id = context.addCte('subquery', plan);
  const existsWhere = (terms: readonly Expr[]): Expr => {
    const items = outputColumns(plan).map((column) => ({ column, expr: newColumn(column.name, column.type, context) }));
    const columns = items.map((item) => item.expr);
    const rows: Plan = { kind: 'buffered', id, name: 'subquery', columns, sources: columns.map((_, at) => at) };
    const renamed = definitionsOf({ items });
    return exists(
      rows,
      terms.map((term) => substitute(term, renamed)),
    );
  };
  const hasNull = (side: number): Expr => disjunction(pairs.map((pair) => isNull(pair.args[side])));
  const isUnknown = isNull(conjunction(pairs));
  const mayMatch = caseOf(hasNull(0), existsWhere([isUnknown]), existsWhere([hasNull(1), isUnknown]));
  return caseOf(existsWhere(pairs), TRUE, mayMatch, UNKNOWN, FALSE);
}
