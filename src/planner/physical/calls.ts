/**
 * Moves every call of a function with effects into a `Call` node under the node that needs its result. All other
 * expressions are then pure, and can be computed a column at a time, on any thread, or twice.
 *
 *     SELECT nextval('s'), 'T-' || currval('s') FROM t
 *
 *     Project: a, 'T-' || b
 *       Call: a = nextval('s'), b = currval('s')
 *         Scan t
 */
import type { ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { unsupported } from '../../types/errors.ts';
import { outputColumns } from '../columns.ts';
import { hasEffects, isEffect, isOrderSensitive, seesEffects } from '../effects.ts';
import type { Call as CallExpr, Expr } from '../expr.ts';
import type { Aggregate, Call, Computed, Join, Modify, Plan, Values } from '../plan.ts';
import { caseOf, constant, filter, ONE_ROW, passThrough, project, selectColumns } from '../rules/build.ts';
import { newColumn, select, type Optimization } from '../rules/optimization.ts';
import {
  columnsUsed,
  conjuncts,
  exprsOf,
  mapArgs,
  mapExprs,
  mapInputs,
  sameExpr,
  someExpr,
  somePlan,
  type Unary,
} from '../traverse.ts';

type Callee = { readonly fn: string };

/** These evaluate their first argument, and then only some of the others. */
const CONDITIONAL: readonly Expr['kind'][] = ['case', 'coalesce', 'and', 'or'];

function callsIn(plan: Plan, test: (call: Callee) => boolean): Callee[] {
  const found: Callee[] = plan.kind === 'expand' ? plan.calls.filter(test) : [];
  const collect = (expr: Expr): boolean => {
    if (expr.kind === 'call' && test(expr)) found.push(expr);
    return false;
  };
  for (const expr of exprsOf(plan)) someExpr(expr, collect);
  return found;
}

function effectsUnder(root: Plan): Callee[] {
  const found: Callee[][] = [];
  somePlan(root, (plan) => !found.push(callsIn(plan, isEffect)));
  return found.flat();
}

function worksInBulk(call: Callee | Expr): call is CallExpr {
  if (!('kind' in call) || call.kind !== 'call' || !functionByKey<ScalarFunction>(call.fn).inBulk) return false;
  return call.args.every((arg) => arg.kind === 'constant' && arg.value !== null);
}

/** As with the defaults of serial columns, no call can tell whether the others have been made. */
function areIndependent(calls: readonly Callee[]): boolean {
  return calls.every(worksInBulk) && calls.every((call, at) => calls.findIndex((each) => sameExpr(each, call)) === at);
}

/** A column that has one expression in every row, as a default does, is computed above. Otherwise each row stands alone. */
function projectValues(plan: Values, context: Optimization): Plan {
  const { columns, rows } = plan;
  const moves = columns.map((_, at) => rows.some((row) => seesEffects(row[at])));
  if (rows.every((row) => row.every((expr, at) => !moves[at] || sameExpr(expr, rows[0][at])))) {
    const staying = <Item>(items: readonly Item[]): Item[] => items.filter((_, at) => !moves[at]);
    const items = columns.map((column, at) => (moves[at] ? { column, expr: rows[0][at] } : passThrough(column)));
    return project({ kind: 'values', columns: staying(columns), rows: rows.map(staying) }, items);
  }
  const itemOf = (expr: Expr, at: number): Computed => ({ column: { ...columns[at], id: context.nextId() }, expr });
  return { kind: 'union', columns, inputs: rows.map((row) => project(ONE_ROW, row.map(itemOf))) };
}

/** Gives the effects of a node that has no one input to a filter or projection, under which a `Call` can lie. */
function expose(below: Plan, context: Optimization): Plan {
  const plan = mapInputs(below, (input) => expose(input, context));
  if (!exprsOf(plan).some(hasEffects)) return plan;
  if (plan.kind === 'values') return projectValues(plan, context);
  if (plan.kind === 'scan') {
    const first = plan.filters!.findIndex(hasEffects);
    return filter({ ...plan, filters: plan.filters!.slice(0, first) }, plan.filters!.slice(first));
  }
  if (plan.kind === 'join' && plan.type === 'inner' && plan.condition && hasEffects(plan.condition))
    return filter({ ...plan, condition: undefined }, conjuncts(plan.condition));
  return plan;
}

/** The node's expressions that are evaluated once, and not for each row of its input. */
function evaluatedOnce(plan: Plan): readonly (Expr | undefined)[] {
  if (plan.kind === 'limit') return [plan.count, plan.offset];
  if (plan.kind === 'window') return plan.calls.flatMap(({ frame }) => [frame.start.offset, frame.end.offset]);
  return plan.kind === 'aggregate' ? plan.aggregates.flatMap(({ directArgs = [] }) => directArgs) : [];
}

/** An aggregate's argument has its effects only for the rows that pass its FILTER. */
function guardArguments(plan: Aggregate): Aggregate {
  const aggregates = plan.aggregates.map((call) => {
    const { filter: guard, args } = call;
    if (!guard || seesEffects(guard)) return call;
    return { ...call, args: args.map((arg) => (hasEffects(arg) ? caseOf(guard, arg, constant(null, arg.type)) : arg)) };
  });
  return { ...plan, aggregates };
}

/** Whether the node passes each row on before it asks for the next. */
function streams(plan: Plan): boolean {
  if (plan.kind === 'limit') return plan.order.length + plan.groups.length === 0;
  return ['filter', 'project', 'expand', 'join', 'union', 'modify'].includes(plan.kind);
}

/** A user's volatile function sees the rows that the statement has changed so far. */
function readsChanges({ action, input }: Modify): boolean {
  const sees = ({ fn }: Callee): boolean => {
    const { routine, volatility } = functionByKey(fn);
    return routine !== undefined && volatility === 'volatile';
  };
  return action !== 'lock' && effectsUnder(input).some(sees);
}

class CallPlanner {
  /** Which calls must keep their place in the order. */
  private readonly isOrdered: (call: Callee) => boolean;

  constructor(
    private readonly independent: boolean,
    private readonly context: Optimization,
  ) {
    this.isOrdered = independent ? isEffect : isOrderSensitive;
  }

  /** `singly` says that a node above must see each row before the next one has its effects. */
  visit(original: Plan, singly: boolean): Plan {
    const hasCalls = callsIn(original, this.isOrdered).length > 0;
    const isInterleaved = original.kind === 'modify' && readsChanges(original);
    const isWatched = streams(original) && (singly || original.kind === 'limit' || isInterleaved);
    const plan = mapInputs(original, (input) => this.visit(input, isWatched || (hasCalls && !this.independent)));
    if (plan.kind === 'modify') return isInterleaved ? { ...plan, isInterleaved } : plan;
    if (!hasCalls) return plan;
    const rewritten =
      plan.kind === 'join' ? this.underKeys(plan) : 'input' in plan ? this.under(plan, isWatched) : plan;
    const columns = outputColumns(plan);
    return outputColumns(rewritten).length === columns.length ? rewritten : selectColumns(rewritten, columns);
  }

  private under(plan: Unary, singly: boolean): Plan {
    const once = evaluatedOnce(plan);
    const hoisted: Computed[] = [];
    const rewritten = mapExprs(plan.kind === 'aggregate' ? guardArguments(plan) : plan, (expr) =>
      once.includes(expr) ? this.asScalar(expr) : this.hoist(expr, hoisted),
    ) as Unary;
    return { ...rewritten, input: this.call(plan.input, hoisted, singly) };
  }

  /** A condition that is left in the join is evaluated there, in row order too. */
  private underKeys(plan: Join): Plan {
    const [left, right]: Computed[][] = [[], []];
    const keys = plan.keys?.map((key) => ({
      ...key,
      left: this.hoist(key.left, left),
      right: this.hoist(key.right, right),
    }));
    return { ...plan, keys, left: this.call(plan.left, left, false), right: this.call(plan.right, right, false) };
  }

  private asScalar(expr: Expr): Expr {
    if (!hasEffects(expr)) return expr;
    if (columnsUsed(expr).size > 0) throw unsupported('a function with effects on a grouping key in a direct argument');
    return this.context.addScalar(select(ONE_ROW, expr, this.context));
  }

  /** Replaces each part that a `Call` must compute by a column, and adds it to `hoisted`. */
  private hoist(expr: Expr, hoisted: Computed[]): Expr {
    if (!('args' in expr)) return expr;
    const isCall = (node: Expr): boolean => node.kind === 'call' && this.isOrdered(node);
    const choosesCalls = CONDITIONAL.includes(expr.kind) && expr.args.slice(1).some((arg) => someExpr(arg, isCall));
    if (!isCall(expr) && !choosesCalls) return mapArgs(expr, (arg) => this.hoist(arg, hoisted));
    const column = newColumn(expr.kind === 'call' ? functionByKey(expr.fn).name : expr.kind, expr.type, this.context);
    hoisted.push({ column, expr });
    return column;
  }

  private call(input: Plan, items: readonly Computed[], singly: boolean): Plan {
    if (items.length === 0) return input;
    const isBulk = this.independent && items.every(({ expr }) => worksInBulk(expr));
    const pace: Call['pace'] = singly ? 'singly' : isBulk ? 'bulk' : 'rows';
    return { kind: 'call', input, items, pace };
  }
}

export function planCalls(root: Plan, context: Optimization): Plan {
  if (!somePlan(root, (plan) => callsIn(plan, isEffect).length > 0)) return root;
  const exposed = expose(root, context);
  return new CallPlanner(areIndependent(effectsUnder(exposed)), context).visit(exposed, false);
}
