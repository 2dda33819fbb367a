/** Lets a scan under ORDER BY with LIMIT skip the blocks whose rows all come too late. */
import type { Limit, Plan, Scan } from '../plan.ts';
import { rowsRanked } from './rows-ranked.ts';

/** Gives the scan that the plan is, or that it only picks columns of. */
export function scanUnder(plan: Plan): Scan | undefined {
  const picks =
    plan.kind === 'project' && plan.items.every(({ column, expr }) => expr.kind === 'column' && expr.id === column.id);
  const source = picks ? plan.input : plan;
  return source.kind === 'scan' ? source : undefined;
}

/** Holds when the limit reads the rows of a scan, and the first sort key is one of its columns. */
export function hintFirstBlocks(limit: Limit): Limit {
  const { input, order, groups } = limit;
  const [count, scan] = [rowsRanked(limit), scanUnder(input)];
  if (!scan || order.length === 0 || groups.length > 0 || !count) return limit;
  const [{ expr, descending, nullsFirst }] = order;
  const position = scan.columns.findIndex(({ id }) => expr.kind === 'column' && id === expr.id);
  if (position < 0) return limit;
  const hinted = { ...scan, hints: { ...scan.hints, first: { position, count, descending, nullsFirst } } };
  return { ...limit, input: input.kind === 'project' ? { ...input, input: hinted } : hinted };
}
