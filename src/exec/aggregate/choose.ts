/** Picks the accumulator for an aggregate call. */
import type { AggregateFunction, CallSite } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { AggregateCall } from '../../planner/plan.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { Execution } from '../execution.ts';
import type { Accumulator } from './accumulator.ts';
import { CollectingAccumulator } from './collecting.ts';
import { CountAccumulator } from './count.ts';
import { FloatAccumulator } from './floats.ts';
import { IntegerExtremeAccumulator, IntegerSumAccumulator } from './integers.ts';
import { ScalarAccumulator } from './scalar.ts';

export function collects({ distinct, order }: AggregateCall): boolean {
  return distinct === true || (order !== undefined && order.length > 0);
}

export function accumulatorOf(call: AggregateCall, execution: Execution): Accumulator {
  const definition = functionByKey<AggregateFunction>(call.fn);
  const argTypes = [...(call.directArgs ?? []), ...call.args].map(({ type }) => type);
  const site = { argTypes, returnType: call.column.type, context: execution.scope.functions, order: call.order };
  const inner = kernelAccumulator(definition, site) ?? new ScalarAccumulator(definition, site);
  return collects(call) ? new CollectingAccumulator(call, inner, definition.kernel !== 'count', execution) : inner;
}

function kernelAccumulator({ kernel }: AggregateFunction, { argTypes, returnType }: CallSite): Accumulator | undefined {
  if (!kernel) return undefined;
  if (kernel === 'count') return new CountAccumulator();
  const layout = layoutOf(argTypes[0]);
  if (layout === 'f64') return new FloatAccumulator(kernel);
  if (layout !== 'i32' && layout !== 'i64') return undefined;
  return kernel === 'sum' || kernel === 'avg'
    ? new IntegerSumAccumulator(kernel, returnType)
    : new IntegerExtremeAccumulator(kernel, returnType);
}
