import type { Expr } from '../expr.ts';
import type { Join, JoinKey } from '../plan.ts';
import { conjuncts, isVolatile } from '../traverse.ts';
import { optionalConjunction } from './build.ts';
import { outputIds, readsAny, type ColumnSet } from './properties.ts';

/** Turns the equalities between the two sides into keys to hash on. */
export function withJoinKeys(plan: Join): Join {
  if (!plan.condition) return plan;
  const [leftIds, rightIds] = [outputIds(plan.left), outputIds(plan.right)];
  const keys: JoinKey[] = [...(plan.keys ?? [])];
  const rest: Expr[] = [];
  for (const term of conjuncts(plan.condition)) {
    const key = asJoinKey(term, leftIds, rightIds);
    if (key) keys.push(key);
    else rest.push(term);
  }
  return keys.length === 0 ? plan : { ...plan, keys, condition: optionalConjunction(rest) };
}

function asJoinKey(term: Expr, leftIds: ColumnSet, rightIds: ColumnSet): JoinKey | undefined {
  if (term.kind !== 'compare' || (term.operator !== '=' && term.operator !== 'notDistinct')) return undefined;
  const [left, right] = readsAny(term.args[0], leftIds) ? term.args : [term.args[1], term.args[0]];
  if (!readsAny(left, leftIds) || readsAny(left, rightIds)) return undefined;
  if (!readsAny(right, rightIds) || readsAny(right, leftIds) || isVolatile(term)) return undefined;
  return { left, right, nullsEqual: term.operator === 'notDistinct' };
}
