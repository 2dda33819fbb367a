/** Lets an aggregate under ORDER BY with LIMIT compute its results only for the groups that are kept. */
import type { Limit } from '../plan.ts';
import { columnsUsed, isVolatile } from '../traverse.ts';
import { rowsRanked } from './rows-ranked.ts';

/** Holds when the number of rows is known, and some aggregate has no part in their order. */
export function hintFirstGroups(limit: Limit): Limit {
  const { input, order, groups, withTies } = limit;
  if (input.kind !== 'aggregate' || input.grouping || order.length === 0 || groups.length > 0 || withTies) return limit;
  const count = rowsRanked(limit);
  if (!count || order.some(({ expr }) => isVolatile(expr))) return limit;
  const used = new Set(order.flatMap(({ expr }) => [...columnsUsed(expr)]));
  if (input.aggregates.every(({ column }) => used.has(column.id))) return limit;
  if (input.aggregates.some((call) => call.order?.length || (call.distinct && call.fn !== 'count(any)'))) return limit;
  return { ...limit, input: { ...input, first: { order, count } } };
}
