import type { StoredRows } from './stored-tablet.ts';

const BRANCHES = 32;

interface Level {
  readonly lows: Float64Array;
  readonly highs: Float64Array;
}

function levelAbove({ lows, highs }: Level): Level {
  const length = Math.ceil(lows.length / BRANCHES);
  const level = { lows: new Float64Array(length).fill(Infinity), highs: new Float64Array(length).fill(-Infinity) };
  for (let at = 0; at < lows.length; at++) {
    const parent = Math.floor(at / BRANCHES);
    level.lows[parent] = Math.min(level.lows[parent], lows[at]);
    level.highs[parent] = Math.max(level.highs[parent], highs[at]);
  }
  return level;
}

/**
 * The bounds of the times of a table's segments, and of ever longer stretches of them. Segments lie roughly in order of
 * time, so a search visits few that it does not find. Rounding times to floats keeps their order, and so misses none.
 */
export class TimeTree {
  /** The first has an entry for each segment. */
  private readonly levels: Level[];

  constructor(states: readonly StoredRows[]) {
    const bounds = (end: 'min' | 'max', unknown: number): Float64Array =>
      Float64Array.from(states, ({ tablet }) => Number(tablet.entry.segment.time?.[end] ?? unknown));
    this.levels = [{ lows: bounds('min', -Infinity), highs: bounds('max', Infinity) }];
    while (this.levels.at(-1)!.lows.length > BRANCHES) this.levels.push(levelAbove(this.levels.at(-1)!));
  }

  /** Gives the rising positions of the segments that may have a time from `low` to `high`. */
  search(low: number, high: number): number[] {
    const found: number[] = [];
    const visit = (depth: number, first: number): void => {
      const { lows, highs } = this.levels[depth];
      for (let at = first, end = Math.min(first + BRANCHES, lows.length); at < end; at++) {
        if (lows[at] > high || highs[at] < low) continue;
        if (depth === 0) found.push(at);
        else visit(depth - 1, at * BRANCHES);
      }
    };
    visit(this.levels.length - 1, 0);
    return found;
  }
}
