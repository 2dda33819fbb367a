/** Binds the syntax of a function call, and hands it on by the kind of function that it names. */
import type { FuncCall } from '@pgsql/types';
import { displayName, qualifiedName } from '../../catalog/lookup.ts';
import type { Routine } from '../../catalog/objects.ts';
import { overloadsOf } from '../../functions/registry.ts';
import { TIMESCALE_PROCEDURES } from '../../functions/timescale/index.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { oidOf, T } from '../../types/sql-type.ts';
import type { SqlArray } from '../../types/value.ts';
import { constant } from '../build.ts';
import type { Expr } from '../expr.ts';
import { bindAggregate } from './aggregates.ts';
import { coerce } from './coerce.ts';
import { deferSetCall } from './deferred.ts';
import { bindExpr, bindPathArgument } from './expression.ts';
import { applyOverload, findOverloads, type Invocation, type ResolvedCall, resolutionError } from './functions.ts';
import { stringsOf, unwrapAll } from './nodes.ts';
import { matchesExactly } from './overloads.ts';
import { bindFunctionCall, resolveRoutine, routinesCalled, wrongKind, type RoutineCall } from './routines.ts';
import type { Scope } from './scope.ts';
import { findType } from './type-names.ts';
import { canCoerce, isUnknown } from './type-rules.ts';
import { bindWindowCall } from './windows.ts';

/** Bodies take variadic arguments one by one, so the array's length must be known now. */
function spread(array: Expr, scope: Scope): readonly Expr[] {
  const { element } = array.type;
  if (!element) throw scope.binding.error('42804', 'VARIADIC argument must be an array', array);
  if (array.kind === 'array' && array.args.every((arg) => !arg.type.element)) return array.args;
  if (array.kind === 'constant')
    return ((array.value as SqlArray | null)?.items ?? []).map((item) => constant(item, element));
  throw unsupported('VARIADIC with an array that is not written out', scope.binding.locationOf(array));
}

interface WrittenCall extends Invocation {
  /** This is set when VARIADIC was given no items. The last argument then only stands in for them, to find the function. */
  readonly emptyArray?: Expr;
}

function bindInvocation(node: FuncCall, scope: Scope, keepsArray = false): WrittenCall {
  const name = qualifiedName(stringsOf(node.funcname), node.location);
  const bindArgument = name.name.startsWith('jsonb_path_') ? bindPathArgument : bindExpr;
  const argNames: string[] = [];
  let args = (node.args ?? []).map((arg) => {
    if (!('NamedArgExpr' in arg)) {
      const expr = bindArgument(arg, scope);
      if (argNames.length === 0) return expr;
      throw scope.binding.error('42601', 'positional argument cannot follow named argument', expr);
    }
    const { name: argName, location, arg: value } = arg.NamedArgExpr;
    if (argNames.includes(argName!))
      throw new SqlError('42601', `argument name "${argName}" used more than once`, { location });
    argNames.push(argName!);
    return bindArgument(value!, scope);
  });
  if (node.func_variadic && !keepsArray) {
    const array = args.pop()!;
    const items = spread(array, scope);
    if (items.length === 0)
      return { name, args: [...args, constant(null, array.type.element!)], argNames, emptyArray: array };
    args = args.concat(items);
  }
  if (node.agg_within_group)
    args = args.concat(unwrapAll(node.agg_order, 'SortBy').map((key) => bindExpr(key.node!, scope)));
  return { name, args, argNames };
}

function rejectAggregateSyntax(node: FuncCall, { name }: Invocation): void {
  if (!(node.agg_star || node.agg_distinct || node.agg_order || node.agg_filter || node.over)) return;
  const shown = displayName(name);
  const clauses = [
    node.agg_star && `${shown}(*)`,
    node.agg_distinct && 'DISTINCT',
    node.agg_within_group && 'WITHIN GROUP',
    node.agg_order && 'ORDER BY',
    node.agg_filter && 'FILTER',
  ];
  const clause = clauses.find(Boolean);
  const message = clause
    ? `${clause} specified, but ${shown} is not an aggregate function`
    : `OVER specified, but ${shown} is not a window function nor an aggregate function`;
  throw new SqlError('42809', message, { location: node.location });
}

/** pg_typeof of a literal, which as an argument would become text, and a type's name used as a function. */
function bindTypeFunction({ name, args, argNames }: Invocation, scope: Scope): Expr | undefined {
  if (args.length !== 1 || argNames.length > 0) return undefined;
  const [arg] = args;
  if (name.name === 'pg_typeof' && isUnknown(arg.type) && (name.schema ?? 'pg_catalog') === 'pg_catalog')
    return constant(oidOf(arg.type), T.regtype);
  const type = findType(name.name, name.schema);
  if (!type || arg.type.name === 'record' || !canCoerce(arg.type, type, 'explicit')) return undefined;
  return coerce(arg, type, scope.binding, 'explicit');
}

function isVariadic({ parameters }: Routine): boolean {
  return parameters.some(({ mode }) => mode === 'variadic');
}

/** Gives undefined when the name is that of one of TimescaleDB's procedures, which are declared as functions. */
export function resolveProcedure(node: FuncCall, scope: Scope): RoutineCall | undefined {
  const name = qualifiedName(stringsOf(node.funcname), node.location);
  const routines = routinesCalled(name, scope);
  if (routines.length === 0 && TIMESCALE_PROCEDURES.includes(name.name)) return undefined;
  const call = bindInvocation(node, scope, true);
  const found = resolveRoutine(node, routines, call, scope);
  if (!found && findOverloads(call, scope).length === 0) throw resolutionError(call, false, 'procedure');
  if (!found?.routine.isProcedure) throw wrongKind(call, false);
  rejectAggregateSyntax(node, call);
  return found;
}

/** An expression where the call turns out to be no function's. */
export function resolveCall(node: FuncCall, scope: Scope): ResolvedCall | Expr {
  const routines = routinesCalled(qualifiedName(stringsOf(node.funcname), node.location), scope);
  const call = bindInvocation(node, scope, routines.some(isVariadic));
  const own = routines.length > 0 ? resolveRoutine(node, routines, call, scope) : undefined;
  if (own) {
    rejectAggregateSyntax(node, call);
    return bindFunctionCall(own, call, scope);
  }
  const all = findOverloads(call, scope);
  const found = node.func_variadic ? all.filter(({ definition }) => definition.variadic) : all;
  const isExact =
    found.length === 1 &&
    matchesExactly(
      found[0],
      call.args.map((arg) => arg.type),
    );
  const resolved = (isExact ? undefined : bindTypeFunction(call, scope)) ?? applyOverload(call, found, scope.binding);
  if ('kind' in resolved || resolved.definition.kind === 'scalar' || resolved.definition.kind === 'set') {
    rejectAggregateSyntax(node, call);
  }
  const { emptyArray } = call;
  if (!emptyArray || 'kind' in resolved) return resolved;
  // Only format() takes a NULL array for an empty one.
  if (emptyArray.kind === 'constant' && emptyArray.value === null && resolved.definition.name !== 'format')
    return constant(null, resolved.type);
  return { ...resolved, args: resolved.args.slice(0, -1) };
}

export function finishCall(node: FuncCall, call: ResolvedCall | Expr, scope: Scope): Expr {
  if ('kind' in call) return call;
  const { definition, fn, args, type } = call;
  if (definition.kind === 'scalar') return { kind: 'call', type, fn, args };
  if (definition.kind === 'set') return deferSetCall(call, scope, node.location);
  return node.over || definition.kind === 'window'
    ? bindWindowCall(node, call, scope)
    : bindAggregate(node, call, scope);
}

export function bindCall(node: FuncCall, scope: Scope): Expr {
  const call = resolveCall(node, scope);
  if (
    !('kind' in call) &&
    call.type.name === 'record' &&
    (call.definition.returns === 'record' || call.definition.routine) &&
    !call.type.fields
  ) {
    const message = `could not determine row type for result of ${call.definition.name}`;
    throw new SqlError('0A000', message, {
      hint: 'Try calling the function in the FROM clause using a column definition list.',
    });
  }
  return finishCall(node, call, scope);
}

/** The toolkit's `summary -> accessor(arguments)`, which calls the accessor on the summary. */
export function bindAccessorCall(summary: Expr, node: FuncCall, scope: Scope): Expr {
  const written = bindInvocation(node, scope);
  const comesFirst = overloadsOf(written.name.name).some(({ args }) => args[0] === 'bytea');
  const call = { ...written, args: comesFirst ? [summary, ...written.args] : [...written.args, summary] };
  rejectAggregateSyntax(node, call);
  const found = findOverloads(call, scope).filter(({ definition: { kind } }) => kind === 'scalar' || kind === 'set');
  return finishCall(node, applyOverload(call, found, scope.binding), scope);
}
