/**
 * Computes a function of a timestamp once for each minute, hour or day that its result depends on.
 *
 * Time is cut into cells of equal width, and a table holds the results of the cells that were met so far. In a zone with
 * clock changes a cell is at most an hour, and is used only if it is one whole span of the local clock.
 */
import type { SteadySpan } from '../../functions/definition.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import { wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { spreader, type Spread } from './dictionary.ts';
import type { Shortcut } from './lift.ts';

const FEWEST_ROWS = 32;
/** The table is 15 years of hours, or three months of minutes. */
const MOST_CELLS = 2 ** 17;
/** Results are copied whenever they grow, so the table starts afresh at this many. */
const MOST_RESULTS = 2 ** 15;
/** Clearing more cells than this for each row would cost more than it saves. */
const CELLS_PER_ROW = 64;
/** A time with a greater high half is too far from 1970 for a double to count its microseconds. */
const EXACT_HIGH_WORD = 2 ** 20;
const HOUR = 3600;

class CellTable {
  /** For each cell from `first` on, the number of its result plus one. */
  private numbers = new Int32Array(0);
  private first = 0;
  private results: Vector | undefined;
  private spread: Spread | undefined;

  /** Cell c starts `c × width - offset` seconds after 1970. */
  constructor(
    private readonly span: SteadySpan,
    private readonly width: number,
    private readonly offset: number,
  ) {}

  lookUp(times: FixedVector<BigInt64Array>, compute: (times: Vector) => Vector): Vector | undefined {
    const cells = this.cellsOf(times);
    if (!cells) return undefined;
    const [{ numbers, first }, { nulls }] = [this, times];
    const newRows: number[] = [];
    let count = this.results?.length ?? 0;
    for (let row = 0; row < cells.length; row++) {
      const place = nulls !== null && nulls[row] ? numbers.length - 1 : cells[row] - first;
      if (numbers[place] === 0) {
        if (!nulls?.[row] && !this.isWhole(cells[row])) return this.forget();
        numbers[place] = ++count;
        newRows.push(row);
      }
      cells[row] = numbers[place] - 1;
    }
    if (newRows.length > 0) {
      // The table names results that do not exist yet, so it must not outlive an error.
      const known = this.results;
      this.forget();
      const found = compute(takeVector(times, Int32Array.from(newRows)));
      this.results = known ? concatVectors([known, found]) : found;
      this.spread = spreader(this.results);
    }
    return this.spread!(cells);
  }

  /** Also makes the table cover them. Its last place is for NULL. */
  private cellsOf({ values, nulls }: FixedVector<BigInt64Array>): Int32Array | undefined {
    const [words, cells] = [wordsOf(values), new Int32Array(values.length)];
    const [width, offset] = [this.width * 1e6, this.offset * 1e6];
    let least = 2 ** 30;
    let greatest = -least;
    for (let row = 0; row < cells.length; row++) {
      if (nulls !== null && nulls[row]) continue;
      const high = words[2 * row + 1];
      if (high >= EXACT_HIGH_WORD || high < -EXACT_HIGH_WORD) return undefined;
      const cell = (cells[row] = Math.floor((high * 2 ** 32 + (words[2 * row] >>> 0) + offset) / width) | 0);
      if (cell < least) least = cell;
      if (cell > greatest) greatest = cell;
    }
    const isCovered = least >= this.first && greatest < this.first + this.numbers.length - 1;
    if (isCovered && this.results && this.results.length < MOST_RESULTS) return cells;
    const needed = greatest - least + 1;
    if (needed <= 0 || needed > Math.min(MOST_CELLS, CELLS_PER_ROW * cells.length)) return undefined;
    // Later batches tend to lie nearby, so there is room on both sides.
    const margin = Math.max(needed, cells.length) >> 1;
    this.forget();
    this.numbers = new Int32Array(needed + 2 * margin + 1);
    this.first = least - margin;
    return cells;
  }

  private isWhole(cell: number): boolean {
    const [{ zone }, start] = [this.span, cell * this.width - this.offset];
    if (!zone) return true;
    const offset = zone.offsetAt(start);
    return (offset - this.offset) % this.width === 0 && zone.offsetAt(start + this.width - 1) === offset;
  }

  private forget(): undefined {
    this.results = this.spread = undefined;
    return undefined;
  }
}

export function oncePerSpan(span: SteadySpan): Shortcut {
  const { seconds, zone } = span;
  const width = zone && zone.fixedOffset === undefined ? Math.min(seconds, HOUR) : seconds;
  let table: CellTable | undefined;
  return ([times], scalar) => {
    if (times.length < FEWEST_ROWS) return undefined;
    // The offsets of one zone nearly always differ by whole hours, so today's lines the cells up for other times too.
    table ??= new CellTable(span, width, zone?.offsetAt(Math.floor(Date.now() / 1000)) ?? 0);
    return table.lookUp(times as FixedVector<BigInt64Array>, scalar);
  };
}
