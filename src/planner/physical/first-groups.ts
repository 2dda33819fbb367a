/** Lets an aggregate under ORDER BY with LIMIT compute its results only for the groups that are kept. */
import type { Expr } from '../expr.ts';
import type { Limit } from '../plan.ts';
import { columnsUsed, isVolatile } from '../traverse.ts';

function countOf(expr: Expr | undefined): number | undefined {
  return expr?.kind === 'constant' && typeof expr.value === 'bigint' && expr.value >= 0n
    ? Number(expr.value)
    : undefined;
}

/** Holds when the number of rows is known, and some aggregate has no part in their order. */
export function hintFirstGroups(limit: Limit): Limit {
  const { input, order, groups, withTies } = limit;
  if (input.kind !== 'aggregate' || input.grouping || order.length === 0 || groups.length > 0 || withTies) return limit;
  const [count, offset] = [countOf(limit.count), limit.offset ? countOf(limit.offset) : 0];
  if (!count || offset === undefined || order.some(({ expr }) => isVolatile(expr))) return limit;
  const used = new Set(order.flatMap(({ expr }) => [...columnsUsed(expr)]));
  if (input.aggregates.every(({ column }) => used.has(column.id))) return limit;
  if (input.aggregates.some((call) => call.order?.length || (call.distinct && call.fn !== 'count(any)'))) return limit;
  return { ...limit, input: { ...input, first: { order, count: offset + count } } };
}
