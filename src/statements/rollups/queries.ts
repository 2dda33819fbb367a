/** The queries that keep a rollup's tables up. Their expressions read a table's columns under their ids in the table. */
import type { Table } from '../../catalog/objects.ts';
import type { TimeSpan } from '../../catalog/time-axis.ts';
import type { Batches } from '../../exec/context.ts';
import { queryOf } from '../../planner/build.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Plan, Scan } from '../../planner/plan.ts';
import type { Rollup } from '../../planner/rollups/definition.ts';
import { grouping, inStoredTypes, named, retired, rowIdOf, scanned, TABLE_ROWS } from '../../planner/rollups/plans.ts';
import { project } from '../../planner/rules/build.ts';
import { newColumn, type Ids } from '../../planner/rules/optimization.ts';
import { rowsOf, type FixedVector } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';

function run(context: StatementContext, build: (ids: Ids) => Plan): Batches {
  let nextId = 1;
  const root = build({ nextId: () => nextId++ });
  return context.run(queryOf(root, nextId));
}

export function select(
  context: StatementContext,
  table: Table,
  values: readonly Expr[],
  filters: readonly Expr[] = [],
): Batches {
  return run(context, (ids) => {
    const items = values.map((value) => named(value, ids));
    return scanned(project(TABLE_ROWS, items), { table, filters }, ids);
  });
}

export async function deleteWhere(context: StatementContext, table: Table, filters: readonly Expr[]): Promise<void> {
  for await (const { columns } of select(context, table, [rowIdOf()], filters))
    await context.statement.delete(table, (columns[0] as FixedVector<BigInt64Array>).values);
}

/** Groups those of the table's rows that `rows` picks into the rollup's keys and partial results. */
export function partialsOf(
  context: StatementContext,
  rollup: Rollup,
  { filters = [], segments }: Pick<Scan, 'filters' | 'segments'>,
  forHistory = false,
): Batches {
  const { table, keys, partials } = rollup;
  const scan = { table, filters: [...filters, ...rollup.filters], segments };
  return run(context, (ids) => {
    const plan = inStoredTypes(scanned(grouping(TABLE_ROWS, keys, partials, ids), scan, ids), partials, ids);
    return forHistory ? retired(plan, partials, ids) : plan;
  });
}

/** The first and the last time of the rows that pass the filters. Undefined if there is none. */
export async function extentOf(
  context: StatementContext,
  table: Table,
  time: Expr,
  filters: readonly Expr[] = [],
): Promise<TimeSpan | undefined> {
  const batches = run(context, (ids) => {
    const aggregates = ['min', 'max'].map((name) => ({
      column: newColumn(name, time.type, ids),
      fn: `${name}(${time.type.name})`,
      args: [time],
    }));
    return scanned({ kind: 'aggregate', input: TABLE_ROWS, keys: [], aggregates }, { table, filters }, ids);
  });
  let extent: TimeSpan | undefined;
  for await (const batch of batches) {
    const [[low, high]] = rowsOf(batch, [time.type, time.type]) as (bigint | number | null)[][];
    if (low !== null) extent = { low: BigInt(low), high: BigInt(high!) };
  }
  return extent;
}
