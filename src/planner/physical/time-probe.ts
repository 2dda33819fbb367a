/** Answers ORDER BY time ... LIMIT, also over time buckets, from one end of the table. */
import type { FunctionContext } from '../../functions/context.ts';
import type { Grid } from '../../functions/definition.ts';
import { outputColumns } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Limit, Plan } from '../plan.ts';
import type { Optimization } from '../rules/optimization.ts';
import { columnsUsed, isVolatileNode } from '../traverse.ts';
import { gridOf } from './grid.ts';
import { rowsRanked } from './rows-ranked.ts';
import { isTimeOf } from './series-ends.ts';

interface Probed {
  readonly plan: Plan;
  readonly grid?: Grid;
}

/**
 * Holds when the first sort key is the time column or a bucket of it. Cutting the table off between buckets then
 * drops only output rows that sort after all the others, and changes none.
 */
export function addTimeProbe(limit: Limit, context: Optimization): Plan {
  const [key] = limit.order;
  if (!key || limit.groups.length > 0 || rowsRanked(limit) === undefined) return limit;
  const slot = context.nextId();
  const probed = attach(limit.input, key.expr, slot, context.functions);
  if (!probed) return limit;
  const rows = Number((limit.count as { value: bigint }).value);
  const { descending, nullsFirst } = key;
  return {
    kind: 'timeProbe',
    input: { ...limit, input: probed.plan },
    slot,
    rows,
    descending,
    nullsFirst,
    grid: probed.grid,
  };
}

function attach(plan: Plan, key: Expr, slot: number, context: FunctionContext): Probed | undefined {
  if (isVolatileNode(plan)) return undefined;
  const under = (field: 'input' | 'left' | 'right', input: Plan, expr: Expr | undefined): Probed | undefined => {
    const probed = expr && attach(input, expr, slot, context);
    return probed && { ...probed, plan: { ...plan, [field]: probed.plan } };
  };
  switch (plan.kind) {
    case 'scan': {
      const time = plan.columns.find(({ id }) => isTimeOf(plan, id));
      const grid = time && gridOf(key, time.id, context);
      return grid || (key.kind === 'column' && key.id === time?.id)
        ? { plan: { ...plan, probeSlot: slot }, grid }
        : undefined;
    }
    case 'filter':
      return under('input', plan.input, key);
    case 'project':
    case 'aggregate': {
      const items = plan.kind === 'project' ? plan.items : plan.grouping ? [] : plan.keys;
      return under(
        'input',
        plan.input,
        items.find(({ column }) => key.kind === 'column' && column.id === key.id)?.expr,
      );
    }
    case 'join': {
      const used = columnsUsed(key);
      const side = outputColumns(plan.left).some(({ id }) => used.has(id)) ? 'left' : 'right';
      return plan.type === 'inner' || (side === 'left' && plan.type !== 'full')
        ? under(side, plan[side], key)
        : undefined;
    }
    default:
      return undefined;
  }
}
