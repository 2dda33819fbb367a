/** Tells a scan when only the newest or oldest rows of each series can reach the output. */
import { outputColumns } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import type { Aggregate, Limit, Plan, Scan, SeriesEnd } from '../plan.ts';
import { columnsUsed, exprsOf, isVolatile, isVolatileNode } from '../traverse.ts';
import { rowsRanked } from './rows-ranked.ts';

export function hintSeriesEnds(plan: Plan): Plan {
  return plan.kind === 'limit' ? limitToSeriesEnds(plan) : plan.kind === 'aggregate' ? aggregateSeriesEnds(plan) : plan;
}

/** Holds when the groups, and the sort keys before the time, are the same for all rows of a series. */
function limitToSeriesEnds(limit: Limit): Limit {
  const count = rowsRanked(limit);
  if (count === undefined) return limit;
  for (const [position, { expr, descending, nullsFirst }] of limit.order.entries()) {
    const steady = [...limit.groups, ...limit.order.slice(0, position).map((key) => key.expr)];
    const input = attach(limit.input, expr, steady, { count, descending, nullsFirst });
    if (input) return { ...limit, input };
  }
  return limit;
}

/** Holds when the one aggregate is min or max of the time column, and the keys are steady in a series. */
function aggregateSeriesEnds(plan: Aggregate): Aggregate {
  const [first] = plan.aggregates;
  const name = first?.fn.slice(0, first.fn.indexOf('('));
  if (plan.aggregates.length !== 1 || (name !== 'min' && name !== 'max') || first.filter) return plan;
  const input = attach(
    plan.input,
    first.args[0],
    plan.keys.map(({ expr }) => expr),
    { count: 1, descending: name === 'max', nullsFirst: false },
  );
  return input ? { ...plan, input } : plan;
}

/** Follows `time` down to a scan's time column. Everything that decides a row's fate on the way joins `steady`. */
function attach(plan: Plan, time: Expr, steady: readonly Expr[], end: SeriesEnd): Plan | undefined {
  if (time.kind !== 'column' || steady.some(isVolatile) || isVolatileNode(plan)) return undefined;
  switch (plan.kind) {
    case 'scan':
      return isTimeOf(plan, time.id) && steady.every((expr) => readsOnlySeries(expr, plan))
        ? { ...plan, hints: { ...plan.hints, seriesEnd: end } }
        : undefined;
    case 'filter': {
      const input = attach(plan.input, time, [...steady, plan.predicate], end);
      return input && { ...plan, input };
    }
    case 'project': {
      const used = steady.reduce((ids, expr) => columnsUsed(expr, ids), new Set<ColumnId>());
      const sources = plan.items.filter(({ column }) => used.has(column.id)).map(({ expr }) => expr);
      const item = plan.items.find(({ column }) => column.id === time.id);
      const input = item && attach(plan.input, item.expr, sources, end);
      return input && { ...plan, input };
    }
    case 'join': {
      const side = outputColumns(plan.left).some(({ id }) => id === time.id) ? 'left' : 'right';
      if (plan.type === 'full' || (side === 'right' && plan.type !== 'inner')) return undefined;
      const input = attach(plan[side], time, [...steady, ...exprsOf(plan)], end);
      return input && { ...plan, [side]: input };
    }
    default:
      return undefined;
  }
}

export function isTimeOf({ table, columns, sources }: Scan, id: ColumnId): boolean {
  return columns.some((column, position) => column.id === id && sources[position] === table.layout.timeColumn);
}

/** A series key of these types has just one spelling of each value, so any expression of it is steady. */
export const PLAIN_KEY_TYPES = ['int2', 'int4', 'int8', 'text', 'varchar', 'uuid', 'bool', 'date'];

function readsOnlySeries(expr: Expr, { table, columns, sources }: Scan): boolean {
  const used = columnsUsed(expr);
  return columns.every(
    ({ id, type }, position) =>
      !used.has(id) || (table.layout.seriesKey.includes(sources[position]) && PLAIN_KEY_TYPES.includes(type.name)),
  );
}
