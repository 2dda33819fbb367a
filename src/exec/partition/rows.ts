/** Partitions the inputs of joins, set operations and windows. */
import { outputColumns } from '../../planner/columns.ts';
import type { Column, Expr } from '../../planner/expr.ts';
import type { Plan } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Batch } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { batchesOf, scatter } from '../fragments/scatter.ts';
import { pipelineOf } from '../fragments/pipeline.ts';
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

/** A view of a stream that a loop can leave early without ending it. */
export function resumable(iterator: AsyncIterator<Batch>): AsyncIterable<Batch> {
  return { [Symbol.asyncIterator]: () => ({ next: () => iterator.next() }) };
}
