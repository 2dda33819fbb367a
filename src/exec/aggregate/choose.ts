/** Picks the accumulator for an aggregate call. */
import type { AggregateFunction, CallSite } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { collects, isDistinctApart } from '../../planner/physical/aggregate-calls.ts';
import type { AggregateCall } from '../../planner/plan.ts';
import { layoutOf } from '../../types/sql-type.ts';
import type { Execution } from '../execution.ts';
import type { Accumulator } from './accumulator.ts';
import { CollectingAccumulator } from './collecting.ts';
import { CountAccumulator } from './count.ts';
import { DecimalSumAccumulator } from './decimals.ts';
import { FloatAccumulator } from './floats.ts';
import { IntegerExtremeAccumulator, IntegerSumAccumulator } from './integers.ts';
import { MOMENTS_ACCUMULATORS } from './moments.ts';
import { PercentileAccumulator } from './percentiles.ts';
import { PickAccumulator } from './picks.ts';
import { ScalarAccumulator } from './scalar.ts';

export function accumulatorOf(call: AggregateCall, execution: Execution): Accumulator {
  const definition = functionByKey<AggregateFunction>(call.fn);
  const argTypes = [...(call.directArgs ?? []), ...call.args].map(({ type }) => type);
  const site = { argTypes, returnType: call.column.type, context: execution.scope.functions, order: call.order };
  if (definition.placesRead && ['i32', 'f64'].includes(layoutOf(call.args[0].type)))
    return new PercentileAccumulator(definition, site);
  const inner = kernelAccumulator(definition, site) ?? new ScalarAccumulator(definition, site);
  return collects(call) && !isDistinctApart(call) ? new CollectingAccumulator(call, inner, execution) : inner;
}

function kernelAccumulator(definition: AggregateFunction, site: CallSite): Accumulator | undefined {
  const [{ kernel, moments, picks }, { argTypes, returnType }] = [definition, site];
  if (moments) return new MOMENTS_ACCUMULATORS[moments](definition, site);
  if (picks) return new PickAccumulator(picks, argTypes);
  if (!kernel) return undefined;
  if (kernel === 'count') return new CountAccumulator();
  if (argTypes[0].name === 'numeric') return new DecimalSumAccumulator(kernel as 'sum' | 'avg');
  const layout = layoutOf(argTypes[0]);
  if (layout === 'f64') return new FloatAccumulator(kernel);
  if (layout !== 'i32' && layout !== 'i64') return undefined;
  return kernel === 'sum' || kernel === 'avg'
    ? new IntegerSumAccumulator(kernel, returnType)
    : new IntegerExtremeAccumulator(kernel, returnType);
}
