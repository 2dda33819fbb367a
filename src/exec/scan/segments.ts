import { columnRef } from '../../planner/columns.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { isAmong, tagList } from '../../planner/rollups/plans.ts';
import { not } from '../../planner/rules/build.ts';
import type { Part } from '../../storage/block.ts';
import { isSegment, segmentTags, storedUnder, tagOf } from '../../storage/part-tags.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import type { Execution } from '../execution.ts';
import { evaluateScalar } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';

function tagsIn(list: Expr, scope: Scope): readonly Value[] {
  return (evaluateScalar(list, scope) as SqlArray | null)?.items ?? [];
}

/** Those of the table's parts that `Scan.segments` leaves. */
export function chosenParts({ segments }: Scan, parts: readonly Part[], { scope }: Execution): readonly Part[] {
  if (!segments || parts.length === 0) return parts;
  const tags = new Set(tagsIn(segments.tags, scope));
  if (tags.size === 0) return segments.only ? [] : parts;
  return parts.filter((part) => (isSegment(part) && tags.has(tagOf(part))) === segments.only);
}

/** The conditions that `Scan.rollup` stands for in this statement's snapshot. They name what does not count, which is little. */
export function currentTagFilters({ rollup, columns }: Scan, { environment, scope }: Execution): Expr[] {
  if (!rollup) return [];
  const current = new Set<Value>(segmentTags(environment!.statement.read(rollup.table)));
  const stale = tagsIn(rollup.covered, scope).filter((tag) => !current.has(tag)) as string[];
  return stale.length > 0 ? [not(isAmong(columnRef(columns[0]), tagList(stale.flatMap(storedUnder))))] : [];
}
