import { columnRef } from '../../planner/columns.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { RETIRED } from '../../planner/rollups/definition.ts';
import { isAmong, tagList } from '../../planner/rollups/plans.ts';
import type { Part } from '../../storage/block.ts';
import { isSegment, segmentTags, tagOf } from '../../storage/part-tags.ts';
import type { SqlArray } from '../../types/value.ts';
import type { Execution } from '../execution.ts';
import { evaluateScalar } from '../expr/compile.ts';

/** Those of the table's parts that `Scan.segments` leaves. */
export function chosenParts({ table, segments }: Scan, parts: readonly Part[], { scope }: Execution): readonly Part[] {
  if (!segments) return parts;
  const tags = new Set((evaluateScalar(segments.tags, scope) as SqlArray | null)?.items);
  return parts.filter((part) => (isSegment(part) && tags.has(tagOf(table, part))) === segments.only);
}

/** The condition that `Scan.rollup` stands for in this statement's snapshot. */
export function currentTagFilters({ rollup, columns }: Scan, { environment }: Execution): Expr[] {
  if (!rollup) return [];
  const tags = segmentTags(rollup.table, environment!.statement.read(rollup.table));
  return [isAmong(columnRef(columns[0]), tagList(rollup.withRetired ? [...tags, RETIRED] : tags))];
}
