import type { Join, Plan } from '../plan.ts';
import { isVolatile } from '../traverse.ts';
import { canFail, outputIds, readsAny } from './properties.ts';

/** A semi or anti join is a filter, so it goes to the side of a join below it that has the columns it reads. */
export function sinkSemiJoin(plan: Join): Plan {
  const { left: below, condition } = plan;
  if ((plan.type !== 'semi' && plan.type !== 'anti') || below.kind !== 'join' || !condition) return plan;
  if ((below.type !== 'inner' && below.type !== 'left') || canFail(condition) || isVolatile(condition)) return plan;
  if (!readsAny(condition, outputIds(below.right))) {
    return { ...below, left: sinkSemiJoin({ ...plan, left: below.left }) };
  }
  if (below.type === 'inner' && !readsAny(condition, outputIds(below.left))) {
    return { ...below, right: sinkSemiJoin({ ...plan, left: below.right }) };
  }
  return plan;
}
