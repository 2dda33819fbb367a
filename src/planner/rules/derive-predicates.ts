/** Where `a = b` joins two sides, a comparison of `a` with a constant holds for `b` too. */
import type { ColumnId, Compare, Expr, Quantified } from '../expr.ts';
import type { Computed, Plan } from '../plan.ts';
import { conjuncts, sameExpr } from '../traverse.ts';
import { isFixed, outputIds } from './properties.ts';

type Restriction = Compare | Quantified;

/** More conditions on one column prune little, and would be copied along every join of a long chain. */
const MAX_RESTRICTIONS = 8;

/** Conditions that `target` does not have yet, and that its rows must pass to match a row of `source`. */
export function impliedAcross(condition: readonly Expr[], source: Plan, target: Plan): Expr[] {
  const implied: Expr[] = [];
  const targetIds = outputIds(target);
  for (const term of condition) {
    if (term.kind !== 'compare' || term.operator !== '=') continue;
    const [a, b] = term.args;
    if (a.kind !== 'column' || b.kind !== 'column' || targetIds.has(a.id) === targetIds.has(b.id)) continue;
    const [from, to] = targetIds.has(a.id) ? [b, a] : [a, b];
    const onTarget = (restriction: Restriction): Expr => ({ ...restriction, args: [to, restriction.args[1]] });
    const known = restrictionsOn(target, to.id).map(onTarget);
    for (const candidate of restrictionsOn(source, from.id).map(onTarget)) {
      if (known.length >= MAX_RESTRICTIONS) break;
      if (known.some((other) => sameExpr(other, candidate))) continue;
      known.push(candidate);
      implied.push(candidate);
    }
  }
  return implied;
}

function restrictionsAmong(terms: readonly Expr[], id: ColumnId): Restriction[] {
  return terms.filter((term): term is Restriction => {
    if ((term.kind !== 'compare' && term.kind !== 'quantified') || typeof term.operator !== 'string') return false;
    const [left, right] = term.args;
    return left.kind === 'column' && left.id === id && isFixed(right);
  });
}

function restrictionsBelow(input: Plan, items: readonly Computed[], id: ColumnId): Restriction[] {
  const expr = items.find((item) => item.column.id === id)?.expr;
  return expr?.kind === 'column' ? restrictionsOn(input, expr.id) : [];
}

/** What every value of the column passes, unless it is NULL. */
function restrictionsOn(plan: Plan, id: ColumnId): Restriction[] {
  switch (plan.kind) {
    case 'scan':
      return plan.columns.some((column) => column.id === id) ? restrictionsAmong(plan.filters ?? [], id) : [];
    case 'filter':
      if (!outputIds(plan).has(id)) return [];
      return [...restrictionsAmong(conjuncts(plan.predicate), id), ...restrictionsOn(plan.input, id)];
    case 'project':
      return restrictionsBelow(plan.input, plan.items, id);
    case 'aggregate':
      return restrictionsBelow(plan.input, plan.keys, id);
    case 'join':
      return [...restrictionsOn(plan.left, id), ...restrictionsOn(plan.right, id)];
    case 'sort':
    case 'limit':
    case 'window':
    case 'expand':
    case 'apply':
      return restrictionsOn(plan.input, id);
    default:
      return [];
  }
}
