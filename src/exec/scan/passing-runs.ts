/** Readings change slowly and deletes are few, so the rows that pass a filter and are visible mostly lie in long runs. */
import type { Column } from '../../planner/expr.ts';
import { MAX_BLOCK_ROWS } from '../../storage/block.ts';
import type { Scope } from '../expr/evaluator.ts';
import { testsOnly } from './conditions.ts';
import { MorselReader } from './morsel-reader.ts';
import type { Morsel } from './morsel.ts';

/** Runs that are shorter than this on average cost more than their rows do. */
const FEWEST_ROWS_A_RUN = 8;
/** After a morsel with such runs, this many go by before the next look. */
const BACKOFF_MORSELS = 15;

const found = new Int32Array(2 * MAX_BLOCK_ROWS);

/** The position after the last of the consecutive rows from `rows[at]` on. */
function endOfRun(rows: Int32Array, at: number): number {
  const shift = rows[at] - at;
  while (at + 8 < rows.length && rows[at + 8] === at + 8 + shift) at += 8;
  while (at < rows.length && rows[at] === at + shift) at++;
  return at;
}

function findRuns(morsel: Morsel, reader: MorselReader): Int32Array | undefined {
  const { bounds } = morsel;
  let [size, pair, total] = [0, 0, 0];
  const add = (start: number, end: number): void => {
    for (total += end - start; start < end; start = found[size - 1]) {
      while (bounds[pair + 1] <= start) pair += 2;
      found[size++] = start;
      found[size++] = Math.min(end, bounds[pair + 1]);
    }
  };
  for (const { from, to, rows } of reader.stretches(morsel)) {
    if (!rows) add(from, to);
    for (let at = 0; rows && at < rows.length;) add(from + rows[at], from + rows[(at = endOfRun(rows, at)) - 1] + 1);
  }
  return 2 * total >= FEWEST_ROWS_A_RUN * size ? found.slice(0, size) : undefined;
}

/**
 * Returns a function that cuts a morsel's bounds down to the rows that count, or declines. It takes only filters that
 * are quick and cannot fail, since a morsel that it declines is tested again.
 */
export function passingRuns(columns: readonly Column[], scope: Scope): (morsel: Morsel) => Int32Array | undefined {
  let reader: MorselReader | undefined;
  let backoff = 0;
  return (morsel) => {
    if (!morsel.hidden && morsel.filters.length === 0) return morsel.bounds;
    if (backoff-- > 0 || !morsel.filters.every((filter) => testsOnly(filter, columns, scope))) return undefined;
    const runs = findRuns(morsel, (reader ??= new MorselReader(columns, scope)));
    backoff = runs ? 0 : BACKOFF_MORSELS;
    return runs;
  };
}
