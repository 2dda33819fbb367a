/** Replaces a call of a SQL function whose body is one expression by that expression, so that the call costs nothing. */
import type { Node } from '@pgsql/types';
import type { Routine } from '../../catalog/objects.ts';
import { asView, calledParameters } from '../../catalog/routines.ts';
import { functionByKey } from '../../functions/registry.ts';
import { unlessRefused } from '../../types/errors.ts';
import { memoized } from '../../types/memoized.ts';
import { constant, isNull } from '../build.ts';
import type { Expr } from '../expr.ts';
import { parse } from '../parse.ts';
import { isVolatile, someExpr } from '../traverse.ts';
import { connect } from './build.ts';
import { coerce } from './coerce.ts';
import type { Variables } from './context.ts';
import { sizeOf } from './deferred.ts';
import { bindExpr } from './expression.ts';
import { unwrapAll } from './nodes.ts';
import type { RoutineCall } from './routines.ts';
import { Scope } from './scope.ts';
import { canCoerce } from './type-rules.ts';

/** The parser gives every SELECT the last two of these. */
const PLAIN_SELECT = ['targetList', 'limitOption', 'op'];

const soleExpression = memoized((routine: Routine): Node | null => {
  if (routine.language !== 'sql' || routine.returnsSet || routine.securityDefiner) return null;
  if (Object.keys(routine.settings).length > 0) return null;
  const text = routine.queries?.map(({ sql }) => sql).join(';') ?? routine.source;
  const statements = unlessRefused(() => parse(text)) ?? [];
  if (statements.length !== 1 || !('SelectStmt' in statements[0].node)) return null;
  const select = statements[0].node.SelectStmt;
  const targets = unwrapAll(select.targetList, 'ResTarget');
  return targets.length === 1 && Object.keys(select).every((key) => PLAIN_SELECT.includes(key))
    ? targets[0].val!
    : null;
});

/** Returns the position of the parameter that the first `length` parts of a name stand for in a SQL function. */
export function parameterNamed(
  routine: Routine,
  parts: readonly string[],
): { position: number; length: number } | undefined {
  const parameters = calledParameters(routine);
  const numbered = /^\$(\d+)$/.exec(parts[0]);
  const positionOf = (name: string): number => parameters.findIndex((parameter) => parameter.name === name);
  if (parts.length > 1 && parts[0] === routine.name && positionOf(parts[1]) >= 0)
    return { position: positionOf(parts[1]), length: 2 };
  const position = numbered ? Number(numbered[1]) - 1 : positionOf(parts[0]);
  return position >= 0 && position < parameters.length ? { position, length: 1 } : undefined;
}

/** Tells whether the expression is NULL whenever one of `uses` is. */
function isNullWith(expr: Expr, uses: ReadonlySet<Expr>): boolean {
  if (uses.has(expr)) return true;
  const isStrict =
    expr.kind === 'cast' ||
    expr.kind === 'not' ||
    (expr.kind === 'compare' && !/distinct/i.test(expr.operator)) ||
    (expr.kind === 'call' && functionByKey(expr.fn).strict !== false);
  return isStrict && (expr as Extract<Expr, { args: unknown }>).args.some((arg) => isNullWith(arg, uses));
}

function expand(node: Node, { routine, args, type }: RoutineCall, { binding }: Scope): Expr | undefined {
  const uses = args.map(() => new Set<Expr>());
  const variables: Variables = {
    conflict: 'column',
    find(parts) {
      const found = parameterNamed(routine, parts);
      if (!found) return undefined;
      const expr = { ...args[found.position] };
      binding.grow(sizeOf(expr));
      uses[found.position].add(expr);
      return { expr, length: found.length };
    },
  };
  const scope = new Scope(binding, undefined, routine.queries ? [asView(routine, routine.queries[0])] : [], variables);
  // Like a check, the body may hold no subquery, aggregate, window or set.
  const body = scope.within('check constraints', () => bindExpr(node, scope));
  if (!canCoerce(body.type, type, 'assignment')) return undefined;
  if (args.some((arg, at) => isVolatile(arg) && (uses[at].size !== 1 || routine.strict))) return undefined;
  if (routine.volatility !== 'volatile' && isVolatile(body)) return undefined;
  const result = coerce(body, type, binding, 'explicit');
  const unguarded = routine.strict ? args.filter((_, at) => !isNullWith(result, uses[at])) : [];
  if (unguarded.length === 0) return result;
  return { kind: 'case', type, args: [connect('or', unguarded.map(isNull)), constant(null, type), result] };
}

export function inlineCall(call: RoutineCall, scope: Scope): Expr | undefined {
  const { binding } = scope;
  const { routine, args, type } = call;
  const node = binding.inlines && !binding.inlining.has(routine.oid) && soleExpression(routine);
  if (!node || type.name === 'record' || type.name === 'void') return undefined;
  if (args.some((arg) => someExpr(arg, ({ kind }) => kind === 'subquery'))) return undefined;
  binding.inlining.add(routine.oid);
  try {
    return binding.inStoredText(() => unlessRefused(() => expand(node, call, scope)));
  } finally {
    binding.inlining.delete(routine.oid);
  }
}
