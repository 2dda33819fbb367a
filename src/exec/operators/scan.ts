import type { Scan } from '../../planner/plan.ts';
import { claim, type Execution, type Selections } from '../execution.ts';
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

export async function* scan(plan: Scan, execution: Execution): Selections {
  const { interrupt } = execution;
  const reader = new PieceReader(plan.columns, execution.scope);
  for await (const piece of piecesOf(plan, execution)) {
    await interrupt.breathe();
    for (const selection of reader.read(piece)) {
      yield selection;
      await interrupt.breathe();
    }
  }
  yield* reader.flush();
}
