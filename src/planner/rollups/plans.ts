/** The plans that yield keys and partial results: from a table's rows, from a rollup's stored ones, or merged. */
import { columnById } from '../../catalog/columns.ts';
import type { Table } from '../../catalog/objects.ts';
import { isIntegerType } from '../../catalog/time-axis.ts';
import { functionByKey } from '../../functions/registry.ts';
import { ROW_ID } from '../../storage/block.ts';
import { arrayOf, T } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Column, ColumnId, ColumnRef, CompareOperator, Expr } from '../expr.ts';
import type { Aggregate, Computed, Plan, Scan } from '../plan.ts';
import { castTo, compare, constant, passThrough, project, substitute } from '../rules/build.ts';
import { newColumn, type Ids } from '../rules/optimization.ts';
import { columnsUsed, exprsOf, mapExprs } from '../traverse.ts';
import { TAG_COLUMN } from './definition.ts';
import { samePartial, type PartialResult } from './partials.ts';

export function named(expr: Expr, ids: Ids): Computed {
  const name = expr.kind === 'column' ? expr.name : expr.kind === 'call' ? functionByKey(expr.fn).name : 'key';
  return { column: newColumn(name, expr.type, ids), expr };
}

export function tagList(tags: readonly string[]): Expr {
  return constant(sqlArray(tags), arrayOf(T.text));
}

export function isAmong(tag: Expr, tags: Expr): Expr {
  return { kind: 'quantified', type: T.bool, operator: '=', all: false, args: [tag, tags] };
}

/** A table's column under its id in the table. */
export function tableColumn(table: Table, id: number): ColumnRef {
  return columnRef(columnById(table.columns, id));
}

const MAX_DAYS = 2 ** 31 - 1;

/** Compares a time of any type with a place on its axis, which may lie beyond what the type can hold. */
export function compareTime(operator: CompareOperator, time: Expr, place: bigint): Expr {
  if (time.type.name === 'date')
    return compare(operator, time, constant(Math.max(-MAX_DAYS - 1, Math.min(MAX_DAYS, Number(place))), T.date));
  const wide = isIntegerType(time.type) ? castTo(time, T.int8) : time;
  return compare(operator, wide, constant(place, wide.type));
}

/** A row's id, among a table's columns under their ids in the table. */
export function rowIdOf(): ColumnRef {
  return columnRef({ id: ROW_ID, name: 'row', type: T.int8 });
}

/** What `scanned` puts a scan under. */
export const TABLE_ROWS: Plan = { kind: 'values', columns: [], rows: [] };

/** Puts a scan under a node whose expressions, like `scan.filters`, read columns by their ids in the table. */
export function scanned(node: Plan, scan: Pick<Scan, 'table' | 'filters' | 'segments' | 'rollup'>, ids: Ids): Plan {
  const read = new Set<ColumnId>(scan.rollup ? [TAG_COLUMN] : []);
  for (const expr of [...exprsOf(node), ...(scan.filters ?? [])]) columnsUsed(expr, read);
  const stored = [...scan.table.columns, rowIdOf()].filter(({ id }) => read.has(id));
  const columns = new Map(stored.map(({ id, name, type }) => [id, newColumn(name, type, ids)]));
  const rename = (expr: Expr): Expr => substitute(expr, columns);
  const filters = scan.filters?.map(rename);
  const input: Scan = { ...scan, kind: 'scan', columns: [...columns.values()], sources: [...columns.keys()], filters };
  return { ...mapExprs(node, rename), input } as Plan;
}

/** Groups rows into keys and partial results. */
export function grouping(input: Plan, keys: readonly Expr[], partials: readonly PartialResult[], ids: Ids): Aggregate {
  const aggregates = partials.map(({ fn, args, filter, type }) => ({
    column: newColumn(functionByKey(fn).name, type, ids),
    fn,
    args,
    filter,
  }));
  return { kind: 'aggregate', input, keys: keys.map((key) => named(key, ids)), aggregates };
}

/** Merges partial results, whose values are `values`. */
export function merging(
  input: Plan,
  keys: readonly Computed[],
  partials: readonly PartialResult[],
  values: readonly Expr[],
  ids: Ids,
): Aggregate {
  const aggregates = partials.map(({ merge: { fn, type }, beside = [] }, at) => ({
    column: newColumn(functionByKey(fn).name, type, ids),
    fn,
    args: [values[at], ...beside.map((other) => values[positionOfPartial(other, partials)])],
  }));
  return { kind: 'aggregate', input, keys, aggregates };
}

export function positionOfPartial(partial: PartialResult, partials: readonly PartialResult[]): number {
  return partials.findIndex((other) => samePartial(other, partial));
}

/** Gives the partial results, which are the plan's last columns, the types in which they are stored. */
export function inStoredTypes(plan: Plan, partials: readonly PartialResult[], ids: Ids): Plan {
  const columns = outputColumns(plan);
  const first = columns.length - partials.length;
  const item = (column: Column, at: number): Computed =>
    at < first ? passThrough(column) : named(castTo(columnRef(column), partials[at - first].stored), ids);
  return project(plan, columns.map(item));
}

/** Gives the partial results, which are the plan's last columns, the form in which the history keeps them. */
export function retired(plan: Plan, partials: readonly PartialResult[], ids: Ids): Plan {
  const columns = outputColumns(plan);
  const item = (column: Column, at: number): Computed => {
    const retire = partials[at - (columns.length - partials.length)]?.retire;
    return retire ? named(retire(columnRef(column)), ids) : passThrough(column);
  };
  return project(plan, columns.map(item));
}
