import type { Estimator } from '../cost/estimator.ts';
import type { Plan } from '../plan.ts';
import { mapInputs, somePlan } from '../traverse.ts';
import { isOrdered } from './properties.ts';

/** Reading and holding this many rows costs next to nothing, so such a join keeps the order of its left side. */
const FEW_ROWS = 256;

/** Sets `estimate` on every node, and has each join hold its smaller side in memory. */
export function annotate(plan: Plan, estimator: Estimator): Plan {
  const estimate = Math.ceil(estimator.rows(plan));
  const node = mapInputs(plan, (input) => annotate(input, estimator));
  if (node.kind !== 'join') return { ...node, estimate };
  const { left, right } = node;
  const isLarge = (below: Plan): boolean =>
    (below.kind === 'scan' ? estimator.snapshot(below.table).rows : below.estimate!) > FEW_ROWS;
  const buildsLeft = right.estimate! > left.estimate! && !node.mark && !isOrdered(left) && somePlan(right, isLarge);
  return { ...node, estimate, build: buildsLeft ? 'left' : 'right' };
}
