import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { conjuncts } from '../../planner/traverse.ts';
import { claim, type Execution, type Selections } from '../execution.ts';
import { allOf, compilePredicate } from '../expr/predicate.ts';
import { Pacer, rowsAtOnce } from '../pacing.ts';
import { loadPieces } from '../scan/load.ts';
import { findReads } from '../scan/look-up.ts';
import { PieceReader } from '../scan/piece-reader.ts';
import type { Piece } from '../scan/piece.ts';

async function* findPieces(plan: Scan, execution: Execution): AsyncGenerator<Piece> {
  yield* loadPieces(plan, await findReads(plan, execution));
}

export function piecesOf(plan: Scan, execution: Execution): AsyncIterable<Piece> | Iterable<Piece> {
  return claim(execution.pieces, plan) ?? findPieces(plan, execution);
}

/** A pattern that needs pacing is tested after the rows are read, and so are the conditions that it may guard. */
export function scan(plan: Scan, execution: Execution): Selections {
  const { scope, interrupt } = execution;
  const conditions = (plan.filters ?? []).flatMap(conjuncts);
  const first = conditions.findIndex((condition) => rowsAtOnce([condition], scope) < Infinity);
  if (first < 0) return read(plan, execution, []);
  const postponed = conditions.slice(first);
  const pacer = new Pacer(rowsAtOnce(postponed, scope), interrupt);
  const test = allOf(postponed.map((condition) => compilePredicate(condition, plan.columns, scope)));
  async function* passing(): Selections {
    for await (const selection of pacer.slices(read(plan, execution, postponed))) {
      const { length, columns } = selection;
      const rows = test(selection, selection.rows ?? null);
      if (rows.length > 0) yield rows.length === length ? { length, columns } : { length, columns, rows };
    }
  }
  return pacer.output(passing());
}

function without(postponed: readonly Expr[], piece: Piece): Piece {
  if (postponed.length === 0) return piece;
  return { ...piece, filters: piece.filters.filter((filter) => !postponed.includes(filter)) };
}

async function* read(plan: Scan, execution: Execution, postponed: readonly Expr[]): Selections {
  const { interrupt } = execution;
  const reader = new PieceReader(plan.columns, execution.scope);
  for await (const piece of piecesOf(plan, execution)) {
    await interrupt.breathe();
    for (const selection of reader.read(without(postponed, piece))) {
      yield selection;
      await interrupt.breathe();
    }
  }
  yield* reader.flush();
}
