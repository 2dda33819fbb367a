/** The time by which a table's rows, or a rollup's buckets, are cut into chunks and dropped. */
import type { Catalog } from '../../catalog/catalog.ts';
import type { RollupView, Table, TableColumn } from '../../catalog/objects.ts';
import { retentionColumn } from '../../catalog/retention.ts';
import { isIntegerType, placeOf, timeAxis, type TimeAxis } from '../../catalog/time-axis.ts';
import { rollupOf } from '../../planner/rollups/definition.ts';
import { currentTime } from '../../runtime/clock.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import { SqlError } from '../../types/errors.ts';
import { parseIdent, quoteIdent } from '../../types/identifiers.ts';
import { readerOf } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { runSql } from '../nested.ts';

/** Other tables' retentions wait while a user's function tells the time. */
const CLOCK_TIMEOUT_MS = 10_000;

export interface RelationTime {
  readonly axis: TimeAxis;
  /** The table whose options say what the time means. */
  readonly source: Table;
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
    return { axis: timeAxis(column.type, relation.options), source: relation, tables: [relation], column };
  }
  const { table, stored, history, timeKeys, horizon } = rollupOf(relation, catalog);
  if (timeKeys.length === 0)
    throw new SqlError('42P16', `materialized view "${relation.name}" has no time among its keys`);
  const column = history.columns[timeKeys[0]];
  return { axis: timeAxis(column.type, table.options), source: table, tables: [stored, history], column, horizon };
}

/** Gives the present place on the axis. A user's function runs as the table's owner, in a transaction of its own. */
export async function presentOf(context: StatementContext, { axis, source }: RelationTime): Promise<bigint> {
  if (axis.clock === undefined) return placeOf(axis, currentTime());
  const name = parseIdent(axis.clock).map(quoteIdent).join('.');
  const login = { role: source.owner, database: context.transaction.catalog.get(source.parent)!.parent };
  const interrupt = new Interrupt();
  const timer = setTimeout(() => interrupt.raise(new SqlError('22023', `${name}() took too long`)), CLOCK_TIMEOUT_MS);
  const asking = context.background.transact({ interrupt, lockTimeout: 0, login }, async (own) => {
    const { columns, rows } = await runSql(`SELECT ${name}()`, own);
    const { type } = columns![0];
    const value = isIntegerType(type) && rows[0]?.length === 1 ? readerOf(rows[0].columns[0], type)(0) : null;
    if (value === null) throw new SqlError('22023', `${name}() must return one integer`);
    return BigInt(value as number | bigint);
  });
  return context.interrupt.race(asking.finally(() => clearTimeout(timer)));
}
