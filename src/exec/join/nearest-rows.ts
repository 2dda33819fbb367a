/**
 * The merge behind an as-of join. The outer rows are held in order of key and time, and the inner rows stream past
 * in any order. Each inner row is offered to the first outer row that it could match, which keeps the best offer;
 * an outer row that got none shares the match of the one before it.
 *
 * Inner rows in time order, as segments hold them, move a cursor forward. Others are placed by binary search.
 */
import { grown } from '../hash/grow.ts';

/** Signed words whose order, high word first, is the direction in which the join looks back from an outer row. */
export interface Times {
  readonly high: Int32Array;
  readonly low: Int32Array;
}

const CURSOR_STEPS = 4;

export class NearestRows {
  /** For each outer row, its best offer's number among the inner rows that were kept, or -1. */
  private readonly best: Int32Array;
  private readonly bestHigh: Int32Array;
  private readonly bestLow: Int32Array;
  private readonly cursors: Int32Array;
  private winners: Int32Array = new Int32Array(0);
  private kept = 0;

  /** Key k has the outer rows `[starts[k], starts[k + 1])`. With `strict`, equal times do not match. */
  constructor(
    private readonly starts: Int32Array,
    private readonly outer: Times,
    private readonly strict: boolean,
  ) {
    const { length } = outer.high;
    this.best = new Int32Array(length).fill(-1);
    this.bestHigh = new Int32Array(length);
    this.bestLow = new Int32Array(length);
    this.cursors = starts.slice();
  }

  /** Takes inner rows, of which those with key -1 match nothing. Returns the ones that the caller must keep. */
  offer(keys: Int32Array, { high, low }: Times): Int32Array {
    const { best, bestHigh, bestLow, starts, kept } = this;
    const winners = (this.winners = grown(this.winners, keys.length));
    let count = 0;
    for (let row = 0; row < keys.length; row++) {
      const key = keys[row];
      if (key < 0) continue;
      const slot = this.firstMatching(key, high[row], low[row]);
      if (slot === starts[key + 1]) continue;
      const holder = best[slot];
      if (holder >= 0 && (high[row] < bestHigh[slot] || (high[row] === bestHigh[slot] && low[row] <= bestLow[slot])))
        continue;
      if (holder < kept) best[slot] = kept + count++;
      winners[best[slot] - kept] = row;
      bestHigh[slot] = high[row];
      bestLow[slot] = low[row];
    }
    this.kept += count;
    return winners.slice(0, count);
  }

  /** For each outer row, its match's number among the kept rows, or -1. */
  finish(): Int32Array {
    const { best, starts } = this;
    for (let key = 0; key + 1 < starts.length; key++) {
      for (let slot = starts[key] + 1; slot < starts[key + 1]; slot++) if (best[slot] < 0) best[slot] = best[slot - 1];
    }
    return best;
  }

  private matches(slot: number, high: number, low: number): boolean {
    const { outer } = this;
    if (outer.high[slot] !== high) return outer.high[slot] > high;
    return this.strict ? outer.low[slot] > low : outer.low[slot] >= low;
  }

  private firstMatching(key: number, high: number, low: number): number {
    let from = this.starts[key];
    let to = this.starts[key + 1];
    const cursor = this.cursors[key];
    if (cursor > from && this.matches(cursor - 1, high, low)) {
      to = cursor - 1;
      if (to === from || !this.matches(to - 1, high, low)) from = to;
    } else {
      const stop = Math.min(to, cursor + CURSOR_STEPS);
      for (from = cursor; from < stop && !this.matches(from, high, low);) from++;
      if (from < stop) to = from;
    }
    while (from < to) {
      const middle = (from + to) >>> 1;
      if (this.matches(middle, high, low)) to = middle;
      else from = middle + 1;
    }
    return (this.cursors[key] = from);
  }
}
