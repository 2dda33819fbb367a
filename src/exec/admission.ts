/** Has a large query wait for memory before it starts, and start again if other queries took what it needed. */
import type { PhysicalQuery, Query } from '../planner/plan.ts';
import { somePlan } from '../planner/traverse.ts';
import { MOST_MEMORY_RESTARTS } from '../runtime/admission.ts';
import { MemoryContention } from '../runtime/memory.ts';
import type { QueryEnvironment } from './context.ts';
import type { Push } from './execution.ts';
import { wait, type Task } from './task.ts';

/** A query that is expected to hold less than this starts at once. */
const QUEUED_BYTES = 2 ** 22;
/** Operators that can spill wait for no more than this share of the memory. */
const SPILLING_SHARE = 1 / 8;

function hasEffects({ root, ctes, scalars }: Query): boolean {
  const plans = [root, ...scalars, ...ctes.map(({ plan }) => plan)];
  return plans.some((plan) => somePlan(plan, ({ kind }) => kind === 'modify' || kind === 'call'));
}

/** A query within another, or within a statement that has its turn already, does not wait again. */
export function* admitted(
  query: PhysicalQuery,
  environment: QueryEnvironment,
  push: Push,
  run: (push: Push) => Task,
): Task {
  const { ticket, interrupt, memory } = environment;
  if (ticket.holds('plan')) return yield* run(push);
  const expected = query.memory.required + Math.min(query.memory.wanted, SPILLING_SHARE * memory.limit);
  let hasPushed = false;
  try {
    if (expected >= QUEUED_BYTES) yield* wait(ticket.acquire('plan', expected, 0, interrupt));
    for (let restarts = 0; ; restarts++) {
      try {
        return yield* run((selection) => ((hasPushed = true), push(selection)));
      } catch (error) {
        const mayRestart = restarts < MOST_MEMORY_RESTARTS && !hasPushed && !hasEffects(query);
        if (!(error instanceof MemoryContention && mayRestart)) throw error;
        yield* wait(ticket.acquireAll(interrupt));
      }
    }
  } finally {
    ticket.release('plan');
  }
}
