/**
 * Chooses runs of one index to merge. Runs are classed by size, each class `fanIn` times the one before, and those of
 * a class merge once `fanIn` of them overlap at some key. So the runs that a key falls in, and the times that an entry
 * is rewritten, are both logarithmic in the table's size.
 */
import { chainsOf } from './level.ts';
import type { SortedRun } from './sorted-run.ts';

/** Runs of up to so many rows are all in one class. */
const SMALL_ROWS = 4096;
const MAX_SOURCES = 64;

/** `liveRows` counts the rows of a run's tablets that are still in the table. */
export function chooseMerge(
  runs: readonly SortedRun[],
  liveRows: (run: SortedRun) => number,
  fanIn: number,
): SortedRun[] | undefined {
  const classes: (SortedRun[] | undefined)[] = [];
  for (const run of runs)
    (classes[Math.floor(Math.log2(Math.max(liveRows(run) / SMALL_ROWS, 1)) / Math.log2(fanIn))] ??= []).push(run);
  for (const peers of classes) {
    const chains = chainsOf(peers ?? []);
    if (chains.length < fanIn) continue;
    const [{ first: deepest }] = chains.at(-1)!;
    const holders = peers!.filter(
      ({ first, last }) => Buffer.compare(first, deepest) <= 0 && Buffer.compare(last, deepest) >= 0,
    );
    return holders.slice(0, MAX_SOURCES);
  }
  const stale = runs.find((run) => 2 * liveRows(run) <= run.rows);
  return stale && [stale];
}
