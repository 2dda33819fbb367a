/** Takes the correlation out of a plan that is only filters, projections and joins above its uncorrelated parts. */
import type { Expr } from '../../expr.ts';
import type { Join, Plan } from '../../plan.ts';
import { conjuncts, exprsOf, freeColumns, isVolatileNode, mapExprs, someExpr } from '../../traverse.ts';
import { filter, join, partition, staysSmall, substitute, type Definitions } from '../build.ts';
import { overlaps, readsAny, type ColumnSet } from '../properties.ts';

/** The original plan is `plan` where `terms` hold, with its columns given by `definitions` or else unchanged. */
export interface Lifted {
  readonly plan: Plan;
  readonly terms: readonly Expr[];
  readonly definitions: Definitions;
}

export function readsOnly(expr: Expr, columns: ColumnSet): boolean {
  return !someExpr(expr, (node) => node.kind === 'column' && !columns.has(node.id));
}

export function liftCorrelation(plan: Plan, outer: ColumnSet): Lifted | undefined {
  if (!overlaps(freeColumns(plan), outer)) {
    return { plan, terms: [], definitions: new Map() };
  }
  if (isVolatileNode(plan)) return undefined;
  if (plan.kind === 'join') return liftFromJoin(plan, outer);
  if (plan.kind !== 'filter' && plan.kind !== 'project') return undefined;
  const below = liftCorrelation(plan.input, outer);
  if (!below || !exprsOf(plan).every((expr) => staysSmall(expr, below.definitions))) return undefined;
  if (plan.kind === 'filter') return withTerms(below, conjuncts(plan.predicate), outer);
  const definitions = new Map(plan.items.map(({ column, expr }) => [column.id, substitute(expr, below.definitions)]));
  return { ...below, definitions };
}

function withTerms(lifted: Lifted, terms: readonly Expr[], outer: ColumnSet): Lifted {
  const [correlated, local] = partition(
    terms.map((term) => substitute(term, lifted.definitions)),
    (term) => readsAny(term, outer),
  );
  return { ...lifted, plan: filter(lifted.plan, local), terms: [...lifted.terms, ...correlated] };
}

function liftFromJoin(plan: Join, outer: ColumnSet): Lifted | undefined {
  const left = plan.type === 'full' ? undefined : liftCorrelation(plan.left, outer);
  if (!left) return undefined;
  if (plan.type !== 'inner') {
    const joined = mapExprs({ ...plan, left: left.plan }, (expr) => substitute(expr, left.definitions));
    const isCorrelated = overlaps(freeColumns(plan.right), outer) || exprsOf(joined).some((e) => readsAny(e, outer));
    return isCorrelated ? undefined : { ...left, plan: joined };
  }
  const right = liftCorrelation(plan.right, outer);
  if (!right) return undefined;
  const both = {
    plan: join('inner', left.plan, right.plan, []),
    terms: [...left.terms, ...right.terms],
    definitions: new Map([...left.definitions, ...right.definitions]),
  };
  return withTerms(both, conjuncts(plan.condition), outer);
}
