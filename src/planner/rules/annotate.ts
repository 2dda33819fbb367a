import type { Estimator } from '../cost/estimator.ts';
import type { Plan } from '../plan.ts';
import { mapInputs } from '../traverse.ts';
import { isOrdered } from './properties.ts';

/** Holding this many rows costs next to nothing, so such joins keep the order of their left side. */
const FEW_ROWS = 64;

/** Sets `estimate` on every node, and has each join hold its smaller side in memory. */
export function annotate(plan: Plan, estimator: Estimator): Plan {
  const estimate = Math.ceil(estimator.rows(plan));
  const node = mapInputs(plan, (input) => annotate(input, estimator));
  if (node.kind !== 'join') return { ...node, estimate };
  const { left, right } = node;
  const buildsLeft = right.estimate! > Math.max(left.estimate!, FEW_ROWS) && !node.mark && !isOrdered(left);
  return { ...node, estimate, build: buildsLeft ? 'left' : 'right' };
}
