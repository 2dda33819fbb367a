/** Changes what a rollup stores. See planner/rollups/definition.ts for why none of this changes an answer. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import { queryOf } from '../../planner/build.ts';
import type { Column } from '../../planner/expr.ts';
import type { Plan, Query, Scan } from '../../planner/plan.ts';
import { rollupOf, TAG_COLUMN, type Rollup } from '../../planner/rollups/definition.ts';
import {
  grouping,
  inStoredTypes,
  isAmong,
  scanned,
  tableColumn,
  TABLE_ROWS,
  tagList,
} from '../../planner/rollups/plans.ts';
import { compare, constant } from '../../planner/rules/build.ts';
import { newColumn, type Ids } from '../../planner/rules/optimization.ts';
import { ROW_ID } from '../../storage/block.ts';
import { segmentTags } from '../../storage/part-tags.ts';
import { T } from '../../types/sql-type.ts';
import { constantVector, valuesOf, vectorOf, type FixedVector } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';

function builtQuery(build: (ids: Ids) => Plan): Query {
  let nextId = 1;
  const root = build({ nextId: () => nextId++ });
  return queryOf(root, nextId);
}

/** Groups those of the table's rows that `rows` picks, and stores the results under the tag. */
export async function storePartials(
  context: StatementContext,
  rollup: Rollup,
  tag: string,
  { filters = [], segments }: Pick<Scan, 'filters' | 'segments'>,
): Promise<void> {
  const { table, keys, partials, stored } = rollup;
  const scan = { table, filters: [...filters, ...rollup.filters], segments };
  const query = builtQuery((ids) =>
    inStoredTypes(scanned(grouping(TABLE_ROWS, keys, partials, ids), scan, ids), partials, ids),
  );
  for await (const { length, columns } of context.run(query))
    await context.statement.insert(stored, { length, columns: [constantVector(tag, T.text, length), ...columns] });
}

async function storedTags(context: StatementContext, { tags: table }: Rollup): Promise<Set<string>> {
  const columnOf = (ids: Ids): Column => newColumn('tag', T.text, ids);
  const tags = new Set<string>();
  for await (const { columns } of context.run(
    builtQuery((ids) => ({ kind: 'scan', table, columns: [columnOf(ids)], sources: [TAG_COLUMN] })),
  ))
    for (const tag of valuesOf(columns[0], T.text)) tags.add(tag as string);
  return tags;
}

/** Deletes the rows with those tags from one of a rollup's own tables: all, or those of the buckets before a time. */
export async function forget(
  context: StatementContext,
  table: Table,
  tags: readonly string[],
  before?: bigint,
): Promise<void> {
  const query = builtQuery((ids) => {
    const columns = [newColumn('row', T.int8, ids), newColumn('tag', T.text, ids)];
    const sources = [ROW_ID, TAG_COLUMN];
    const filters = [isAmong(columns[1], tagList(tags))];
    if (before !== undefined) {
      const { id, name, type } = tableColumn(table, table.layout.timeColumn!);
      columns.push(newColumn(name, type, ids));
      sources.push(id);
      filters.push(compare('<', columns[2], constant(before, type)));
    }
    return { kind: 'scan', table, columns, sources, filters };
  });
  for await (const { columns } of context.run(query))
    await context.statement.delete(table, (columns[0] as FixedVector<BigInt64Array>).values);
}

/**
 * Drops the results of segments that have changed or gone, and stores those of the segments that are `wanted`.
 * Returns the tags of the segments that are still not covered. The transaction is READ COMMITTED, or made the rollup.
 */
export async function refreshRollup(
  context: StatementContext,
  view: RollupView,
  wanted: (tag: string) => boolean = () => true,
): Promise<string[]> {
  await context.lock(`refresh ${view.oid}`, 'exclusive');
  for (const oid of [view.rollup.partials, view.rollup.tags]) await context.lock(oid, 'shared');
  context.refreshStatement();
  const { catalog } = context.transaction;
  if (!catalog.get(view.oid)) return [];
  const rollup = rollupOf(catalog.get(view.oid) as RollupView, catalog);
  const current = new Set(segmentTags(rollup.table, context.statement.read(rollup.table)));
  const covered = await storedTags(context, rollup);
  const stale = [...covered].filter((tag) => !current.has(tag));
  if (stale.length > 0) for (const table of [rollup.stored, rollup.tags]) await forget(context, table, stale);
  const left: string[] = [];
  for (const tag of current) {
    if (covered.has(tag)) continue;
    if (!wanted(tag)) {
      left.push(tag);
      continue;
    }
    await storePartials(context, rollup, tag, { segments: { tags: tagList([tag]), only: true } });
    await context.statement.insert(rollup.tags, { length: 1, columns: [vectorOf([tag], T.text)] });
  }
  return left;
}
