/** Constructors of the expressions and plans that the binder makes most. */
import { recordOf, T, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Column, CompareOperator, Constant, Expr } from '../expr.ts';
import type { Computed, Plan } from '../plan.ts';

export function constant(type: SqlType, value: Value): Constant {
  return { kind: 'constant', type, value };
}

export function not(expr: Expr): Expr {
  return { kind: 'not', type: T.bool, args: [expr] };
}

export function isNull(expr: Expr): Expr {
  return { kind: 'isNull', type: T.bool, args: [expr] };
}

export function compare(operator: CompareOperator, left: Expr, right: Expr): Expr {
  return { kind: 'compare', type: T.bool, operator, args: [left, right] };
}

export function connect(kind: 'and' | 'or', args: readonly Expr[]): Expr {
  if (args.length === 0) return constant(T.bool, kind === 'and');
  return args.length === 1 ? args[0] : { kind, type: T.bool, args };
}

export function rowOf(fields: readonly { readonly name: string; readonly expr: Expr }[]): Expr {
  const type = recordOf(fields.map(({ name, expr }) => ({ name, type: expr.type })));
  return { kind: 'row', type, args: fields.map(({ expr }) => expr) };
}

/** `record` has a known shape. */
export function fieldOf(record: Expr, index: number): Expr {
  if (record.kind === 'row') return record.args[index];
  return { kind: 'field', type: record.type.fields![index].type, index, args: [record] };
}

export function oneRow(): Plan {
  return { kind: 'values', columns: [], rows: [[]] };
}

export function passThrough(columns: readonly Column[]): Computed[] {
  return columns.map((column) => ({ column, expr: columnRef(column) }));
}

export function project(input: Plan, items: readonly Computed[]): Plan {
  return { kind: 'project', input, items };
}

export function extend(input: Plan, item: Computed): Plan {
  return project(input, [...passThrough(outputColumns(input)), item]);
}
