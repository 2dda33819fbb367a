/** Partitions the inputs of joins, set operations and windows. */
import { outputColumns } from '../../planner/columns.ts';
import type { Column, Expr } from '../../planner/expr.ts';
import { canSplitOnWorkers } from '../../planner/physical/exchanges.ts';
import type { Plan } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { dense } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import type { Task } from '../task.ts';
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

/** Empty partitions for the plan's rows. */
export function partitionsFor(
  plan: Plan,
  keys: readonly Expr[],
  execution: Execution,
  memory: MemoryBudget,
): Partitions {
  return new Partitions(splitterOf(keys, outputColumns(plan), execution), execution, memory);
}

/** All of the plan's rows. A join whose build side outgrew its estimate adds the hash exchange that the plan lacks. */
export function* partitionRows(
  plan: Plan,
  keys: readonly Expr[],
  execution: Execution,
  memory: MemoryBudget,
): Task<Partitions> {
  const partitions = partitionsFor(plan, keys, execution, memory);
  const exchange: Plan = plan.kind === 'exchange' ? plan : { kind: 'exchange', mode: 'hash', input: plan, keys };
  yield* execution.run(exchange, {
    push: (selection) => partitions.add(dense(selection)),
    partitionBy: canSplitOnWorkers(exchange.input, keys) ? keys : undefined,
  });
  yield* partitions.finish();
  return partitions;
}
