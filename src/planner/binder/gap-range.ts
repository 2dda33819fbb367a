/** The buckets that a call of time_bucket_gapfill asks for: by its arguments, or else by the query's conditions. */
import { SqlError } from '../../types/errors.ts';
import { layoutOf, T } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import type { Call, Expr } from '../expr.ts';
import { MIRRORED } from '../operators.ts';
import type { Plan } from '../plan.ts';
import { columnsUsed, conjuncts, isVolatile, sameExpr } from '../traverse.ts';
import { coerce } from './coerce.ts';
import { callBuiltIn } from './functions.ts';
import type { Scope } from './scope.ts';

export interface GapRange {
  /** The call of time_bucket that groups alike. */
  readonly bucket: Expr;
  /** The bucket that holds `start`. */
  readonly firstBucket: Expr;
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

/** Each `time operator bound` that the conditions require, with the bound in the time's type. */
function limitsOf(time: Expr, conditions: readonly Expr[], scope: Scope): { operator: string; bound: Expr }[] {
  const isTime = (expr: Expr): boolean =>
    sameExpr(expr, time) || (expr.kind === 'cast' && sameExpr(expr.args[0], time));
  return conditions.flatMap((term) => {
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

function inferred(name: 'start' | 'finish', time: Expr, conditions: readonly Expr[], scope: Scope): Expr {
  const [asItIs, oneLater] = name === 'start' ? ['>=', '>'] : ['<', '<='];
  const args = limitsOf(time, conditions, scope).flatMap(({ operator, bound }) =>
    operator === asItIs ? [bound] : operator === oneLater ? [successor(bound, scope)] : [],
  );
  if (args.length > 0) return { kind: name === 'start' ? 'greatest' : 'least', type: time.type, args };
  throw new SqlError('22023', `missing time_bucket_gapfill argument: could not infer ${name} from WHERE clause`, {
    hint: 'Specify start and finish as arguments or in the WHERE clause.',
  });
}

/** The conditions that all the rows pass: those of WHERE, and of the inner joins that no outer join pads. */
function conditionsOf(rows: Plan): Expr[] {
  if (rows.kind === 'filter') return [...conjuncts(rows.predicate), ...conditionsOf(rows.input)];
  if (rows.kind !== 'join' || rows.type === 'full') return [];
  const inner = rows.type === 'inner' ? [...conjuncts(rows.condition), ...conditionsOf(rows.right)] : [];
  return [...inner, ...conditionsOf(rows.left)];
}

/** `rows` is the input of the aggregate that groups by the call. */
export function rangeOfGaps({ args }: Call, rows: Plan, where: Expr | undefined, scope: Scope): GapRange {
  const conditions = [...new Set([...conjuncts(where), ...conditionsOf(rows)])];
  if (args.length === 5 && args[2].kind === 'constant' && args[2].value === null)
    throw new SqlError('22023', 'invalid time_bucket_gapfill argument: timezone cannot be NULL');
  const [width, time, zone = constant(null, T.text)] = args.slice(0, -2);
  const [start, finish] = (['start', 'finish'] as const).map((name, at) => {
    const given = args[args.length - 2 + at];
    return given.kind === 'constant' && given.value === null
      ? inferred(name, time, conditions, scope)
      : coerce(given, time.type, scope.binding, 'explicit');
  });
  const unsteady = [width, zone, start, finish].find((expr) => !isSteady(expr, scope));
  if (unsteady) {
    const message = 'invalid time_bucket_gapfill argument: only ts may differ from row to row';
    throw scope.binding.error('0A000', message, unsteady);
  }
  const [bucket, firstBucket] = [time, start].map((at) =>
    callBuiltIn('time_bucket', args.slice(0, -2).with(1, at), scope),
  );
  return { bucket, firstBucket, width, zone, start, finish };
}
