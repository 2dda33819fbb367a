/**
 * The merge behind an as-of join. The outer rows are held in order of key and time, and the inner rows stream past
 * in any order. Each inner row is offered to the first outer row that it could match, which keeps the best offer;
 * an outer row that got none shares the match of the one before it.
 *
 * Inner rows in time order, as segments hold them, move a cursor forward. Others are placed by binary search.
 */
import { grown } from '../hash/grow.ts';

/** The low and high words of 64-bit integers that rise towards the outer row, whichever way the join looks. */
export type Times = Int32Array;

/** Has the sign of the difference, and is exact when that is small. */
export function timeGap(a: Times, aRow: number, b: Times, bRow: number): number {
  return (a[2 * aRow + 1] - b[2 * bRow + 1]) * 2 ** 32 + ((a[2 * aRow] >>> 0) - (b[2 * bRow] >>> 0));
}

export class NearestRows {
  /** For each outer row, its best offer's number among the inner rows that were kept, or -1. */
  private readonly best: Int32Array;
  private readonly bestTimes: Times;
  private readonly cursors: Int32Array;
  /** The rows of the batch being offered that are some outer row's best match. */
  private winners: Int32Array = new Int32Array(0);
  private winnerCount = 0;
  private kept = 0;

  /** Key k has the outer rows `[starts[k], starts[k + 1])`. A match is at least `leastGap` before its outer row. */
  constructor(
    private readonly starts: Int32Array,
    private readonly outer: Times,
    private readonly leastGap: 0 | 1,
  ) {
    this.best = new Int32Array(outer.length / 2).fill(-1);
    this.bestTimes = new Int32Array(outer.length);
    this.cursors = starts.slice();
  }

  /**
   * Takes inner rows, of which run i starts at `heads[i]` and has `keys[i]`, or -1 for a key that no outer row has.
   * Returns the rows that the caller must keep.
   */
  offer(keys: Int32Array, heads: Int32Array, times: Times): Int32Array {
    const length = times.length / 2;
    this.winners = grown(this.winners, length);
    this.kept += this.winnerCount;
    this.winnerCount = 0;
    for (let run = 0; run < keys.length; run++) {
      if (keys[run] >= 0) this.offerRun(keys[run], times, heads[run], run + 1 < keys.length ? heads[run + 1] : length);
    }
    return this.winners.slice(0, this.winnerCount);
  }

  /** For each outer row, its match's number among the kept rows, or -1. */
  finish(): Int32Array {
    const { best, starts } = this;
    for (let key = 0; key + 1 < starts.length; key++) {
      for (let slot = starts[key] + 1; slot < starts[key + 1]; slot++) if (best[slot] < 0) best[slot] = best[slot - 1];
    }
    return best;
  }

  private offerRun(key: number, times: Times, row: number, end: number): void {
    const { outer, leastGap, best, bestTimes, winners, kept } = this;
    const lastSlot = this.starts[key + 1];
    let slot = this.cursors[key];
    for (; row < end; row++) {
      slot = this.firstMatching(key, slot, times, row);
      if (slot === lastSlot) continue;
      // A later row that still matches the slot beats this one.
      while (
        row + 1 < end &&
        timeGap(outer, slot, times, row + 1) >= leastGap &&
        timeGap(times, row + 1, times, row) > 0
      )
        row++;
      if (best[slot] >= 0 && timeGap(times, row, bestTimes, slot) <= 0) continue;
      if (best[slot] < kept) best[slot] = kept + this.winnerCount++;
      winners[best[slot] - kept] = row;
      bestTimes[2 * slot] = times[2 * row];
      bestTimes[2 * slot + 1] = times[2 * row + 1];
    }
    this.cursors[key] = slot;
  }

  /** Tries the slot after the cursor and the cursor itself before it searches. */
  private firstMatching(key: number, cursor: number, times: Times, row: number): number {
    const { outer, leastGap } = this;
    let from = this.starts[key];
    let to = this.starts[key + 1];
    if (cursor < to && timeGap(outer, cursor, times, row) < leastGap) {
      from = cursor + 1;
      if (from === to || timeGap(outer, from, times, row) >= leastGap) return from;
    } else {
      to = cursor;
      if (from === to || timeGap(outer, to - 1, times, row) < leastGap) return to;
    }
    while (from < to) {
      const middle = (from + to) >>> 1;
      if (timeGap(outer, middle, times, row) >= leastGap) to = middle;
      else from = middle + 1;
    }
    return from;
  }
}
