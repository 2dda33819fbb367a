/** Aggregate calls and GROUPING. Each belongs to the innermost query whose columns it reads, and becomes a column of it. */
import type { FuncCall, GroupingFunc } from '@pgsql/types';
import type { AggregateFunction } from '../../functions/definition.ts';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { columnRef } from '../columns.ts';
import type { Expr, SortKey } from '../expr.ts';
import type { AggregateCall } from '../plan.ts';
import { columnsUsed, isVolatile, sameExpr, someExpr } from '../traverse.ts';
import type { Slot } from './binding.ts';
import { coerce, commonType, requireSupport } from './coerce.ts';
import { commonCollation, isCollatable, setCollation } from './collations.ts';
import { columnsOfAll, sameExprs } from './deferred.ts';
import { bindCondition, bindExpr } from './expression.ts';
import type { ResolvedCall } from './functions.ts';
import { unwrapAll } from './nodes.ts';
import { bindSortKeys, sameKeys, sortKey } from './ordering.ts';
import type { Clause, Scope } from './scope.ts';

const ALLOWED: readonly Clause[] = ['SELECT', 'HAVING', 'ORDER BY', 'DISTINCT ON', 'window definitions'];

/** The first reference in `exprs` to a column of `scope` with one of these roles. */
export function findRole(exprs: readonly Expr[], roles: readonly Slot['role'][], scope: Scope): Expr | undefined {
  let found: Expr | undefined;
  const test = (expr: Expr): boolean => {
    const ids = expr.kind === 'column' || expr.kind === 'subquery' ? [...columnsOfAll([expr])] : [];
    const slots = ids.map((id) => scope.binding.slots.get(id));
    if (slots.some((slot) => slot?.scope === scope && roles.includes(slot.role))) found = expr;
    return found !== undefined;
  };
  exprs.some((expr) => someExpr(expr, test));
  return found;
}

export function rejectSets(exprs: readonly Expr[], kind: 'aggregate' | 'window', scope: Scope): void {
  const set = scope.setCalls.length > 0 && findRole(exprs, ['set'], scope);
  if (!set) return;
  throw scope.binding.error('0A000', `${kind} function calls cannot contain set-returning function calls`, set, {
    hint: 'You might be able to move the set-returning function into a LATERAL FROM item.',
  });
}

function owningScope(exprs: readonly Expr[], what: string, scope: Scope, location?: number): Scope {
  const { binding } = scope;
  let owner: Scope | undefined;
  for (const id of columnsOfAll(exprs)) {
    const slot = binding.slots.get(id)!;
    if (!owner || slot.scope.depth > owner.depth) owner = slot.scope;
  }
  owner ??= scope;
  const nested =
    owner.aggregates.length + owner.groupings.length > 0 && findRole(exprs, ['aggregate', 'grouping'], owner);
  if (nested) throw binding.error('42803', 'aggregate function calls cannot be nested', nested);
  rejectSets(exprs, 'aggregate', scope);
  const window = scope.windows.length > 0 && findRole(exprs, ['window'], scope);
  if (window) throw binding.error('42803', 'aggregate function calls cannot contain window function calls', window);
  if (!ALLOWED.includes(owner.clause))
    throw new SqlError('42803', `${what} are not allowed in ${owner.clause}`, { location });
  if (owner.readsWorkingTable) {
    throw new SqlError('42P19', "aggregate functions are not allowed in a recursive query's recursive term", {
      location,
    });
  }
  return owner;
}

export function checkAggregateSyntax(node: FuncCall, definition: AggregateFunction): void {
  const { name, args } = definition;
  const directArgs = definition.variadic ? (node.agg_order?.length ?? 0) : definition.directArgs;
  const fail = (message: string): SqlError => new SqlError('42809', message, { location: node.location });
  if (directArgs !== undefined && !node.agg_within_group)
    throw fail(`WITHIN GROUP is required for ordered-set aggregate ${name}`);
  if (directArgs === undefined && node.agg_within_group) {
    throw fail(`${name} is not an ordered-set aggregate, so it cannot have WITHIN GROUP`);
  }
  if (args.length === 0 && !node.agg_star)
    throw fail(`${name}(*) must be used to call a parameterless aggregate function`);
  if (directArgs !== undefined && directArgs !== (node.args?.length ?? 0)) {
    const message = `function ${name} with ${node.args?.length ?? 0} direct arguments does not exist`;
    throw new SqlError('42883', message, { location: node.location });
  }
}

export function bindFilter({ agg_filter: filter }: FuncCall, scope: Scope): Expr | undefined {
  return filter && bindCondition(filter, 'FILTER', scope);
}

export function sameOptional(a: Expr | undefined, b: Expr | undefined): boolean {
  return a && b ? sameExpr(a, b) : a === b;
}

function sameCall(a: Omit<AggregateCall, 'column'>, b: Omit<AggregateCall, 'column'>): boolean {
  return (
    a.fn === b.fn &&
    a.distinct === b.distinct &&
    sameExprs(a.args, b.args) &&
    sameExprs(a.directArgs ?? [], b.directArgs ?? []) &&
    sameOptional(a.filter, b.filter) &&
    sameKeys(a.order ?? [], b.order ?? [])
  );
}

function checkDistinct(args: readonly Expr[], order: readonly SortKey[], { binding }: Scope): void {
  for (const arg of args) requireSupport(arg, 'equality', binding);
  const written = args.map((arg) => (arg.kind === 'cast' && !arg.explicit ? arg.args[0] : arg));
  const stray = order.find(({ expr }) => !written.some((arg) => sameExpr(arg, expr)));
  if (!stray) return;
  throw binding.error(
    '42P10',
    'in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list',
    stray.expr,
  );
}

/** Each direct argument of a hypothetical-set aggregate shares a type with its sort key, in the second half of `resolved`. */
function pairedWithKeys(node: FuncCall, resolved: readonly Expr[], scope: Scope): Expr[] {
  const { binding } = scope;
  const count = resolved.length / 2;
  // Resolving the call has made text of the literals, which are to take their key's type.
  const args = resolved.map((arg, index) => {
    const written = node.args![index];
    return index < count && ('A_Const' in written || 'CollateClause' in written) ? bindExpr(written, scope) : arg;
  });
  for (const [index, key] of args.slice(count).entries()) commonCollation([args[index], key], binding);
  const types = args.slice(count).map((key, index) => commonType([key, args[index]], 'WITHIN GROUP', binding));
  return args.map((arg, index) => coerce(arg, types[index % count], binding));
}

/** The direct arguments do not decide which query an aggregate belongs to, but they are computed there. */
function checkDirectArguments(args: readonly Expr[], owner: Scope): void {
  const { binding } = owner;
  const inner = args.find((arg) =>
    [...columnsUsed(arg)].some((id) => binding.slots.get(id)!.scope.depth > owner.depth),
  );
  if (inner) {
    const message = 'outer-level aggregate cannot contain a lower-level variable in its direct arguments';
    throw binding.error('42803', message, inner);
  }
  const nested = findRole(args, ['aggregate', 'grouping', 'window'], owner);
  if (nested) throw binding.error('42803', 'aggregate function calls cannot be nested', nested);
  rejectSets(args, 'aggregate', owner);
}

export function bindAggregate(node: FuncCall, resolved: ResolvedCall, scope: Scope): Expr {
  const definition = resolved.definition as AggregateFunction;
  checkAggregateSyntax(node, definition);
  const all = definition.variadic ? pairedWithKeys(node, resolved.args, scope) : resolved.args;
  const directArgs = node.agg_within_group ? all.slice(0, node.args?.length ?? 0) : undefined;
  const args = all.slice(directArgs?.length);
  const order = node.agg_within_group
    ? unwrapAll(node.agg_order, 'SortBy').map((key, index) => sortKey(key, args[index], scope))
    : node.agg_order && bindSortKeys(node.agg_order, scope);
  if (node.agg_distinct) checkDistinct(args, order ?? [], scope);
  const filter = bindFilter(node, scope);
  const call = { fn: resolved.fn, args, directArgs, distinct: node.agg_distinct, filter, order };
  const read = [...args, ...(order ?? []).map((key) => key.expr), ...(filter ? [filter] : [])];
  const owner = owningScope(read, 'aggregate functions', scope, node.location);
  checkDirectArguments(directArgs ?? [], owner);
  const known = owner.aggregates.find((other) => sameCall(other, call));
  if (known && !read.some(isVolatile)) return columnRef(known.column);
  const column = owner.resultColumn('aggregate', definition.name, resolved.type);
  const collation = commonCollation(directArgs ? args.slice(0, 1) : args, scope.binding);
  if (isCollatable(column.type)) setCollation(column, collation, scope.binding);
  owner.aggregates.push({ column, ...call });
  return columnRef(column);
}

export function bindGroupingCall({ args: nodes = [], location }: GroupingFunc, scope: Scope): Expr {
  if (nodes.length > 31) throw new SqlError('54023', 'GROUPING must have fewer than 32 arguments', { location });
  const args = nodes.map((node) => bindExpr(node, scope));
  const owner = owningScope(args, 'grouping operations', scope, location);
  const known = owner.groupings.find((other) => sameExprs(other.args, args));
  if (known) return columnRef(known.column);
  const column = owner.resultColumn('grouping', 'grouping', T.int4);
  owner.groupings.push({ column, args });
  return columnRef(column);
}
