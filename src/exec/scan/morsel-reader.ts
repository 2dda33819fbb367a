/** Turns morsels into batches of the rows that are visible and pass their filters. */
import type { Column, Expr } from '../../planner/expr.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import { sliceBatch, sliceVector, takeFromEach } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Batch, type Vector } from '../../types/vector.ts';
import type { Selection } from '../execution.ts';
import { positionOf } from '../expr/compile.ts';
import { rowRange, type Predicate, type Rows, type Scope } from '../expr/evaluator.ts';
import { compilePredicate, withoutFlagged } from '../expr/predicate.ts';
import { testsOnly } from './conditions.ts';
import { boundedRows, type Morsel } from './morsel.ts';

/** So many rows of one block are passed on where they lie. Fewer are gathered into a batch with those of others. */
const VIEW_ROWS = 1024;
/** A range of so many rows is tested where it lies sooner than it is gathered. */
const TESTED_ALONE_ROWS = 160;
/** Held rows keep their whole blocks in memory. Once those have so many values, the rows are copied out. */
const MOST_HELD_VALUES = 2 ** 23;
/** Ranges that cover this share of the rows around them are tested together with the gaps between. */
const MOSTLY_COVERED = 0.75;

interface Test {
  readonly predicate: Predicate;
  /** It is quick and cannot fail, so it may be given rows that are not wanted. */
  readonly isHarmless: boolean;
  /** Where the columns that the condition reads are in a batch. */
  readonly positions: readonly number[];
}

/** The rows of `[from, to)` that passed, counted from `from`. */
interface Passed {
  readonly from: number;
  readonly to: number;
  readonly rows: Rows;
}

function joined(picked: readonly Passed[], count: number): Int32Array {
  if (picked.length === 1 && picked[0].from === 0) return picked[0].rows!;
  const all = new Int32Array(count);
  let next = 0;
  for (const { from, rows } of picked) for (let i = 0; i < rows!.length; i++) all[next++] = from + rows![i];
  return all;
}

/** The position of the first of `rows` from `start` on that is at least `row`. */
function firstAtLeast(rows: Int32Array, start: number, row: number): number {
  for (let end = rows.length; start < end;) {
    const middle = (start + end) >>> 1;
    if (rows[middle] < row) start = middle + 1;
    else end = middle;
  }
  return start;
}

/** Overwrites `rows`, which count from `from`. No pair of `bounds` before `at` holds any of them. */
function withinBounds(rows: Int32Array, from: number, bounds: Int32Array, at: number): Int32Array {
  let kept = 0;
  for (let end = 0; at < bounds.length && end < rows.length; at += 2) {
    const start = firstAtLeast(rows, end, bounds[at] - from);
    end = firstAtLeast(rows, start, bounds[at + 1] - from);
    if (kept < start && start < end) rows.copyWithin(kept, start, end);
    kept += end - start;
  }
  return kept < rows.length ? rows.subarray(0, kept) : rows;
}

export class MorselReader {
  private readonly tests = new Map<Expr, Test>();
  private held: { batch: Batch; rows: Int32Array }[] = [];
  private heldRows = 0;
  private heldValues = 0;

  constructor(
    private readonly columns: readonly Column[],
    private readonly scope: Scope,
  ) {}

  get holdsRows(): boolean {
    return this.heldRows > 0;
  }

  *read(morsel: Morsel): Generator<Selection> {
    const { batch } = morsel;
    let picked: Passed[] = [];
    let count = 0;
    for (const passed of this.stretches(morsel)) {
      const { from, to, rows } = passed;
      const isDense = !rows || (to - from <= BATCH_ROWS && 2 * rows.length > BATCH_ROWS);
      if (count > 0 && (isDense || count + rows.length > BATCH_ROWS)) {
        yield* this.pass(batch, joined(picked, count));
        [picked, count] = [[], 0];
      }
      if (isDense) {
        yield* this.flush();
        yield rows ? { ...sliceBatch(batch, from, to), rows } : sliceBatch(batch, from, to);
      } else if (rows.length > 0) {
        picked.push(passed);
        count += rows.length;
      }
    }
    if (count > 0) yield* this.pass(batch, joined(picked, count));
  }

  stretches(morsel: Morsel): Generator<Passed> {
    const { bounds, filters } = morsel;
    const span = bounds[bounds.length - 1] - bounds[0];
    const crossesGaps =
      filters.length > 0 &&
      span >= VIEW_ROWS &&
      boundedRows(bounds) >= MOSTLY_COVERED * span &&
      filters.every((filter) => this.testOf(filter).isHarmless);
    return crossesGaps ? this.acrossGaps(morsel) : this.rangeByRange(morsel);
  }

  private *acrossGaps(morsel: Morsel): Generator<Passed> {
    const { bounds, hidden } = morsel;
    const end = bounds[bounds.length - 1];
    for (let from = bounds[0], at = 0; from < end; from += BATCH_ROWS) {
      const to = Math.min(from + BATCH_ROWS, end);
      while (bounds[at + 1] <= from) at += 2;
      const passed = this.passing(morsel, this.tested(morsel, from, to), null, hidden && hidden.subarray(from, to));
      const rows = withinBounds(passed ?? rowRange(0, to - from), from, bounds, at);
      yield { from, to, rows: rows.length === to - from ? null : rows };
    }
  }

  /** Long ranges are tested a batch at a time, and short ones together. */
  private *rangeByRange(morsel: Morsel): Generator<Passed> {
    const { batch, bounds, hidden } = morsel;
    let short: number[] = [];
    for (let at = 0; at < bounds.length; at += 2) {
      const start = bounds[at];
      while (bounds[at + 2] === bounds[at + 1]) at += 2;
      const end = bounds[at + 1];
      const isView = end - start >= VIEW_ROWS || end - start === batch.length;
      const long = isView || (end - start >= TESTED_ALONE_ROWS && morsel.filters.length > 0);
      if (!long) for (let row = start; row < end; row++) short.push(row);
      if (short.length > 0 && (long || short.length > BATCH_ROWS - VIEW_ROWS || at + 2 === bounds.length)) {
        yield { from: 0, to: batch.length, rows: this.passing(morsel, batch, new Int32Array(short), hidden) };
        short = [];
      }
      for (let from = start; long && from < end; from += BATCH_ROWS) {
        const to = Math.min(from + BATCH_ROWS, end);
        const rows = this.passing(morsel, this.tested(morsel, from, to), null, hidden && hidden.subarray(from, to));
        yield { from, to, rows: isView ? rows : (rows ?? rowRange(0, to - from)) };
      }
    }
  }

  /** A view of some rows. Only the columns that the filters read are there. */
  private tested({ batch, filters }: Morsel, from: number, to: number): Batch {
    const columns: Vector[] = [];
    for (const filter of filters)
      for (const position of this.testOf(filter).positions)
        columns[position] ??= sliceVector(batch.columns[position], from, to);
    return { length: to - from, columns };
  }

  /** Yields the rows that were held back to fill a batch. */
  *flush(): Generator<Selection> {
    const { held, heldRows } = this;
    if (heldRows === 0) return;
    const selection = held.length === 1 ? { ...held[0].batch, rows: held[0].rows } : this.gathered();
    this.held = [];
    this.heldRows = this.heldValues = 0;
    yield selection;
  }

  private gathered(): Batch {
    const { held, heldRows: length } = this;
    const rowLists = held.map(({ rows }) => rows);
    const vectorsAt = (position: number): Batch['columns'] => held.map(({ batch }) => batch.columns[position]);
    return { length, columns: this.columns.map((_, position) => takeFromEach(vectorsAt(position), rowLists, length)) };
  }

  private *pass(batch: Batch, rows: Int32Array): Generator<Selection> {
    if (rows.length >= VIEW_ROWS) yield* this.flush();
    this.held.push({ batch, rows });
    this.heldRows += rows.length;
    this.heldValues += batch.length * batch.columns.length;
    if (rows.length >= VIEW_ROWS || this.heldRows >= BATCH_ROWS / 2) {
      yield* this.flush();
    } else if (this.heldValues >= MOST_HELD_VALUES) {
      this.held = [{ batch: this.gathered(), rows: rowRange(0, this.heldRows) }];
      this.heldValues = 0;
    }
  }

  private testOf(filter: Expr): Test {
    const { columns, scope, tests } = this;
    if (!tests.has(filter)) {
      const positions = [...columnsUsed(filter)].map((id) => positionOf(id, columns));
      tests.set(filter, {
        positions,
        predicate: compilePredicate(filter, columns, scope),
        isHarmless: testsOnly(filter, columns, scope),
      });
    }
    return tests.get(filter)!;
  }

  private passing({ filters }: Morsel, batch: Batch, rows: Rows, hidden: Uint8Array | null): Rows {
    if (hidden) rows = withoutFlagged(rows ?? rowRange(0, batch.length), hidden);
    for (const filter of filters) {
      if (rows?.length === 0) break;
      rows = this.testOf(filter).predicate(batch, rows);
      if (rows.length === batch.length) rows = null;
    }
    return rows;
  }
}
