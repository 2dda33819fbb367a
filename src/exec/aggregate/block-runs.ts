/** Gives accumulators the runs of many blocks. Fresh rows lie in many blocks, which each have only a few that are wanted. */
import type { ColumnId } from '../../planner/expr.ts';
import type { Aggregate, Scan } from '../../planner/plan.ts';
import { MOST_JOINED_ROWS } from '../../runtime/run-kernels.ts';
import { memoized } from '../../types/memoized.ts';
import { positionOf } from '../expr/compile.ts';
import { boundedRows } from '../scan/morsel.ts';
import type { Accumulator, BlockRuns } from './accumulator.ts';
import { KERNEL_MIN_ROWS } from './floats.ts';

/** For each call of an aggregate over a scan, the positions of its arguments, which are plain columns. */
export const argumentPositions = memoized(({ aggregates, input }: Aggregate): number[][] =>
  aggregates.map(({ args }) => args.map((arg) => positionOf((arg as { id: ColumnId }).id, (input as Scan).columns))),
);

export function countRuns(blocks: readonly BlockRuns[]): number {
  return blocks.reduce((sum, { bounds }) => sum + bounds.length / 2, 0);
}

function addEach(
  accumulator: Accumulator,
  positions: readonly number[],
  blocks: readonly BlockRuns[],
  groups: Int32Array,
): void {
  let run = 0;
  for (const { batch, bounds } of blocks) {
    const own = blocks.length === 1 ? groups : groups.subarray(run, (run += bounds.length / 2));
    accumulator.add(
      positions.map((position) => batch.columns[position]),
      { groups: own, bounds },
    );
  }
}

/** `positions` has those of each accumulator's arguments, and `groups` the group of each run. */
export function addBlockRuns(
  accumulators: readonly Accumulator[],
  positions: readonly (readonly number[])[],
  blocks: readonly BlockRuns[],
  groups: Int32Array,
): void {
  for (let next = 0, run = 0; next < blocks.length;) {
    const first = next;
    const firstRun = run;
    let rows = 0;
    do {
      rows += boundedRows(blocks[next].bounds);
      run += blocks[next++].bounds.length / 2;
    } while (next < blocks.length && rows + boundedRows(blocks[next].bounds) <= MOST_JOINED_ROWS);
    const some = blocks.slice(first, next);
    const own = groups.subarray(firstRun, run);
    for (let call = 0; call < accumulators.length; call++) {
      if (rows < KERNEL_MIN_ROWS || !accumulators[call].addJoined?.(some, positions[call], own))
        addEach(accumulators[call], positions[call], some, own);
    }
  }
}
