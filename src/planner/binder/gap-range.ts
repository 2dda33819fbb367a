/** The buckets that a call of time_bucket_gapfill asks for: by its arguments, or else by the WHERE clause. */
import { SqlError } from '../../types/errors.ts';
import { layoutOf, T } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import type { Call, Expr } from '../expr.ts';
import { MIRRORED } from '../operators.ts';
import { columnsUsed, conjuncts, isVolatile, sameExpr } from '../traverse.ts';
import { coerce } from './coerce.ts';
import { callBuiltIn } from './functions.ts';
import type { Scope } from './scope.ts';

export interface GapRange {
  /** The call of time_bucket that groups alike. */
  readonly bucket: Expr;
  readonly width: Expr;
  readonly zone: Expr;
  readonly start: Expr;
  /** Not included. */
  readonly finish: Expr;
}

const MICROSECOND = constant({ months: 0, days: 0, micros: 1n }, T.interval);

function isSteady(expr: Expr, scope: Scope): boolean {
  return !isVolatile(expr) && [...columnsUsed(expr)].every((id) => scope.binding.slots.get(id)?.scope !== scope);
}

/** Each `time operator bound` that WHERE requires, with the bound in the time's type. */
function limitsOf(time: Expr, where: Expr | undefined, scope: Scope): { operator: string; bound: Expr }[] {
  const isTime = (expr: Expr): boolean =>
    sameExpr(expr, time) || (expr.kind === 'cast' && sameExpr(expr.args[0], time));
  return conjuncts(where).flatMap((term) => {
    if (term.kind !== 'compare' || !MIRRORED[term.operator]) return [];
    const side = term.args.findIndex(isTime);
    const bound = term.args[1 - side] as Expr | undefined;
    if (!bound || !isSteady(bound, scope)) return [];
    const operator = side === 0 ? term.operator : MIRRORED[term.operator]!;
    return [{ operator, bound: coerce(bound, time.type, scope.binding, 'explicit') }];
  });
}

function successor(expr: Expr, scope: Scope): Expr {
  const isTimestamp = layoutOf(expr.type) === 'i64' && expr.type.name !== 'int8';
  const sum = callBuiltIn('+', [expr, isTimestamp ? MICROSECOND : constant(1, T.int4)], scope);
  return coerce(sum, expr.type, scope.binding, 'explicit');
}

function inferred(name: 'start' | 'finish', time: Expr, where: Expr | undefined, scope: Scope): Expr {
  const [asItIs, oneLater] = name === 'start' ? ['>=', '>'] : ['<', '<='];
  const args = limitsOf(time, where, scope).flatMap(({ operator, bound }) =>
    operator === asItIs ? [bound] : operator === oneLater ? [successor(bound, scope)] : [],
  );
  if (args.length > 0) return { kind: name === 'start' ? 'greatest' : 'least', type: time.type, args };
  throw new SqlError('22023', `missing time_bucket_gapfill argument: could not infer ${name} from WHERE clause`, {
    hint: 'Specify start and finish as arguments or in the WHERE clause.',
  });
}

export function rangeOfGaps({ args }: Call, where: Expr | undefined, scope: Scope): GapRange {
  const [width, time, zone = constant(null, T.text)] = args.slice(0, -2);
  const [start, finish] = (['start', 'finish'] as const).map((name, at) => {
    const given = args[args.length - 2 + at];
    return given.kind === 'constant' && given.value === null
      ? inferred(name, time, where, scope)
      : coerce(given, time.type, scope.binding, 'explicit');
  });
  const unsteady = [width, zone, start, finish].find((expr) => !isSteady(expr, scope));
  if (unsteady) {
    const message = 'invalid time_bucket_gapfill argument: only ts may differ from row to row';
    throw scope.binding.error('0A000', message, unsteady);
  }
  return { bucket: callBuiltIn('time_bucket', args.slice(0, -2), scope), width, zone, start, finish };
}
