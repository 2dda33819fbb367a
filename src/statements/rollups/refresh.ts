/** Changes what a rollup stores. See planner/rollups/definition.ts for why none of this changes an answer. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import type { Expr } from '../../planner/expr.ts';
import { rollupOf, TAG_COLUMN, type Rollup } from '../../planner/rollups/definition.ts';
import { isAmong, rowIdOf, tableColumn, tagList } from '../../planner/rollups/plans.ts';
import { storedKey } from '../../planner/rollups/read.ts';
import { segmentOf, segmentTags, storedUnder } from '../../storage/part-tags.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textFormatter } from '../../types/forms.ts';
import { T } from '../../types/sql-type.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import { constantVector, valuesOf, vectorOf, type Batch } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { deleteWhere, partialsOf, select } from './queries.ts';

/** Gives each row of keys, followed by their count, a text that tells it from the others. */
function groupNames({ keys }: Rollup, batch: Batch): string[] {
  const types = [...keys.map(({ type }) => type), T.float8];
  const texts = types.map((type, at) => {
    const print = textFormatter(type, DEFAULT_FORMAT);
    return valuesOf(batch.columns[at], type).map((value) => (value === null ? null : print(value)));
  });
  return Array.from({ length: batch.length }, (_, row) => JSON.stringify(texts.map((column) => column[row])));
}

/** The ids of the rows that are stored for the segment, by the names of their groups. */
async function storedGroups(context: StatementContext, rollup: Rollup, segment: string): Promise<Map<string, bigint>> {
  const { stored, keys } = rollup;
  const values = Array.from({ length: keys.length + 1 }, (_, at) => storedKey(rollup, at));
  const groups = new Map<string, bigint>();
  for await (const batch of select(context, stored, [...values, rowIdOf()], [hasTag(stored, [segment])])) {
    const ids = valuesOf(batch.columns.at(-1)!, T.int8) as bigint[];
    groupNames(rollup, batch).forEach((name, row) => groups.set(name, ids[row]));
  }
  return groups;
}

/**
 * Stores the segment's groups. A segment only ever loses rows, so of one that was stored before, a group that still has
 * its count is unchanged and is not written again. The count is the first partial result.
 */
async function storeSegment(context: StatementContext, rollup: Rollup, tag: string, wasStored: boolean): Promise<void> {
  const { statement } = context;
  const segment = segmentOf(tag);
  const unmatched = wasStored ? await storedGroups(context, rollup, segment) : undefined;
  for await (const batch of partialsOf(context, rollup, { segments: { tags: tagList([tag]), only: true } })) {
    const changed = unmatched && groupNames(rollup, batch).flatMap((name, row) => (unmatched.delete(name) ? [] : row));
    const { length, columns } = changed ? takeBatch(batch, Int32Array.from(changed)) : batch;
    await statement.insert(rollup.stored, { length, columns: [constantVector(segment, T.text, length), ...columns] });
  }
  if (unmatched?.size) await statement.delete(rollup.stored, BigInt64Array.from(unmatched.values()));
  await statement.insert(rollup.tags, { length: 1, columns: [vectorOf([tag], T.text)] });
}

function hasTag(table: Table, tags: readonly string[]): Expr {
  return isAmong(tableColumn(table, TAG_COLUMN), tagList(tags));
}

async function storedTags(context: StatementContext, { tags: table }: Rollup): Promise<Set<string>> {
  const tags = new Set<string>();
  for await (const { columns } of select(context, table, [tableColumn(table, TAG_COLUMN)]))
    for (const tag of valuesOf(columns[0], T.text)) tags.add(tag as string);
  return tags;
}

/**
 * Drops the results of segments that have gone, and stores those of the new and changed segments that are `wanted`.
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
  const current = new Set(segmentTags(context.statement.read(rollup.table)));
  const covered = await storedTags(context, rollup);
  const stale = new Map([...covered].filter((tag) => !current.has(tag)).map((tag) => [segmentOf(tag), tag]));
  const [left, replaced]: string[][] = [[], []];
  for (const tag of current) {
    const former = stale.get(segmentOf(tag));
    stale.delete(segmentOf(tag));
    if (covered.has(tag)) continue;
    if (wanted(tag)) {
      await storeSegment(context, rollup, tag, former !== undefined);
      if (former !== undefined) replaced.push(former);
    } else {
      left.push(tag);
    }
  }
  const gone = [...stale.values()];
  if (gone.length + replaced.length > 0) {
    await deleteWhere(context, rollup.tags, [hasTag(rollup.tags, [...gone, ...replaced])]);
    await deleteWhere(context, rollup.stored, [hasTag(rollup.stored, [...gone.flatMap(storedUnder), ...replaced])]);
  }
  return left;
}
