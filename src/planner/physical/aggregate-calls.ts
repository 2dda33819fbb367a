/** How an aggregate call is computed, as far as that bears on the plan. */
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { AggregateCall } from '../plan.ts';

export function collects({ distinct, order }: AggregateCall): boolean {
  return distinct === true || (order !== undefined && order.length > 0);
}

/** A call with DISTINCT whose result is the same in any order. Its distinct values have a hash table of their own. */
export function isDistinctApart({ fn, distinct, order, args }: AggregateCall): boolean {
  if (!distinct || order?.length) return false;
  const { kernel } = functionByKey<AggregateFunction>(fn);
  return kernel === 'count' || (kernel !== undefined && ['i32', 'i64'].includes(layoutOf(args[0].type)));
}

/** Whether the call's state grows with its input. */
export function keepsRows(call: AggregateCall): boolean {
  return functionByKey<AggregateFunction>(call.fn).keepsInput === true || (collects(call) && !isDistinctApart(call));
}

/** Whether the call has an object for each group, as a sketch does. Those are slow to copy between threads. */
export function hasObjectStates({ fn }: AggregateCall): boolean {
  const { kernel, picks } = functionByKey<AggregateFunction>(fn);
  return !kernel && !picks;
}
