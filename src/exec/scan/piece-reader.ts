/** Turns pieces into batches of the rows that are visible and pass their filters. */
import type { Column, Expr } from '../../planner/expr.ts';
import { sliceBatch, takeFromEach } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Batch } from '../../types/vector.ts';
import type { Selection } from '../execution.ts';
import { rowRange, type Predicate, type Rows, type Scope } from '../expr/evaluator.ts';
import { compilePredicate, withoutFlagged } from '../expr/predicate.ts';
import type { Piece } from './piece.ts';

/** A range this long is passed on as a view; shorter ones are gathered into a batch together. */
const VIEW_ROWS = 1024;

export class PieceReader {
  private readonly predicates = new Map<Expr, Predicate>();
  private crumbs: { batch: Batch; rows: Int32Array }[] = [];
  private crumbRows = 0;

  constructor(
    private readonly columns: readonly Column[],
    private readonly scope: Scope,
  ) {}

  get holdsRows(): boolean {
    return this.crumbRows > 0;
  }

  *read(piece: Piece): Generator<Selection> {
    const { batch, bounds, hidden } = piece;
    let short: number[] = [];
    for (let at = 0; at < bounds.length; at += 2) {
      const start = bounds[at];
      while (bounds[at + 2] === bounds[at + 1]) at += 2;
      const end = bounds[at + 1];
      const long = end - start >= VIEW_ROWS || end - start === batch.length;
      if (!long) for (let row = start; row < end; row++) short.push(row);
      if (short.length > 0 && (long || short.length >= BATCH_ROWS || at + 2 === bounds.length)) {
        yield* this.gather(batch, this.passing(piece, batch, Int32Array.from(short), hidden)!);
        short = [];
      }
      for (let from = start; long && from < end; from += BATCH_ROWS) {
        const to = Math.min(from + BATCH_ROWS, end);
        const view = sliceBatch(batch, from, to);
        const rows = this.passing(piece, view, null, hidden && hidden.subarray(from, to));
        if (rows && rows.length < VIEW_ROWS / 8) {
          yield* this.gather(view, rows);
        } else {
          yield* this.flush();
          yield rows ? { ...view, rows } : view;
        }
      }
    }
  }

  /** Yields the rows that were held back to fill a batch. */
  *flush(): Generator<Selection> {
    const { crumbs, crumbRows: length } = this;
    if (length === 0) return;
    this.crumbs = [];
    this.crumbRows = 0;
    if (crumbs.length === 1) {
      yield { ...crumbs[0].batch, rows: crumbs[0].rows };
      return;
    }
    const rowLists = crumbs.map(({ rows }) => rows);
    const vectorsAt = (position: number): Batch['columns'] => crumbs.map(({ batch }) => batch.columns[position]);
    yield { length, columns: this.columns.map((_, position) => takeFromEach(vectorsAt(position), rowLists, length)) };
  }

  private *gather(batch: Batch, rows: Int32Array): Generator<Selection> {
    if (rows.length === 0) return;
    this.crumbs.push({ batch, rows });
    this.crumbRows += rows.length;
    // Held rows keep their whole blocks in memory, so their number is bounded too.
    if (this.crumbRows >= BATCH_ROWS / 2 || this.crumbs.length >= 128) yield* this.flush();
  }

  private passing({ filters }: Piece, batch: Batch, rows: Rows, hidden: Uint8Array | null): Rows {
    if (hidden) rows = withoutFlagged(rows ?? rowRange(0, batch.length), hidden);
    for (const filter of filters) {
      if (rows?.length === 0) break;
      if (!this.predicates.has(filter)) this.predicates.set(filter, compilePredicate(filter, this.columns, this.scope));
      rows = this.predicates.get(filter)!(batch, rows);
      if (rows.length === batch.length) rows = null;
    }
    return rows;
  }
}
