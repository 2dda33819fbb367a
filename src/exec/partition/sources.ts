/** Hands an aggregate or limit to the partitions of the node under it, so that only its results come back. */
import { outputColumns } from '../../planner/columns.ts';
import type { Join, Plan, Window } from '../../planner/plan.ts';
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { Aggregation } from '../aggregate/aggregation.ts';
import type { Execution } from '../execution.ts';
import type { FragmentResult } from '../fragments/fragment.ts';
import { canLeaveThread } from '../fragments/pipeline.ts';
import { joinExchange, readBuildSide } from '../join/build.ts';
import { partitionInput, runPartitions, type Exchange } from './exchange.ts';
import { Partitions } from './partitions.ts';
import { partitionRows } from './rows.ts';

async function windowExchange(plan: Window, execution: Execution, memory: MemoryBudget): Promise<Exchange> {
  return {
    node: { ...plan, input: partitionInput(0, outputColumns(plan.input)) },
    inputs: [await partitionRows(plan.input, plan.partition, execution, memory)],
  };
}

async function largeJoin(plan: Join, execution: Execution, memory: MemoryBudget): Promise<Exchange | undefined> {
  const build = await readBuildSide(plan, execution, memory, execution.tuning.thresholds.broadcastRows);
  if (build instanceof Partitions) return joinExchange(plan, build, execution, memory);
  execution.builds.set(plan, build);
  return undefined;
}

function isLarge(source: Plan, execution: Execution): boolean {
  if (source.kind === 'aggregate') return source.keys.length > 0;
  if (source.kind === 'join') return !execution.builds.has(source);
  return (
    source.kind === 'window' &&
    source.partition.length > 0 &&
    (source.input.estimate ?? 0) > execution.tuning.thresholds.parallelWindowRows
  );
}

/** Partitions come in no useful order. */
export function ignoresOrder(plan: Plan): boolean {
  return (
    plan.kind !== 'aggregate' || !plan.aggregates.some(({ fn }) => functionByKey<AggregateFunction>(fn).orderSensitive)
  );
}

/** Undefined when the caller should run `top` here. What was read to decide that is left in `execution`. */
export async function overPartitions(
  plan: Plan,
  top: Plan,
  execution: Execution,
  memory: MemoryBudget,
): Promise<AsyncIterable<FragmentResult> | undefined> {
  const nodes = [top];
  let source = top;
  while (source.kind === 'filter' || source.kind === 'project') nodes.push((source = source.input));
  if (!isLarge(source, execution) || !ignoresOrder(plan) || !canLeaveThread([plan, ...nodes], execution))
    return undefined;
  let exchange: Exchange | undefined;
  if (source.kind === 'aggregate') {
    const aggregation = await Aggregation.of(source, execution, memory);
    if (!(exchange = aggregation.exchange)) execution.aggregations.set(source, aggregation);
  } else {
    exchange = await (source.kind === 'join'
      ? largeJoin(source, execution, memory)
      : windowExchange(source as Window, execution, memory));
  }
  return exchange && runPartitions(plan, nodes, exchange, execution);
}
