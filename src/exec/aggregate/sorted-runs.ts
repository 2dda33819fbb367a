/** Finds groups in sorted data by search: within a series, a time bucket is a range of rows. */
import { gridOf, type Grid } from '../../planner/physical/grid.ts';
import type { Aggregate, Scan } from '../../planner/plan.ts';
import { wordsOf, type FixedVector } from '../../types/vector.ts';
import type { Scope } from '../expr/evaluator.ts';
import { seriesColumns, timePosition } from '../scan/conditions.ts';
import type { Piece } from '../scan/piece.ts';
import { collects } from './choose.ts';

/** The bounds of runs in which no key changes, or undefined when the piece must be read row by row. */
export type RunFinder = (piece: Piece) => Int32Array | undefined;

/** Times are searched as floats, which are exact well beyond this. */
const EXACT_TIME = 2 ** 52;

/** Holds when every key is a series column or a bucket of the time column, and every argument is a plain column. */
export function runFinderOf({ keys, aggregates }: Aggregate, scan: Scan, scope: Scope): RunFinder | undefined {
  if (aggregates.some((call) => call.filter || collects(call) || call.args.some(({ kind }) => kind !== 'column')))
    return undefined;
  const series = seriesColumns(scan);
  const time = timePosition(scan);
  const grids: Grid[] = [];
  for (const { expr } of keys) {
    if (expr.kind === 'column' && series.some(({ id }) => id === expr.id)) continue;
    const grid = time < 0 ? undefined : gridOf(expr, scan.columns[time].id, scope.functions);
    if (!grid || grid.width > EXACT_TIME / 4) return undefined;
    grids.push(grid);
  }
  const widths = grids.map(({ width }) => Number(width));
  const origins = grids.map(({ width, origin }) => Number(origin % width));
  return ({ batch, bounds, ordered, hidden, filters }) => {
    if (hidden || filters.length > 0 || (!ordered && keys.length > 0)) return undefined;
    if (grids.length === 0) return bounds;
    return splitAtBuckets(wordsOf((batch.columns[time] as FixedVector<BigInt64Array>).values), bounds, widths, origins);
  };
}

function timeAt(words: Int32Array, row: number): number {
  return words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
}

function splitAtBuckets(
  words: Int32Array,
  bounds: Int32Array,
  widths: readonly number[],
  origins: readonly number[],
): Int32Array | undefined {
  const split: number[] = [];
  let lastLength = 1;
  for (let at = 0; at < bounds.length; at += 2) {
    const end = bounds[at + 1];
    if (timeAt(words, bounds[at]) < -EXACT_TIME || timeAt(words, end - 1) > EXACT_TIME) return undefined;
    for (let start = bounds[at]; start < end; start += lastLength) {
      const time = timeAt(words, start);
      let next = Infinity;
      for (let grid = 0; grid < widths.length; grid++) {
        const past = time - origins[grid] - Math.floor((time - origins[grid]) / widths[grid]) * widths[grid];
        next = Math.min(next, time - past + (past < 0 ? 0 : widths[grid]));
      }
      lastLength = firstFrom(words, start + 1, end, next, start + lastLength) - start;
      split.push(start, start + lastLength);
    }
  }
  return new Int32Array(split);
}

/** The first row in `[low, high)` at or after `time`, or `high`. Evenly spaced rows make `guess` right. */
function firstFrom(words: Int32Array, low: number, high: number, time: number, guess: number): number {
  if (guess < high) {
    if (timeAt(words, guess) < time) low = guess + 1;
    else if (timeAt(words, guess - 1) < time) return guess;
    else high = guess;
  }
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (timeAt(words, middle) < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
