/** The last rules: hints that let scans read less. None changes what a plan returns. */
import type { FunctionContext } from '../../functions/context.ts';
import type { Plan } from '../plan.ts';
import { mapInputs } from '../traverse.ts';
import { narrowAsOf } from './as-of.ts';
import { hintFirstBlocks } from './first-blocks.ts';
import { hintFirstGroups } from './first-groups.ts';
import { addKeyFilters } from './key-filters.ts';
import { aggregateSeriesEnds, limitToSeriesEnds } from './series-ends.ts';
import { addTimeProbe } from './time-probe.ts';

export interface PhysicalContext {
  readonly functions: FunctionContext;
  nextId(): number;
}

export function planPhysical(root: Plan, context: PhysicalContext): Plan {
  const plan = mapInputs(root, (input) => planPhysical(input, context));
  const nextId = (): number => context.nextId();
  switch (plan.kind) {
    case 'join':
      return addKeyFilters(plan, nextId);
    case 'apply':
      return narrowAsOf(plan, nextId);
    case 'aggregate':
      return aggregateSeriesEnds(plan);
    case 'limit':
      return addTimeProbe(limitToSeriesEnds(hintFirstBlocks(hintFirstGroups(plan))), context.functions, nextId);
    default:
      return plan;
  }
}
