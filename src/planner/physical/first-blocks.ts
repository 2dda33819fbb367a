/** Lets a scan under ORDER BY with LIMIT skip the blocks whose rows all come too late. */
import type { Limit } from '../plan.ts';
import { rowsRanked } from './rows-ranked.ts';

/** Holds when the limit reads the scan directly, and the first sort key is one of its columns. */
export function hintFirstBlocks(limit: Limit): Limit {
  const { input, order, groups } = limit;
  const count = rowsRanked(limit);
  if (input.kind !== 'scan' || order.length === 0 || groups.length > 0 || !count) return limit;
  const [{ expr, descending, nullsFirst }] = order;
  const position = input.columns.findIndex(({ id }) => expr.kind === 'column' && id === expr.id);
  const hints = { ...input.hints, first: { position, count, descending, nullsFirst } };
  return position < 0 ? limit : { ...limit, input: { ...input, hints } };
}
