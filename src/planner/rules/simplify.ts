/** Rewrites of one node whose arguments are already simple. All of them hold in three-valued logic. */
import type { FunctionContext } from '../../functions/context.ts';
import { functionByKey } from '../../functions/registry.ts';
import { arrayOf, T } from '../../types/sql-type.ts';
import { sqlArray, type Value } from '../../types/value.ts';
import type { Compare, CompareOperator, Expr } from '../expr.ts';
import { commuted } from '../operators.ts';
import { conjunction, conjuncts, isVolatile, sameExpr } from '../traverse.ts';
import { compare, constant, disjunction, FALSE, isNull, not, TRUE, UNKNOWN } from './build.ts';
import { isFixed } from './properties.ts';
import { unwrapComparison, unwrapList } from './unwrap-casts.ts';

const NEGATED: Readonly<Record<CompareOperator, CompareOperator>> = {
  '=': '<>',
  '<>': '=',
  '<': '>=',
  '<=': '>',
  '>': '<=',
  '>=': '<',
  distinct: 'notDistinct',
  notDistinct: 'distinct',
};

export function simplify(expr: Expr, context: FunctionContext): Expr {
  switch (expr.kind) {
    case 'and':
      return simplifyAnd(expr.args);
    case 'or':
      return simplifyOr(expr.args);
    case 'not':
      return negate(expr.args[0]);
    case 'compare':
      return simplifyComparison(expr, context);
    case 'quantified':
      return unwrapList(expr, context);
    case 'case':
      return simplifyCase(expr, expr.args);
    case 'coalesce':
      return simplifyCoalesce(expr, expr.args);
    case 'call':
      return expr.args.some(isNullConstant) && functionByKey(expr.fn).strict !== false
        ? constant(null, expr.type)
        : expr;
    default:
      return expr;
  }
}

function isConstant(expr: Expr, value: Value): boolean {
  return expr.kind === 'constant' && expr.value === value;
}

function isNullConstant(expr: Expr): boolean {
  return isConstant(expr, null);
}

function simplifyAnd(args: readonly Expr[]): Expr {
  const terms = args.flatMap(conjuncts);
  if (terms.some((term) => isConstant(term, false))) return FALSE;
  return terms.length > 0 && terms.every(isNullConstant) ? UNKNOWN : conjunction(terms);
}

function simplifyOr(args: readonly Expr[]): Expr {
  const arms = args.flatMap((arg) => (arg.kind === 'or' ? arg.args : [arg])).filter((arm) => !isConstant(arm, false));
  if (arms.some((arm) => isConstant(arm, true))) return TRUE;
  if (arms.length < 2) return disjunction(arms);
  return arms.every(isNullConstant) ? UNKNOWN : (asList(arms) ?? factor(arms));
}

/** `a = 1 OR a = 2` is `a = ANY ('{1,2}')`. */
function asList(arms: readonly Expr[]): Expr | undefined {
  const column = arms[0].kind === 'compare' ? arms[0].args[0] : undefined;
  if (column?.kind !== 'column' || column.type.element) return undefined;
  const values: Value[] = [];
  for (const arm of arms) {
    if (arm.kind !== 'compare' || arm.operator !== '=') return undefined;
    const [left, right] = arm.args;
    if (right.kind !== 'constant' || !sameExpr(left, column)) return undefined;
    values.push(right.value);
  }
  const list = constant(sqlArray(values), arrayOf({ ...column.type, typmod: -1 }));
  return { kind: 'quantified', type: T.bool, operator: '=', all: false, args: [column, list] };
}

/** `(a AND b) OR (a AND c)` is `a AND (b OR c)`. */
function factor(arms: readonly Expr[]): Expr {
  const terms = arms.map(conjuncts);
  const holds = (list: readonly Expr[], term: Expr): boolean => list.some((other) => sameExpr(other, term));
  const common = terms[0].filter((term) => terms.every((arm) => holds(arm, term)) && !isVolatile(term));
  if (common.length === 0) return disjunction(arms);
  const rest = simplifyOr(terms.map((arm) => conjunction(arm.filter((term) => !holds(common, term)))));
  return simplifyAnd([...common, rest]);
}

function negate(expr: Expr): Expr {
  switch (expr.kind) {
    case 'constant':
      return expr.value === null ? expr : constant(!expr.value, T.bool);
    case 'not':
      return expr.args[0];
    case 'compare':
      return { ...expr, operator: NEGATED[expr.operator] };
    case 'quantified':
      return typeof expr.operator === 'string'
        ? { ...expr, all: !expr.all, operator: NEGATED[expr.operator] }
        : not(expr);
    case 'and':
      return simplifyOr(expr.args.map(negate));
    case 'or':
      return simplifyAnd(expr.args.map(negate));
    default:
      return not(expr);
  }
}

/** Leaves a constant or parameter on the right. */
function simplifyComparison(expr: Compare, context: FunctionContext): Expr {
  const { operator } = expr;
  const [left, right] = expr.args;
  if (isFixed(left) && !isFixed(right)) return simplify(compare(commuted(operator), right, left), context);
  if (right.kind === 'constant' && right.value === null) {
    if (operator === 'notDistinct') return isNull(left);
    return operator === 'distinct' ? not(isNull(left)) : UNKNOWN;
  }
  if (right.kind === 'constant' && right.type.name === 'bool' && (operator === '=' || operator === '<>')) {
    return right.value === (operator === '=') ? left : negate(left);
  }
  return unwrapComparison(expr, context);
}

function simplifyCase(expr: Expr, args: readonly Expr[]): Expr {
  const kept: Expr[] = [];
  let otherwise = args[args.length - 1];
  for (let arm = 0; arm < args.length - 1; arm += 2) {
    if (isConstant(args[arm], true)) {
      otherwise = args[arm + 1];
      break;
    }
    if (args[arm].kind !== 'constant') kept.push(args[arm], args[arm + 1]);
  }
  if (kept.length === 0) return otherwise;
  return kept.length === args.length - 1 ? expr : { kind: 'case', type: expr.type, args: [...kept, otherwise] };
}

function simplifyCoalesce(expr: Expr, args: readonly Expr[]): Expr {
  const candidates = args.filter((arg) => !isNullConstant(arg));
  const last = candidates.findIndex((arg) => arg.kind === 'constant');
  const kept = last < 0 ? candidates : candidates.slice(0, last + 1);
  if (kept.length < 2) return kept[0] ?? constant(null, expr.type);
  return kept.length === args.length ? expr : { kind: 'coalesce', type: expr.type, args: kept };
}
