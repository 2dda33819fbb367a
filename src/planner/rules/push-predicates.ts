/**
 * Moves each condition as close to the scans as it can go.
 *
 * Columns of enclosing queries count as constants. The subplan of an `Apply` had its turn before its domain was
 * joined in, and is left alone: a condition that can fail must stay above that join.
 */
import { columnRef, outputColumns } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import { fold } from '../fold.ts';
import type { Aggregate, Join, Plan } from '../plan.ts';
import { columnsUsed, conjuncts, isVolatile, mapInputs, sameExpr, somePlan, type Unary } from '../traverse.ts';
import { splitAtBarrier } from './barriers.ts';
import {
  definitionsOf,
  filter,
  optionalConjunction,
  partition,
  staysSmall,
  substitute,
  type Definitions,
} from './build.ts';
import { impliedAcross } from './derive-predicates.ts';
import { limitRanks } from './limit-ranks.ts';
import type { Optimization } from './optimization.ts';
import { canFail, isFixed, outputIds, readsAny } from './properties.ts';
import { reduceOuterJoins } from './reduce-outer-joins.ts';
import { sinkSemiJoin } from './sink-semi-join.ts';

/** `terms` are conditions on the plan's output, none of them volatile. */
export function pushPredicates(plan: Plan, terms: readonly Expr[], context: Optimization): Plan {
  if (terms.some((term) => term.kind === 'constant') && !somePlan(plan, (node) => node.kind === 'modify')) {
    return { kind: 'values', columns: outputColumns(plan), rows: [] };
  }
  switch (plan.kind) {
    case 'scan':
      return terms.length === 0 ? plan : { ...plan, filters: inTestOrder([...(plan.filters ?? []), ...terms]) };
    case 'filter': {
      const [volatile, stable] = partition(conjuncts(plan.predicate), isVolatile);
      return filter(pushPredicates(plan.input, [...stable, ...terms], context), volatile);
    }
    case 'project':
      return pushThrough(plan, terms, definitionsOf({ items: plan.items.filter((i) => !isVolatile(i.expr)) }), context);
    case 'aggregate':
      return pushThrough(plan, terms, commonKeys(plan), context);
    case 'window':
      return pushThrough(limitRanks(plan, terms), terms, bareColumns(plan.partition), context);
    case 'limit': {
      if (!plan.barrier) return pushThrough(plan, terms, bareColumns(plan.groups), context);
      const [pushed, kept] = splitAtBarrier(plan, terms, context);
      return keep({ ...plan, input: pushPredicates(plan.input, pushed, context) }, kept);
    }
    case 'sort':
      return { ...plan, input: pushPredicates(plan.input, terms, context) };
    case 'expand':
    case 'apply':
      return pushThrough(plan, terms, bareColumns(outputColumns(plan.input).map(columnRef)), context);
    case 'union':
    case 'setOperation': {
      const [pushed, kept] = partition(terms, (term) => plan.kind === 'union' || !canFail(term));
      const pushInto = (input: Plan): Plan => {
        const items = outputColumns(input).map((column, at) => ({ column: plan.columns[at], expr: columnRef(column) }));
        return pushPredicates(input, translate(pushed, definitionsOf({ items }), context), context);
      };
      return keep(mapInputs(plan, pushInto), kept);
    }
    case 'join':
      return pushIntoJoin(reduceOuterJoins(plan, terms), terms, context);
    default:
      return keep(
        mapInputs(plan, (input) => pushPredicates(input, [], context)),
        terms,
      );
  }
}

function keep(plan: Plan, terms: readonly Expr[]): Plan {
  return filter(plan, inTestOrder(terms));
}

/** In a kept plan, such an expression stands where a plan for known values has a constant. */
function isSameForAllRows(expr: Expr): boolean {
  return columnsUsed(expr).size === 0 && !isVolatile(expr);
}

function testCost(term: Expr): number {
  if (term.kind === 'compare' && term.args.every((arg) => arg.kind === 'column' || isSameForAllRows(arg))) return 0;
  if (canFail(term)) return 2;
  return 'args' in term && term.args.every((arg) => arg.kind === 'column' || isFixed(arg)) ? 0 : 1;
}

/** Terms that can fail come last and in their written order, since an earlier one may be there to protect them. */
function inTestOrder(terms: readonly Expr[]): readonly Expr[] {
  if (terms.length < 2) return terms;
  const byCost: Expr[][] = [[], [], []];
  for (const term of terms) byCost[testCost(term)].push(term);
  return byCost.flat();
}

function translate(terms: readonly Expr[], definitions: Definitions, { functions }: Optimization): readonly Expr[] {
  return terms.flatMap((term) => conjuncts(fold(substitute(term, definitions), { functions })));
}

function bareColumns(exprs: readonly Expr[]): Definitions {
  const columns = new Map<ColumnId, Expr>();
  for (const expr of exprs) if (expr.kind === 'column') columns.set(expr.id, expr);
  return columns;
}

function commonKeys({ keys, grouping }: Aggregate): Definitions {
  const items = keys.filter((key, at) => !isVolatile(key.expr) && (grouping?.sets ?? []).every((s) => s.includes(at)));
  return definitionsOf({ items });
}

/** Pushes the terms that read no output but those in `passable`, which gives their meaning in the input. */
function pushThrough(plan: Unary, terms: readonly Expr[], passable: Definitions, context: Optimization): Plan {
  if (terms.length === 0) return { ...plan, input: pushPredicates(plan.input, terms, context) };
  const blocked = outputIds(plan);
  for (const id of passable.keys()) blocked.delete(id);
  const [pushed, kept] = partition(
    terms,
    (term) => passable.size > 0 && !readsAny(term, blocked) && staysSmall(term, passable),
  );
  return keep({ ...plan, input: pushPredicates(plan.input, translate(pushed, passable, context), context) }, kept);
}

function pushIntoJoin(plan: Join, terms: readonly Expr[], context: Optimization): Plan {
  const { type } = plan;
  const leftIds = outputIds(plan.left);
  const rightIds = outputIds(plan.right);
  if (plan.mark) rightIds.add(plan.mark.column.id);
  const [toLeft, toRight, condition, above]: Expr[][] = [[], [], [], []];
  for (const term of type === 'inner' ? [...conjuncts(plan.condition), ...terms] : conjuncts(plan.condition)) {
    if (type === 'full' || isVolatile(term)) condition.push(term);
    else if ((type === 'inner' || type === 'semi') && !readsAny(term, rightIds)) toLeft.push(term);
    else (readsAny(term, leftIds) ? condition : toRight).push(term);
  }
  if (type !== 'inner') {
    for (const term of terms) (type === 'full' || readsAny(term, rightIds) ? above : toLeft).push(term);
  }
  const reduced = (side: Plan, strict: boolean): Plan => (strict ? reduceOuterJoins(side, condition) : side);
  let left = pushPredicates(reduced(plan.left, type === 'inner' || type === 'semi'), toLeft, context);
  if (type !== 'full') {
    for (const term of impliedAcross(condition, left, plan.right)) {
      if (!toRight.some((other) => sameExpr(other, term))) toRight.push(term);
    }
  }
  const right = pushPredicates(reduced(plan.right, type !== 'full'), toRight, context);
  const backwards = type === 'inner' || type === 'semi' ? impliedAcross(condition, right, left) : [];
  if (backwards.length > 0) left = pushPredicates(left, backwards, context);
  return keep(sinkSemiJoin({ ...plan, left, right, condition: optionalConjunction(inTestOrder(condition)) }), above);
}
