/** Removes sorts whose order nothing above can observe. */
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Expr, SortKey } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { isVolatileNode, mapInputs, sameExpr, withFields } from '../traverse.ts';
import { definitionsOf, staysSmall, substitute } from './build.ts';

/** A list stands for a later sort on those expressions, which lets an earlier order show only among its ties. */
type Observed = 'order' | 'nothing' | readonly Expr[];

export function dropSorts(plan: Plan, observed: Observed = 'order'): Plan {
  if (plan.kind === 'sort' && isNeedless(plan.keys, observed)) return dropSorts(plan.input, observed);
  if (plan.kind === 'join' && plan.type !== 'inner' && plan.type !== 'left' && plan.type !== 'full') {
    return withFields(plan, { left: dropSorts(plan.left, observed), right: dropSorts(plan.right, 'nothing') });
  }
  const below = observedBelow(plan, observed);
  return mapInputs(plan, (input) => dropSorts(input, below));
}

function isNeedless(keys: readonly SortKey[], observed: Observed): boolean {
  if (typeof observed === 'string') return observed === 'nothing';
  return keys.every((key) => observed.some((expr) => sameExpr(expr, key.expr)));
}

function observedBelow(plan: Plan, observed: Observed): Observed {
  switch (plan.kind) {
    case 'project': {
      if (observed !== 'order' && isVolatileNode(plan)) return 'order';
      if (typeof observed === 'string') return observed;
      const definitions = definitionsOf(plan);
      if (!observed.every((expr) => staysSmall(expr, definitions))) return 'order';
      return observed.map((expr) => substitute(expr, definitions));
    }
    case 'filter':
    case 'join':
    case 'union':
      return observed;
    case 'sort':
      return plan.keys.map((key) => key.expr);
    case 'limit':
      if (plan.barrier) return observed;
      return plan.order.length === 0 ? 'order' : plan.order.map((key) => key.expr);
    case 'window':
      return plan.order.length === 0 ? 'order' : [...plan.partition, ...plan.order.map((key) => key.expr)];
    case 'aggregate':
      return plan.aggregates.some((call) => functionByKey<AggregateFunction>(call.fn).orderSensitive)
        ? 'order'
        : 'nothing';
    case 'setOperation':
      return 'nothing';
    default:
      return 'order';
  }
}
