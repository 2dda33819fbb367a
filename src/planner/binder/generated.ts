/** Computes a table's generated columns for the rows that a statement writes. */
import type { Table, TableColumn, TriggerEvent } from '../../catalog/objects.ts';
import { constant, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column, Expr } from '../expr.ts';
import type { Computed, Plan } from '../plan.ts';
import { definitionsOf, substitute } from '../rules/build.ts';
import { columnsUsed } from '../traverse.ts';
import { Binding } from './binding.ts';
import { passThrough } from './build.ts';
import { bindGeneration } from './table-expressions.ts';

/** Returns the whole row that `columns` hold, with its generated columns computed from the others. */
export function withGenerated(table: Table, columns: readonly Column[], binding: Binding): Expr[] | undefined {
  if (!table.columns.some(({ generation }) => generation)) return undefined;
  // The keys of an index come last, since they may read a generated column.
  const [declared, keys] = [false, true].map((isKey) =>
    table.columns.flatMap((column, at) =>
      column.generation && !!column.hidden === isKey
        ? { column: columns[at], expr: bindGeneration(table, column, columns, binding) }
        : [],
    ),
  );
  const definitions = definitionsOf({ items: declared });
  const computed = definitionsOf({
    items: [...declared, ...keys.map((key) => ({ ...key, expr: substitute(key.expr, definitions) }))],
  });
  return columns.map((column) => computed.get(column.id) ?? columnRef(column));
}

/** A BEFORE trigger may change a row, so the generated columns of such a table are computed only after it. */
export function hasBeforeRowTrigger({ triggers = [] }: Table, event?: TriggerEvent): boolean {
  return triggers.some(
    ({ timing, forEachRow, events }) => timing === 'before' && forEachRow && (!event || events.includes(event)),
  );
}

/** Returns the value that an update gives a column which its SET does not name. A generated one is NULL until computed. */
export function unassignedValue({ generation, type }: TableColumn, old: () => Expr): Expr {
  return generation ? constant(null, type) : old();
}

/** Returns the ids of the columns that count as updated: those that SET names, and the generated ones that may follow. */
export function updatedColumns(
  table: Table,
  assigned: Iterable<TableColumn>,
  columns: readonly Column[],
  binding: Binding,
): number[] {
  const named = new Set(assigned);
  const follows = (column: TableColumn): boolean => {
    if (!table.triggers || !column.generation) return false;
    if (hasBeforeRowTrigger(table, 'update')) return true;
    const used = columnsUsed(bindGeneration(table, column, columns, binding));
    return table.columns.some((other, at) => named.has(other) && used.has(columns[at].id));
  };
  return table.columns.filter((column) => named.has(column) || follows(column)).map(({ id }) => id);
}

/** Returns a plan that outputs the new row, whose columns it also returns, and then the `kept` columns of `input`. */
export function planNewRow(
  table: Table,
  input: Plan,
  row: readonly Computed[],
  kept: readonly Column[],
  binding: Binding,
): { plan: Plan; columns: Column[] } {
  const given = row.map(({ column }) => column);
  const plan = project(input, [...new Set(row), ...passThrough(kept)]);
  const exprs = !hasBeforeRowTrigger(table) && withGenerated(table, given, binding);
  if (!exprs) return { plan, columns: given };
  const items = exprs.map((expr, at) => ({ column: binding.column(given[at].name, given[at].type), expr }));
  return { plan: project(plan, [...items, ...passThrough(kept)]), columns: items.map(({ column }) => column) };
}
