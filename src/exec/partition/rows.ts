/** Partitions the inputs of joins, set operations and windows. */
import { outputColumns } from '../../planner/columns.ts';
import type { Column, Expr } from '../../planner/expr.ts';
import type { Aggregate, Plan } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Batch } from '../../types/vector.ts';
import { Aggregation } from '../aggregate/aggregation.ts';
import { profileOf, type Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { batchesOf, scatter } from '../fragments/scatter.ts';
import { pipelineOf } from '../fragments/pipeline.ts';
import { runPartitions } from './exchange.ts';
import { Partitions } from './partitions.ts';
import type { Splitter } from './split.ts';

export function splitterOf(keys: readonly Expr[], columns: readonly Column[], { scope, depth }: Execution): Splitter {
  const evaluators = keys.map((key) => compileExpr(key, columns, scope));
  return {
    types: keys.map(({ type }) => type),
    depth,
    keysOf: (batch) => evaluators.map((evaluate) => evaluate(batch, null)),
  };
}

/** Some of the plan's rows, which are taken out of `held` as they go, and then the rest. */
export async function partitionRest(
  plan: Plan,
  keys: readonly Expr[],
  [held, rest]: [Batch[], AsyncIterable<Batch>],
  execution: Execution,
  memory: MemoryBudget,
): Promise<Partitions> {
  const partitions = new Partitions(splitterOf(keys, outputColumns(plan), execution), execution, memory);
  for (held.reverse(); held.length > 0;) await partitions.add(held.pop()!);
  for await (const batch of rest) await partitions.add(batch);
  await partitions.finish();
  return partitions;
}

/** All of the plan's rows. Those of a large scan are split by its fragments. */
export async function partitionRows(
  plan: Plan,
  keys: readonly Expr[],
  execution: Execution,
  memory: MemoryBudget,
): Promise<Partitions> {
  const isBounded = pipelineOf(plan)?.joins.length === 0;
  const results = isBounded ? await scatter(plan, plan, execution, memory, { partitionBy: keys }) : undefined;
  return partitionRest(plan, keys, [[], results ? batchesOf(results) : execution.run(plan)], execution, memory);
}

/**
 * An aggregate's rows, split by the workers that merge its groups. Undefined when it has too few groups for that;
 * it is then left in `execution`, ready to give them.
 */
export async function partitionGroups(
  plan: Aggregate,
  keys: readonly Expr[],
  execution: Execution,
  memory: MemoryBudget,
): Promise<Partitions | undefined> {
  const aggregation = await Aggregation.of(plan, execution, memory);
  const { exchange } = aggregation;
  if (!exchange) return void execution.aggregations.set(plan, aggregation);
  const results = runPartitions(plan, [plan], exchange, execution, { partitionBy: keys });
  const partitions = await partitionRest(plan, keys, [[], batchesOf(results)], execution, memory);
  if (execution.profile) profileOf(plan, execution)!.rows += partitions.length;
  return partitions;
}

/** A view of a stream that a loop can leave early without ending it. */
export function resumable(iterator: AsyncIterator<Batch>): AsyncIterable<Batch> {
  return { [Symbol.asyncIterator]: () => ({ next: () => iterator.next() }) };
}
