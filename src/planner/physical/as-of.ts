/** Lets an as-of join prune the scan under its subplan by the keys and times of its input. */
import { outputColumns } from '../columns.ts';
import type { Apply } from '../plan.ts';
import type { Ids } from '../rules/optimization.ts';
import { attachKeyFilter } from './key-filters.ts';

export function narrowAsOf(plan: Apply, ids: Ids): Apply {
  if (!plan.asOf) return plan;
  let { subplan } = plan;
  const narrowings = plan.correlated.flatMap((_, link) => {
    const slot = ids.nextId();
    const narrowed = attachKeyFilter(subplan, outputColumns(subplan)[link].id, slot);
    subplan = narrowed ?? subplan;
    return narrowed ? [{ slot, link }] : [];
  });
  return { ...plan, subplan, asOf: { ...plan.asOf, narrowings } };
}
