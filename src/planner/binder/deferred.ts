/**
 * Set-returning calls, and volatile operands that an expression reads more than once, become columns.
 * The plan nodes that compute them go in just below the first node that reads them.
 */
import { SqlError, unsupported } from '../../types/errors.ts';
import { columnRef } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { columnsUsed, isVolatile, sameExpr, someExpr } from '../traverse.ts';
import { extend, rowOf } from './build.ts';
import { bindExpr } from './expression.ts';
import type { ResolvedCall } from './functions.ts';
import type { Clause, Deferred, Scope } from './scope.ts';
import { isUnknown } from './type-rules.ts';

const SETS_ALLOWED: readonly Clause[] = ['SELECT', 'GROUP BY', 'ORDER BY', 'DISTINCT ON', 'window definitions'];
const ONCE_ALLOWED: readonly Clause[] = [...SETS_ALLOWED, 'WHERE', 'HAVING', 'FILTER', 'VALUES', 'UPDATE', 'RETURNING'];

export function sameExprs(a: readonly Expr[], b: readonly Expr[]): boolean {
  return a.length === b.length && a.every((expr, index) => sameExpr(expr, b[index]));
}

export function columnsOfAll(exprs: readonly Expr[]): Set<ColumnId> {
  const used = new Set<ColumnId>();
  for (const expr of exprs) columnsUsed(expr, used);
  return used;
}

/** Those that `exprs` read, directly or not, with each after the ones that it reads. */
function neededBy(exprs: readonly Expr[], scope: Scope): Deferred[] {
  if (scope.deferred.length === 0) return [];
  const used = columnsOfAll(exprs);
  const needed: Deferred[] = [];
  for (const item of scope.deferred.toReversed()) {
    if (!item.columns.some(({ id }) => used.has(id))) continue;
    needed.push(item);
    for (const arg of item.args) columnsUsed(arg, used);
  }
  return needed.reverse();
}

function deepest(items: readonly Deferred[]): number {
  return items.reduce((depth, item) => Math.max(depth, item.depth), 0);
}

export function deferSetCall({ definition, fn, args, type }: ResolvedCall, scope: Scope, location?: number): Expr {
  if (scope.clause === 'functions in FROM') {
    throw new SqlError('0A000', 'set-returning functions must appear at top level of FROM', { location });
  }
  if (!SETS_ALLOWED.includes(scope.clause) && !(scope.clause === 'VALUES' && scope.singleRow)) {
    throw new SqlError('0A000', `set-returning functions are not allowed in ${scope.clause}`, { location });
  }
  scope.setCalls.push(location);
  const spreads = definition.returns === 'record';
  let call = scope.deferred.find((other) => other.fn === fn && sameExprs(other.args, args) && !args.some(isVolatile));
  if (!call) {
    const fields = spreads ? type.fields! : [{ name: definition.name, type }];
    const columns = fields.map((field) => scope.resultColumn('set', field.name, field.type));
    call = { fn, args, columns, depth: deepest(neededBy(args, scope)) + 1 };
    scope.deferred.push(call);
  }
  if (!spreads) return columnRef(call.columns[0]);
  return rowOf(call.columns.map((column) => ({ name: column.name, expr: columnRef(column) })));
}

/** Set-returning calls run whether or not their branch is taken, so conditional constructs refuse them. */
export function withoutSets(construct: string, scope: Scope, bind: () => Expr): Expr {
  const before = scope.setCalls.length;
  const expr = bind();
  if (scope.setCalls.length === before) return expr;
  throw new SqlError('0A000', `set-returning functions are not allowed in ${construct}`, {
    hint: 'You might be able to move the set-returning function into a LATERAL FROM item.',
    location: scope.setCalls.at(-1),
  });
}

export function evaluateOnce(expr: Expr, scope: Scope): Expr {
  if (!ONCE_ALLOWED.includes(scope.clause)) {
    throw unsupported(`a volatile operand of this construct in ${scope.clause}`, scope.binding.locationOf(expr));
  }
  const column = scope.resultColumn('once', 'operand', expr.type);
  scope.deferred.push({ args: [expr], columns: [column], depth: 0 });
  return columnRef(column);
}

export function sizeOf(expr: Expr): number {
  return 'args' in expr ? expr.args.reduce((size, arg) => size + sizeOf(arg), 1) : 1;
}

/**
 * For an operand that is spelled once and read several times. A subquery is bound anew for each use, since no column
 * may be produced twice, and so is a parameter, which the first use may have given a type.
 */
export function share(expr: Expr, scope: Scope): () => Expr {
  const { binding } = scope;
  const size = sizeOf(expr);
  const shared = isVolatile(expr) ? evaluateOnce(expr, scope) : expr;
  const rebinds =
    shared.kind === 'parameter' ? isUnknown(shared.type) : someExpr(shared, ({ kind }) => kind === 'subquery');
  let uses = 0;
  return () => {
    if (uses++ === 0) return shared;
    binding.grow(size);
    const node = rebinds && binding.nodes.get(expr);
    return node ? bindExpr(node, scope) : shared;
  };
}

function settle(items: readonly Deferred[], scope: Scope): void {
  scope.deferred = scope.deferred.filter((item) => !items.includes(item));
  for (const { columns } of items) for (const { id } of columns) scope.binding.slots.get(id)!.role = 'input';
}

/** Adds to `input` the deferred columns that `exprs` read. Calls that nest equally deep run in step. */
export function supply(input: Plan, exprs: readonly Expr[], scope: Scope): Plan {
  const needed = neededBy(exprs, scope);
  if (needed.length === 0) return input;
  let plan = input;
  for (let depth = 1; depth <= deepest(needed); depth++) {
    const items = needed.filter((item) => item.depth === depth);
    plan = supply(
      plan,
      items.flatMap((item) => item.args),
      scope,
    );
    plan = { kind: 'expand', input: plan, calls: items.map(({ fn, args, columns }) => ({ fn: fn!, args, columns })) };
    settle(items, scope);
  }
  const operands = neededBy(exprs, scope);
  for (const { args, columns } of operands) plan = extend(plan, { column: columns[0], expr: args[0] });
  settle(operands, scope);
  return plan;
}

export function filterBy(input: Plan, predicate: Expr | undefined, scope: Scope): Plan {
  return predicate ? { kind: 'filter', input: supply(input, [predicate], scope), predicate } : input;
}
