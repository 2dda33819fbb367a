import type { Interrupt } from '../../runtime/interrupt.ts';
import type { Batch, FixedArray, FixedVector, Vector } from '../../types/vector.ts';
import type { Task } from '../task.ts';

/**
 * The rows of a batch, by group. Run i belongs to `groups[i]`, and is rows `[bounds[2i], bounds[2i + 1])`,
 * or without `bounds` just row i.
 */
export interface GroupRuns {
  readonly groups: Int32Array;
  readonly bounds: Int32Array | null;
}

/** Ranges of a block's rows, in each of which no key changes. */
export interface BlockRuns {
  readonly batch: Batch;
  readonly bounds: Int32Array;
}

/** One aggregate's state for every group, indexed by group number. */
export interface Accumulator {
  /** How many vectors its state has. */
  readonly width: number;
  /** An estimate of the memory held. */
  readonly bytes: number;
  /** Called before any group below `groups` is used. */
  reserve(groups: number): void;
  add(args: readonly Vector[], runs: GroupRuns): void;
  /** Like `add` for the runs of several blocks end to end, which have few rows together. False declines them. */
  addJoined?(blocks: readonly BlockRuns[], positions: readonly number[], groups: Int32Array): boolean;
  /** Plain data, with a row for each of the first `groups` groups. */
  state(groups: number): Vector[];
  /** Folds in rows of another accumulator's state, of which row i belongs to `groups[i]` here. */
  merge(state: readonly Vector[], groups: Int32Array): void;
  /** This is called before `finish`, for work that is long or may have to wait. */
  prepare?(groups: number, directArgs: readonly Vector[], interrupt: Interrupt): Task;
  /** The results of the first `groups` groups. `directArgs` has a row for each. */
  finish(groups: number, directArgs: readonly Vector[]): Vector;
}

/** Flags the groups that have seen no value. */
export function emptyGroups(counts: Float64Array, groups: number): Uint8Array | null {
  let nulls: Uint8Array | null = null;
  for (let group = 0; group < groups; group++) if (counts[group] === 0) (nulls ??= new Uint8Array(groups))[group] = 1;
  return nulls;
}

export function arrayIn<Values extends FixedArray = Float64Array>(vector: Vector): Values {
  return (vector as FixedVector<Values>).values;
}

/** Visits the rows that are not NULL. It is for paths on which a call for each row does not matter. */
export function forEachRow(
  { groups, bounds }: GroupRuns,
  nulls: Uint8Array | null,
  visit: (group: number, row: number) => unknown,
): void {
  for (let run = 0; run < groups.length; run++) {
    const end = bounds !== null ? bounds[2 * run + 1] : run + 1;
    for (let row = bounds !== null ? bounds[2 * run] : run; row < end; row++)
      if (nulls === null || !nulls[row]) visit(groups[run], row);
  }
}
