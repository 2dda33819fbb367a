/** DELETE on a rollup removes groups from its history. Its other rows follow the table, and go when the table's do. */
import type { RangeVar } from '@pgsql/types';
import type { RollupView, Table } from '../../catalog/objects.ts';
import { ROW_ID } from '../../storage/block.ts';
import { SqlError } from '../../types/errors.ts';
import { constant, project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { rollupOf } from '../rollups/definition.ts';
import { substitute } from '../rules/build.ts';
import { passThrough } from './build.ts';
import { sourceOf } from './ranges.ts';
import type { Scope, Source } from './scope.ts';

/** Shows the history's rows under the view's column names. Only the columns that follow from the keys may be read. */
export function historyTarget(
  view: RollupView,
  node: RangeVar,
  scope: Scope,
  rowId: Column,
): { table: Table; source: Source } {
  const { binding } = scope;
  binding.require(view.oid, 'DELETE', scope.role);
  binding.writes = true;
  const { history: table, keys, shown, hidesGroups } = rollupOf(view, binding.context.catalog);
  // The statement reaches the groups that the view hides, since those must be erasable too.
  if (hidesGroups) binding.require(table.oid, 'SELECT', scope.role);
  const stored = table.columns.slice(0, keys.length);
  const read = stored.map(({ name, type }) => binding.column(name, type));
  const scan: Plan = {
    kind: 'scan',
    table,
    columns: [...read, rowId],
    sources: [...stored.map(({ id }) => id), ROW_ID],
  };
  const overScan = new Map(stored.map(({ id }, at) => [id, columnRef(read[at])]));
  const columns = view.columns.map(({ name, type }) => binding.column(name, type));
  const build = (): Plan => {
    const items = columns.map((column, at) => {
      const expr = shown[at];
      if (expr) return { column, expr: substitute(expr, overScan) };
      if (!binding.slots.get(column.id)!.used) return { column, expr: constant(null, column.type) };
      throw new SqlError('0A000', `DELETE on a continuous aggregate cannot read "${column.name}"`, {
        hint: 'Choose the groups by the columns of its GROUP BY.',
      });
    });
    return project(scan, [...items, ...passThrough([rowId])]);
  };
  const name = node.alias?.aliasname ?? node.relname;
  const range = {
    name,
    relation: view,
    columns: columns.map((column) => ({ name: column.name, expr: columnRef(column) })),
  };
  return { table, source: sourceOf(range, scope, build) };
}
