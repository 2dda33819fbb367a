/** Orders each tree of inner joins greedily: of the pairs that a condition links, the smallest result comes first. */
import type { Expr } from '../expr.ts';
import type { Join, Plan } from '../plan.ts';
import { columnsUsed, conjuncts, isVolatile, mapInputs } from '../traverse.ts';
import { join, partition } from './build.ts';
import { withJoinKeys } from './join-keys.ts';
import type { Optimization } from './optimization.ts';
import { isOrdered, outputIds, readsAny } from './properties.ts';

/** A term, and the positions of the relations whose columns it reads. */
interface Link {
  readonly term: Expr;
  readonly relations: Set<number>;
}

export function orderJoins(plan: Plan, context: Optimization): Plan {
  const { estimator } = context;
  if (plan.kind === 'apply') {
    const input = orderJoins(plan.input, context);
    estimator.defineDomain({ ...plan, input });
    return { ...plan, input, subplan: orderJoins(plan.subplan, context) };
  }
  if (!isReorderable(plan) || (!isReorderable(plan.left) && !isReorderable(plan.right))) {
    const node = mapInputs(plan, (input) => orderJoins(input, context));
    return node.kind === 'join' ? withJoinKeys(node) : node;
  }
  const relations: Plan[] = [];
  const terms: Expr[] = [];
  const collect = (node: Plan): void => {
    if (!isReorderable(node)) return void relations.push(orderJoins(node, context));
    collect(node.left);
    collect(node.right);
    for (const term of conjuncts(node.condition)) terms.push(term);
  };
  collect(plan);
  return joinGreedily(relations, terms, context);
}

/** A term that reads one side alone is in the condition because it must see only the rows that match. */
function isReorderable(plan: Plan): plan is Plan & Join & { readonly type: 'inner' } {
  if (plan.kind !== 'join' || plan.type !== 'inner' || isOrdered(plan.left)) return false;
  const [left, right] = [outputIds(plan.left), outputIds(plan.right)];
  return conjuncts(plan.condition).every((term) => readsAny(term, left) && readsAny(term, right) && !isVolatile(term));
}

function joinGreedily(relations: readonly Plan[], terms: readonly Expr[], { estimator }: Optimization): Plan {
  const owners = new Map(relations.flatMap((plan, at) => [...outputIds(plan)].map((id) => [id, at] as const)));
  let links = terms.map((term) => ({ term, relations: new Set([...columnsUsed(term)].map((id) => owners.get(id)!)) }));
  const trees = new Map(relations.entries());
  while (trees.size > 1) {
    let best: { pair: readonly [number, number]; plan: Plan; rest: Link[] } | undefined;
    for (const pair of candidatePairs(links, trees, (plan) => estimator.rows(plan))) {
      const [covered, rest] = partition(links, (link) => [...link.relations].every((at) => pair.includes(at)));
      const condition = covered.map((link) => link.term);
      const plan = withJoinKeys(join('inner', trees.get(pair[0])!, trees.get(pair[1])!, condition));
      if (!best || estimator.rows(plan) < estimator.rows(best.plan)) best = { pair, plan, rest };
    }
    const [kept, absorbed] = best!.pair;
    trees.set(kept, best!.plan).delete(absorbed);
    links = best!.rest;
    for (const link of links) if (link.relations.delete(absorbed)) link.relations.add(kept);
  }
  return trees.get(0)!;
}

/** Each pair is in written order. With no linked pair left, the two smallest trees are crossed. */
function candidatePairs(
  links: readonly Link[],
  trees: ReadonlyMap<number, Plan>,
  rows: (plan: Plan) => number,
): (readonly [number, number])[] {
  const inOrder = ([a, b]: Iterable<number>): [number, number] => (a < b ? [a, b] : [b, a]);
  const linked = links.filter((link) => link.relations.size === 2).map((link) => inOrder(link.relations));
  if (linked.length > 0) return linked;
  const pool = links.length > 0 ? links[0].relations : trees.keys();
  return [inOrder([...pool].sort((a, b) => rows(trees.get(a)!) - rows(trees.get(b)!)))];
}
