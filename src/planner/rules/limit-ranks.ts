import { T } from '../../types/sql-type.ts';
import type { ColumnId, Expr } from '../expr.ts';
import type { Window } from '../plan.ts';
import { isVolatileNode } from '../traverse.ts';
import { constant } from './build.ts';

/**
 * When `terms` keep only the first rows of each partition by row_number() or rank(), a per-group limit drops the
 * others before the window sees them. Holds only if the node computes nothing else, which would miss those rows.
 */
export function limitRanks(plan: Window, terms: readonly Expr[]): Window {
  const [{ fn, column }] = plan.calls;
  if (plan.calls.length > 1 || (fn !== 'row_number()' && fn !== 'rank()') || plan.order.length === 0) return plan;
  const count = terms.map((term) => upperBound(term, column.id)).find((bound) => bound !== undefined && bound > 0n);
  if (count === undefined || plan.input.kind === 'limit' || isVolatileNode(plan)) return plan;
  const { input, partition: groups, order } = plan;
  const withTies = fn === 'rank()';
  return { ...plan, input: { kind: 'limit', input, groups, order, count: constant(count, T.int8), withTies } };
}

function upperBound(term: Expr, id: ColumnId): bigint | undefined {
  if (term.kind !== 'compare') return undefined;
  const [left, right] = term.args;
  if (left.kind !== 'column' || left.id !== id || right.kind !== 'constant') return undefined;
  if (term.operator === '<') return (right.value as bigint) - 1n;
  return term.operator === '=' || term.operator === '<=' ? (right.value as bigint) : undefined;
}
