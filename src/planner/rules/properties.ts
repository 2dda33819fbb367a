/** Facts about expressions and plans on which the rules' preconditions rest. Each errs on the safe side. */
import { functionByKey } from '../../functions/registry.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { outputColumns } from '../columns.ts';
import type { Call, ColumnId, Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { someExpr } from '../traverse.ts';

export type ColumnSet = ReadonlySet<ColumnId>;

export function outputIds(plan: Plan): Set<ColumnId> {
  const ids = new Set<ColumnId>();
  for (const { id } of outputColumns(plan)) ids.add(id);
  return ids;
}

export function readsAny(expr: Expr, columns: ColumnSet): boolean {
  return someExpr(expr, (node) => node.kind === 'column' && columns.has(node.id));
}

export function overlaps(a: ColumnSet, b: ColumnSet): boolean {
  for (const id of a) if (b.has(id)) return true;
  return false;
}

export function hasSubquery(expr: Expr): boolean {
  return someExpr(expr, (node) => node.kind === 'subquery');
}

/** The same for every row of the statement. */
export function isFixed(expr: Expr): boolean {
  return expr.kind === 'constant' || expr.kind === 'parameter';
}

const TOTAL_FUNCTIONS = new Set(
  'lower upper length char_length btrim ltrim rtrim starts_with strpos || -> ->> #> #>> ? @> <@ && floor ceil isfinite'.split(
    ' ',
  ),
);

/** Given one argument that varies, these fail for every row or for none. */
const FUNCTIONS_OF_SETTINGS = new Set(
  '~~ !~~ ~~* !~~* ~ !~ ~* !~* time_bucket date_bin date_trunc date_part extract timezone'.split(' '),
);

function isTotalCall({ fn, args }: Call): boolean {
  const { name } = functionByKey(fn);
  if (TOTAL_FUNCTIONS.has(name)) return true;
  if (FUNCTIONS_OF_SETTINGS.has(name)) {
    const subject = name.includes('~') ? 0 : 1;
    return args.every((arg, index) => index === subject || arg.kind === 'constant');
  }
  const divisor = args[1];
  const divides = (name === '/' || name === '%') && divisor.kind === 'constant';
  return divides && typeof divisor.value !== 'object' && Number(divisor.value) >= 1;
}

const WIDER_TYPES: Partial<Record<SqlType['name'], readonly SqlType['name'][]>> = {
  int2: ['int4', 'int8', 'float4', 'float8', 'numeric'],
  int4: ['int8', 'float4', 'float8', 'numeric', 'oid'],
  int8: ['float4', 'float8', 'numeric'],
  float4: ['float8'],
  date: ['timestamp', 'timestamptz'],
  timestamp: ['date', 'time', 'timestamptz'],
  timestamptz: ['date', 'time', 'timestamp'],
};

function isTotalCast(from: SqlType, to: SqlType): boolean {
  return to.typmod === -1 && (to.name === 'text' || (WIDER_TYPES[from.name]?.includes(to.name) ?? false));
}

/** Whether some row might make the expression raise an error. */
export function canFail(expr: Expr): boolean {
  return someExpr(expr, (node) => {
    switch (node.kind) {
      case 'call':
        return !isTotalCall(node);
      case 'cast':
        return !isTotalCast(node.args[0].type, node.type);
      case 'quantified':
        return typeof node.operator !== 'string';
      case 'array':
        return node.args.some((arg) => arg.type.element);
      default:
        return node.kind === 'subquery';
    }
  });
}

function isNullWith(expr: Expr, nulls: ColumnSet): boolean {
  switch (expr.kind) {
    case 'column':
      return nulls.has(expr.id);
    case 'call':
      if (functionByKey(expr.fn).strict === false) return false;
      break;
    case 'compare':
      if (expr.operator === 'distinct' || expr.operator === 'notDistinct') return false;
      break;
    case 'cast':
    case 'not':
      break;
    default:
      return false;
  }
  return expr.args.some((arg) => isNullWith(arg, nulls));
}

/** Whether the predicate cannot be true when all of `nulls` are NULL. */
export function rejectsNulls(predicate: Expr, nulls: ColumnSet): boolean {
  switch (predicate.kind) {
    case 'and':
      return predicate.args.some((arg) => rejectsNulls(arg, nulls));
    case 'or':
      return predicate.args.every((arg) => rejectsNulls(arg, nulls));
    case 'quantified':
      return !predicate.all && typeof predicate.operator === 'string' && isNullWith(predicate.args[0], nulls);
    case 'not': {
      const [operand] = predicate.args;
      return isNullWith(operand.kind === 'isNull' ? operand.args[0] : operand, nulls);
    }
    default:
      return isNullWith(predicate, nulls);
  }
}

/** Whether the rows come in an order that the query asked for. */
export function isOrdered(plan: Plan): boolean {
  switch (plan.kind) {
    case 'sort':
      return true;
    case 'limit':
      return plan.order.length > 0 || isOrdered(plan.input);
    case 'filter':
    case 'project':
    case 'expand':
    case 'apply':
    case 'timeProbe':
    case 'exchange':
    case 'call':
      return isOrdered(plan.input);
    case 'join':
      return isOrdered(plan.left);
    default:
      return false;
  }
}
