/** The worker tasks that make sorted runs. */
import { defineTask } from '../../runtime/pool.ts';
import { concatVectors } from '../../types/vector-ops.ts';
import { fixedVector, wordsOf, type BytesVector, type FixedVector } from '../../types/vector.ts';
import { compareBytes } from './keys.ts';
import type { IndexEntries } from './memtable.ts';
import { RunBlock, RunWriter, type BuiltRun } from './run-format.ts';
import { sortKeys } from './sort-keys.ts';

/** Takes entries in any order. Of equal keys the last wins; keys flagged as NULL are left out. */
export const buildRun = defineTask('build-run', (parts: readonly IndexEntries[]): BuiltRun => {
  if (parts.length === 0) return new RunWriter(0).finish();
  const keys = concatVectors(parts.map((part) => part.keys)) as BytesVector;
  const rowIds = concatVectors(parts.map((part) => fixedVector(part.rowIds))) as FixedVector<BigInt64Array>;
  const words = wordsOf(rowIds.values);
  const order = sortKeys(keys);
  const writer = new RunWriter(order.length);
  for (let i = 0; i < order.length; i++) {
    const shadowed = i + 1 < order.length && compareBytes(keys, order[i], keys, order[i + 1]) === 0;
    if (!shadowed && !keys.nulls?.[order[i]]) writer.add(keys, words, order[i]);
  }
  return writer.finish();
});

/** The blocks of a run, checked already. Block i ends at `blockEnds[i]`. */
export interface RunContents {
  readonly entries: number;
  readonly data: Uint8Array;
  readonly blockEnds: Float64Array;
}

class Cursor extends RunBlock {
  row = -1;
  private nextBlock = 0;

  constructor(private readonly run: RunContents) {
    super();
  }

  /** Moves to the next entry, and says whether there is one. */
  advance(): boolean {
    if (++this.row < this.keys.length) return true;
    const { data, blockEnds } = this.run;
    if (this.nextBlock === blockEnds.length) return false;
    this.read(data.subarray(blockEnds[this.nextBlock - 1] ?? 0, blockEnds[this.nextBlock++]));
    this.row = 0;
    return true;
  }
}

export interface MergeInput {
  /** Newest first. Each entry looks at every run, so merge a handful at a time. */
  readonly runs: readonly RunContents[];
  /** Rising pairs of a first TSN and the one past the last. If given, entries outside them are dropped first. */
  readonly liveRanges?: BigInt64Array;
}

function inRanges(ranges: BigInt64Array, rowId: bigint): boolean {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ranges[middle] <= rowId) low = middle + 1;
    else high = middle;
  }
  return low % 2 === 1;
}

/** Of equal keys the newest wins. */
export const mergeRuns = defineTask('merge-runs', ({ runs, liveRanges }: MergeInput): BuiltRun => {
  const advance = (cursor: Cursor): boolean => {
    while (cursor.advance()) if (!liveRanges || inRanges(liveRanges, cursor.rowIds[cursor.row])) return true;
    return false;
  };
  const writer = new RunWriter(runs.reduce((sum, run) => sum + run.entries, 0));
  const cursors = runs.map((run) => new Cursor(run)).filter(advance);
  while (cursors.length > 0) {
    let least = 0;
    for (let at = 1; at < cursors.length; at++) {
      const order = compareBytes(cursors[at].keys, cursors[at].row, cursors[least].keys, cursors[least].row);
      if (order < 0) least = at;
      else if (order === 0 && !advance(cursors[at])) cursors.splice(at--, 1);
    }
    writer.add(cursors[least].keys, cursors[least].words, cursors[least].row);
    if (!advance(cursors[least])) cursors.splice(least, 1);
  }
  return writer.finish();
});
