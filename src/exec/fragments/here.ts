/** Runs a fragment's nodes on the statement's own thread, where rows stream and operators can spill. */
import type { Plan } from '../../planner/plan.ts';
import { SqlError } from '../../types/errors.ts';
import type { NodeProfile } from '../context.ts';
import { profileOf, type Execution } from '../execution.ts';
import { startExecution } from '../run.ts';
import type { FragmentResult } from './fragment.ts';

/** A worker cannot spill, so what does not fit there is left to `runHere`. */
export function unlessOutOfMemory(work: Promise<FragmentResult>): Promise<FragmentResult | undefined> {
  return work.catch((error: unknown) => {
    if (error instanceof SqlError && error.code === '53200') return undefined;
    throw error;
  });
}

export function rowCountsOf(nodes: readonly Plan[], { profile }: Execution): number[] {
  return profile ? nodes.map((node) => profile.get(node)?.rows ?? 0) : [];
}

/** Adds a fragment's rows to the profile. Those of `plan` are counted by whoever reads it. */
export function countRows(
  { rowCounts }: FragmentResult,
  plan: Plan,
  nodes: readonly Plan[],
  execution: Execution,
): void {
  rowCounts.forEach((rows, index) => {
    if (nodes[index] !== plan) profileOf(nodes[index], execution)!.rows += rows;
  });
}

export async function* runHere(
  nodes: readonly Plan[],
  execution: Execution,
  supply: (nested: Execution) => void,
): AsyncIterable<FragmentResult> {
  const profile = execution.profile && new Map<Plan, NodeProfile>();
  const nested = startExecution({ ...execution, profile, depth: execution.depth + 1 });
  supply(nested);
  for await (const batch of nested.run(nodes[0])) yield { batches: [batch], rowCounts: [] };
  yield { batches: [], rowCounts: rowCountsOf(nodes, nested) };
}
