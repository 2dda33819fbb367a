/** Changes what a rollup stores. See planner/rollups/definition.ts for why none of this changes an answer. */
import type { RollupView } from '../../catalog/objects.ts';
import { rollupOf, TAG_COLUMN, type Rollup } from '../../planner/rollups/definition.ts';
import { isAmong, tableColumn, tagList } from '../../planner/rollups/plans.ts';
import { segmentTags } from '../../storage/part-tags.ts';
import { T } from '../../types/sql-type.ts';
import { constantVector, valuesOf, vectorOf } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { deleteWhere, partialsOf, select } from './queries.ts';

async function storeSegment(context: StatementContext, rollup: Rollup, tag: string): Promise<void> {
  const segments = { tags: tagList([tag]), only: true };
  for await (const { length, columns } of partialsOf(context, rollup, { segments }))
    await context.statement.insert(rollup.stored, {
      length,
      columns: [constantVector(tag, T.text, length), ...columns],
    });
  await context.statement.insert(rollup.tags, { length: 1, columns: [vectorOf([tag], T.text)] });
}

async function storedTags(context: StatementContext, { tags: table }: Rollup): Promise<Set<string>> {
  const tags = new Set<string>();
  for await (const { columns } of select(context, table, [tableColumn(table, TAG_COLUMN)]))
    for (const tag of valuesOf(columns[0], T.text)) tags.add(tag as string);
  return tags;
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
  if (rollup.shape === 'derived') return [];
  const current = new Set(segmentTags(rollup.table, context.statement.read(rollup.table)));
  const covered = await storedTags(context, rollup);
  const stale = [...covered].filter((tag) => !current.has(tag));
  for (const table of stale.length > 0 ? [rollup.stored, rollup.tags] : [])
    await deleteWhere(context, table, [isAmong(tableColumn(table, TAG_COLUMN), tagList(stale))]);
  const left: string[] = [];
  for (const tag of current) {
    if (covered.has(tag)) continue;
    if (wanted(tag)) await storeSegment(context, rollup, tag);
    else left.push(tag);
  }
  return left;
}
