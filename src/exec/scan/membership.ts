/** Reads a condition as the values that it allows one stored column to have. */
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { wideningOf } from '../expr/cast.ts';
import { constantOf, positionOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { asConstantComparison } from '../expr/predicate.ts';

/** A column, bare or widened, and how a value that it is compared with becomes one of its own type. */
interface Operand {
  readonly source: number;
  readonly type: SqlType;
  /** Undefined when the column's type has no such value. */
  readonly narrow: (value: Value) => Value | undefined;
}

function unchanged(value: Value): Value {
  return value;
}

function asInteger(value: Value): Value | undefined {
  return (Number(value) | 0) === Number(value) ? Number(value) : undefined;
}

export function operandOf(expr: Expr, scan: Scan): Operand | undefined {
  const column = expr.kind === 'cast' && wideningOf(expr.args[0].type, expr.type) ? expr.args[0] : expr;
  if (column.kind !== 'column') return undefined;
  const [source, { type }] = [scan.sources[positionOf(column.id, scan.columns)], column];
  if (column === expr || expr.type.name === 'text' || expr.type.name === 'varchar' || type.name === 'float4')
    return { source, type, narrow: unchanged };
  return expr.type.name === 'float8' ? undefined : { source, type, narrow: asInteger };
}

export interface Members {
  readonly source: number;
  /** The values have the column's own type, and none is NULL. */
  readonly values: readonly Value[];
}

/** Reads `x = a`, `x = ANY (list)` and an OR of those on one column. */
export function membership(expr: Expr, scan: Scan, scope: Scope): Members | undefined {
  if (expr.kind === 'or') {
    const arms = expr.args.map((arg) => membership(arg, scan, scope));
    if (!arms.every((arm) => arm && arm.source === arms[0]?.source)) return undefined;
    return { source: arms[0]!.source, values: arms.flatMap((arm) => arm!.values) };
  }
  const comparison = asConstantComparison(expr, scope);
  const list = expr.kind === 'quantified' && expr.operator === '=' && !expr.all && constantOf(expr.args[1], scope);
  const operand = list
    ? operandOf(expr.args[0], scan)
    : comparison?.operator === '=' && operandOf(comparison.operand, scan);
  if (!operand) return undefined;
  const given = list ? ((list.value as SqlArray | null)?.items ?? []) : [comparison!.value];
  const values: Value[] = [];
  for (const value of given) {
    const own = value === null ? undefined : operand.narrow(value);
    if (own !== undefined) values.push(own);
  }
  return { source: operand.source, values };
}
