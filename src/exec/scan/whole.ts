import type { TimeRange } from './conditions.ts';
import type { BlockRead } from './prune.ts';

/** Whether the scan yields every row of the block, so that the block's synopsis describes what it yields. */
export function isWhole({ block, hidden, filters, runs, only }: BlockRead, { low, high }: TimeRange): boolean {
  if (hidden || only || filters.length > 0) return false;
  if (!runs) return true;
  // The cache may have let go of them since the scan chose among them.
  if (!block.runs) return false;
  const { starts, times } = block.runs;
  if (runs.length !== starts.length - 1) return false;
  return !times || (times.first.every((time) => time >= low) && times.last.every((time) => time <= high));
}
