import type { Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { withFields } from '../traverse.ts';
import { outputIds, rejectsNulls } from './properties.ts';

/** An outer join need not pad rows with NULLs that `terms`, which its output must pass, would reject. */
export function reduceOuterJoins<Node extends Plan>(plan: Node, terms: readonly Expr[]): Node;
export function reduceOuterJoins(plan: Plan, terms: readonly Expr[]): Plan {
  if (plan.kind !== 'join' || terms.length === 0) return plan;
  const isRequired = (side: Plan): boolean => {
    const ids = outputIds(side);
    return terms.some((term) => rejectsNulls(term, ids));
  };
  switch (plan.type) {
    case 'full':
      if (isRequired(plan.left)) return reduceOuterJoins({ ...plan, type: 'left' }, terms);
      if (!isRequired(plan.right)) return plan;
      return reduceOuterJoins({ ...plan, type: 'left', left: plan.right, right: plan.left }, terms);
    case 'inner':
      return withFields(plan, { left: reduceOuterJoins(plan.left, terms), right: reduceOuterJoins(plan.right, terms) });
    default:
      if (plan.type === 'left' && isRequired(plan.right)) return reduceOuterJoins({ ...plan, type: 'inner' }, terms);
      return withFields(plan, { left: reduceOuterJoins(plan.left, terms) });
  }
}
