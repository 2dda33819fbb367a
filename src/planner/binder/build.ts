/** Constructors of the expressions and plans that only the binder makes. */
import { recordOf, T } from '../../types/sql-type.ts';
import { constant, project } from '../build.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Column, Expr } from '../expr.ts';
import type { Computed, Plan } from '../plan.ts';

export function connect(kind: 'and' | 'or', args: readonly Expr[]): Expr {
  if (args.length === 0) return constant(kind === 'and', T.bool);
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

export function extend(input: Plan, item: Computed): Plan {
  return project(input, [...passThrough(outputColumns(input)), item]);
}
