import type { Scan } from '../../planner/plan.ts';
import type { Part } from '../../storage/block.ts';
import { isSegment, tagOf } from '../../storage/part-tags.ts';
import type { SqlArray } from '../../types/value.ts';
import type { Execution } from '../execution.ts';
import { evaluateScalar } from '../expr/compile.ts';

/** Those of the table's parts that `Scan.segments` leaves. */
export function chosenParts({ table, segments }: Scan, parts: readonly Part[], { scope }: Execution): readonly Part[] {
  if (!segments) return parts;
  const tags = new Set((evaluateScalar(segments.tags, scope) as SqlArray | null)?.items);
  return parts.filter((part) => (isSegment(part) && tags.has(tagOf(table, part))) === segments.only);
}
