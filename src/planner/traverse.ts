/** Walks and rewrites plans and expressions. Whatever a rewrite leaves unchanged keeps its identity. */
import { isDeepStrictEqual } from 'node:util';
import { functionByKey } from '../functions/registry.ts';
import { sameType, T } from '../types/sql-type.ts';
import { outputColumns } from './columns.ts';
import type { ColumnId, Expr } from './expr.ts';
import type { Frame, Plan } from './plan.ts';

/** A node with an `input`. */
export type Unary = Extract<Plan, { readonly input: Plan }>;

type Rewrite<Item> = (item: Item) => Item;

/** `items` itself when no item changes. */
function mapItems<Item>(items: readonly Item[], rewrite: Rewrite<Item>): readonly Item[] {
  let copy: Item[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = rewrite(items[index]);
    if (item !== items[index]) (copy ??= items.slice())[index] = item;
  }
  return copy ?? items;
}

/** `node` itself when it already has these fields. */
export function withFields<Node extends object>(node: Node, fields: Partial<Node>): Node {
  for (const name in fields) if (fields[name] !== node[name]) return { ...node, ...fields };
  return node;
}

export function inputsOf(plan: Plan): readonly Plan[] {
  switch (plan.kind) {
    case 'scan':
    case 'systemScan':
    case 'values':
    case 'buffered':
      return [];
    case 'join':
    case 'setOperation':
      return [plan.left, plan.right];
    case 'union':
      return plan.inputs;
    case 'recursive':
      return [plan.seed, plan.step];
    case 'apply':
      return [plan.input, plan.subplan];
    default:
      return [plan.input];
  }
}

export function mapInputs(plan: Plan, rewrite: Rewrite<Plan>): Plan {
  switch (plan.kind) {
    case 'scan':
    case 'systemScan':
    case 'values':
    case 'buffered':
      return plan;
    case 'join':
    case 'setOperation':
      return withFields(plan, { left: rewrite(plan.left), right: rewrite(plan.right) });
    case 'union':
      return withFields(plan, { inputs: mapItems(plan.inputs, rewrite) });
    case 'recursive':
      return withFields(plan, { seed: rewrite(plan.seed), step: rewrite(plan.step) });
    case 'apply':
      return withFields(plan, { input: rewrite(plan.input), subplan: rewrite(plan.subplan) });
    default:
      return withFields(plan, { input: rewrite(plan.input) });
  }
}

function mapHeld<Item extends { readonly expr: Expr }>(
  items: readonly Item[],
  rewrite: Rewrite<Expr>,
): readonly Item[] {
  return mapItems(items, (item) => {
    const expr = rewrite(item.expr);
    return expr === item.expr ? item : { ...item, expr };
  });
}

function mapOffsets(frame: Frame, rewrite: Rewrite<Expr>): Frame {
  const { start, end } = frame;
  return withFields(frame, {
    start: withFields(start, { offset: start.offset && rewrite(start.offset) }),
    end: withFields(end, { offset: end.offset && rewrite(end.offset) }),
  });
}

/** Rewrites the roots of the node's own expressions, and not those of its inputs. */
export function mapExprs(plan: Plan, rewrite: Rewrite<Expr>): Plan {
  switch (plan.kind) {
    case 'systemScan':
    case 'union':
    case 'setOperation':
    case 'recursive':
    case 'buffered':
    case 'timeProbe':
      return plan;
    case 'exchange':
      return withFields(plan, { keys: plan.keys && mapItems(plan.keys, rewrite) });
    case 'scan':
      return withFields(plan, { filters: plan.filters && mapItems(plan.filters, rewrite) });
    case 'values':
      return withFields(plan, { rows: mapItems(plan.rows, (row) => mapItems(row, rewrite)) });
    case 'filter':
      return withFields(plan, { predicate: rewrite(plan.predicate) });
    case 'project':
    case 'call':
      return withFields(plan, { items: mapHeld(plan.items, rewrite) });
    case 'expand':
      return withFields(plan, {
        calls: mapItems(plan.calls, (call) => withFields(call, { args: mapItems(call.args, rewrite) })),
      });
    case 'join':
      return withFields(plan, {
        keys:
          plan.keys &&
          mapItems(plan.keys, (key) => withFields(key, { left: rewrite(key.left), right: rewrite(key.right) })),
        condition: plan.condition && rewrite(plan.condition),
      });
    case 'aggregate':
      return withFields(plan, {
        keys: mapHeld(plan.keys, rewrite),
        aggregates: mapItems(plan.aggregates, (call) =>
          withFields(call, {
            args: mapItems(call.args, rewrite),
            directArgs: call.directArgs && mapItems(call.directArgs, rewrite),
            filter: call.filter && rewrite(call.filter),
            order: call.order && mapHeld(call.order, rewrite),
          }),
        ),
      });
    case 'window':
      return withFields(plan, {
        partition: mapItems(plan.partition, rewrite),
        order: mapHeld(plan.order, rewrite),
        calls: mapItems(plan.calls, (call) =>
          withFields(call, {
            args: mapItems(call.args, rewrite),
            filter: call.filter && rewrite(call.filter),
            frame: mapOffsets(call.frame, rewrite),
          }),
        ),
      });
    case 'sort':
      return withFields(plan, { keys: mapHeld(plan.keys, rewrite) });
    case 'limit':
      return withFields(plan, {
        groups: mapItems(plan.groups, rewrite),
        order: mapHeld(plan.order, rewrite),
        count: plan.count && rewrite(plan.count),
        offset: plan.offset && rewrite(plan.offset),
      });
    case 'apply':
      return withFields(plan, { guard: plan.guard && rewrite(plan.guard) });
    case 'modify': {
      const { onConflict } = plan;
      const update = onConflict?.update;
      return withFields(plan, {
        checks: mapHeld(plan.checks, rewrite),
        generated: plan.generated && mapItems(plan.generated, rewrite),
        onConflict: update
          ? withFields(onConflict, {
              update: withFields(update, {
                values: mapItems(update.values, rewrite),
                generated: update.generated && mapItems(update.generated, rewrite),
                where: update.where && rewrite(update.where),
              }),
            })
          : onConflict,
      });
    }
  }
}

export function exprsOf(plan: Plan): Expr[] {
  const exprs: Expr[] = [];
  mapExprs(plan, (expr) => {
    exprs.push(expr);
    return expr;
  });
  return exprs;
}

/** Rewrites the direct arguments. A subquery's plan is not one of them. */
export function mapArgs(expr: Expr, rewrite: Rewrite<Expr>): Expr {
  if (!('args' in expr)) return expr;
  const args = mapItems(expr.args, rewrite);
  return args === expr.args ? expr : { ...expr, args };
}

/** Tests the expression and all its arguments, but does not enter the plans of subqueries. */
export function someExpr(expr: Expr, test: (expr: Expr) => boolean): boolean {
  return test(expr) || ('args' in expr && expr.args.some((arg) => someExpr(arg, test)));
}

/** Tests the node and all below it, but does not enter the plans of subqueries. */
export function somePlan(plan: Plan, test: (plan: Plan) => boolean): boolean {
  return test(plan) || inputsOf(plan).some((input) => somePlan(input, test));
}

/** The columns that must be in scope to evaluate `expr`, those that its subqueries read included. Adds them to `used`. */
export function columnsUsed(expr: Expr, used = new Set<ColumnId>()): Set<ColumnId> {
  if (expr.kind === 'column') {
    used.add(expr.id);
  } else if (expr.kind === 'subquery') {
    const inner = new Set<ColumnId>();
    for (const arg of expr.args) columnsUsed(arg, inner);
    for (const { id } of outputColumns(expr.plan)) inner.delete(id);
    for (const id of inner) used.add(id);
    for (const id of freeColumns(expr.plan)) used.add(id);
  } else if ('args' in expr) {
    for (const arg of expr.args) columnsUsed(arg, used);
  }
  return used;
}

const freeColumnsOf = new WeakMap<Plan, ReadonlySet<ColumnId>>();

/** The columns of enclosing plans that `plan` reads. */
export function freeColumns(plan: Plan): ReadonlySet<ColumnId> {
  const known = freeColumnsOf.get(plan);
  if (known) return known;
  const free = new Set<ColumnId>();
  const inputs = inputsOf(plan);
  for (const expr of exprsOf(plan)) columnsUsed(expr, free);
  if (plan.kind === 'apply') for (const { id } of plan.correlated) free.add(id);
  for (const input of inputs) for (const id of freeColumns(input)) free.add(id);
  if (free.size > 0) {
    for (const input of inputs) for (const { id } of outputColumns(input)) free.delete(id);
    if (plan.kind !== 'project' && plan.kind !== 'aggregate') for (const { id } of outputColumns(plan)) free.delete(id);
    if (plan.kind === 'aggregate' && plan.aggregates.some((call) => call.directArgs)) {
      for (const { column } of plan.keys) free.delete(column.id);
    }
    if (plan.kind === 'modify') for (const { id } of plan.onConflict?.update?.existing ?? []) free.delete(id);
  }
  freeColumnsOf.set(plan, free);
  return free;
}

/** The terms of a chain of ANDs, without the constant TRUE. */
export function conjuncts(expr: Expr | undefined): readonly Expr[] {
  if (!expr || (expr.kind === 'constant' && expr.value === true)) return [];
  return expr.kind === 'and' ? expr.args.flatMap(conjuncts) : [expr];
}

/** TRUE when there are no terms. */
export function conjunction(exprs: readonly Expr[]): Expr {
  if (exprs.length === 0) return { kind: 'constant', type: T.bool, value: true };
  return exprs.length === 1 ? exprs[0] : { kind: 'and', type: T.bool, args: exprs };
}

export function isVolatile(expr: Expr): boolean {
  return someExpr(expr, (node) =>
    node.kind === 'subquery' ? somePlan(node.plan, isVolatileNode) : node.kind === 'call' && isVolatileCall(node),
  );
}

function isVolatileCall({ fn }: { readonly fn: string }): boolean {
  return functionByKey(fn).volatility === 'volatile';
}

/** Whether the node itself, its inputs aside, calls a volatile function. */
export function isVolatileNode(plan: Plan): boolean {
  return exprsOf(plan).some(isVolatile) || (plan.kind === 'expand' && plan.calls.some(isVolatileCall));
}

/** Whether the two are written alike. Subqueries are alike if they share their text or their plan. */
export function sameExpr(a: Expr, b: Expr): boolean {
  if (a === b) return true;
  if (a.kind !== b.kind) return false;
  if (a.kind === 'column') return a.id === (b as typeof a).id;
  if (a.kind === 'parameter') return a.index === (b as typeof a).index;
  if (!sameType(a.type, b.type)) return false;
  if (a.kind === 'constant') return isDeepStrictEqual(a.value, (b as typeof a).value);
  if (a.kind === 'subquery' && a.textId !== undefined && a.textId === (b as typeof a).textId) return true;
  const { args } = b as typeof a;
  return sameHead(a, b) && a.args.length === args.length && a.args.every((arg, index) => sameExpr(arg, args[index]));
}

function sameHead(a: Expr, b: Expr): boolean {
  switch (a.kind) {
    case 'call':
      return a.fn === (b as typeof a).fn;
    case 'cast':
      return (
        (a.type.element ?? a.type).typmod === (b.type.element ?? b.type).typmod &&
        ((a.type.element ?? a.type).typmod === -1 || a.explicit === (b as typeof a).explicit)
      );
    case 'compare':
      return a.operator === (b as typeof a).operator;
    case 'quantified':
      return a.all === (b as typeof a).all && isDeepStrictEqual(a.operator, (b as typeof a).operator);
    case 'field':
      return a.index === (b as typeof a).index;
    case 'subquery':
      return a.mode === (b as typeof a).mode && a.plan === (b as typeof a).plan;
    default:
      return true;
  }
}
