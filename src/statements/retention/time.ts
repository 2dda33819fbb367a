/** The time by which a table's rows, or a rollup's buckets, are cut into chunks and dropped. */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView, Table, TableColumn } from '../../catalog/objects.ts';
import { retentionColumn } from '../../catalog/retention.ts';
import { timeAxis, type TimeAxis } from '../../catalog/time-axis.ts';
import { rollupOf } from '../../planner/rollups/definition.ts';
import { SqlError } from '../../types/errors.ts';

export interface RelationTime {
  readonly axis: TimeAxis;
  /** The tables that hold the relation's rows. They all have `column`. */
  readonly tables: readonly Table[];
  readonly column: TableColumn;
  /** A rollup shows nothing before this. */
  readonly horizon?: bigint;
}

/** Fails with 42P16 unless the relation's time is known. */
export function timeOf(relation: Table | RollupView, catalog: Catalog): RelationTime {
  if (relation.kind === 'table') {
    const column = retentionColumn(relation);
    return { axis: timeAxis(column.type, relation.options), tables: [relation], column };
  }
  const { table, stored, history, timeKeys, horizon } = rollupOf(relation, catalog);
  if (timeKeys.length === 0)
    throw new SqlError('42P16', `materialized view "${relation.name}" has no time among its keys`);
  const column = history.columns[timeKeys[0]];
  return { axis: timeAxis(column.type, table.options), tables: [stored, history], column, horizon };
}
