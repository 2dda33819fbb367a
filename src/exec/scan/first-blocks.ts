/** Serves `ScanHints.first`: leaves out the blocks that enough rows of others come before. */
import type { Scan } from '../../planner/plan.ts';
import { comparatorOf } from '../../types/compare.ts';
import type { Value } from '../../types/value.ts';
import type { BlockRead, ScanReads } from './prune.ts';
import { isWhole } from './whole.ts';

/** So many rows are sure to come no later than the value. */
interface Promised {
  readonly value: Value;
  readonly rows: number;
}

export function keepFirstBlocks({ reads, range }: ScanReads, { hints, columns, sources }: Scan): BlockRead[] {
  const { position, count, descending, nullsFirst } = hints!.first!;
  const ascending = comparatorOf(columns[position].type);
  const compare = (a: Value, b: Value): number => (descending ? ascending(b, a) : ascending(a, b));
  const [near, far] = descending ? (['max', 'min'] as const) : (['min', 'max'] as const);
  const synopses = reads.map(({ block }) => block.synopsis(sources[position]));

  const promises = reads.flatMap((read, at): Promised[] => {
    const synopsis = synopses[at];
    if (!synopsis || synopsis.min === null || !isWhole(read, range)) return [];
    return [
      { value: synopsis[near], rows: 1 },
      { value: synopsis[far], rows: read.block.rows - synopsis.nulls - 1 },
    ];
  });
  let promised = 0;
  const cutoff = promises.sort((a, b) => compare(a.value, b.value)).find(({ rows }) => (promised += rows) >= count);

  return reads.filter((_, at) => {
    const synopsis = synopses[at];
    if (!cutoff || !synopsis || (nullsFirst && synopsis.nulls > 0)) return true;
    return synopsis.min !== null && compare(synopsis[near], cutoff.value) <= 0;
  });
}
