/**
 * Cuts a window's sorted input into pieces that are computed one at a time: a few whole partitions, or, of a
 * partition that does not fit in memory, some rows with the neighbours that its calls read.
 */
import type { WindowFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { FrameBound, WindowCall } from '../../planner/plan.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Value } from '../../types/value.ts';
import { concatBatches, sliceBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { heldBytes } from '../batches.ts';
import type { Batches } from '../context.ts';
import { constantOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import type { RowOrder } from '../sort/row-order.ts';

/** For the numbers of a row's partition and peers, and its share of a tree of states. */
const BOOKKEEPING_BYTES = 32;

/** What a call reads besides its own row. */
export interface Reach {
  /** So many rows on either side; Infinity if it may be any in the partition. */
  readonly rows: number;
  /** All earlier rows too, but only through a total that can be carried from piece to piece. */
  readonly carries?: boolean;
  readonly peers?: boolean;
}

/** Results are wanted for rows `[from, to)`. */
export interface Piece {
  readonly batch: Batch;
  readonly from: number;
  readonly to: number;
  /** Its partition began in an earlier piece. */
  readonly continues: boolean;
}

export function reachOf({ fn, args, frame }: WindowCall, scope: Scope): Reach {
  const distanceOf = (expr: FrameBound['offset']): number => {
    const value = expr && constantOf(expr, scope)?.value;
    return typeof value === 'number' || typeof value === 'bigint' ? Math.abs(Number(value)) : Infinity;
  };
  const definition = functionByKey<WindowFunction>(fn);
  if (definition.counts) return { rows: 0, carries: true, peers: definition.counts !== 'rows' };
  if (definition.shifts) return { rows: args.length > 1 ? distanceOf(args[1]) : 1 };
  const { unit, start, end, exclude } = frame;
  if (definition.kind === 'window' || exclude !== 'none') return { rows: Infinity };
  if (start.kind === 'unboundedPreceding' && end.kind === 'currentRow')
    return { rows: 0, carries: true, peers: unit !== 'rows' };
  const distances = [start, end].map(({ kind, offset }) => (kind === 'currentRow' ? 0 : distanceOf(offset)));
  return { rows: unit === 'rows' ? Math.max(...distances) : Infinity };
}

function bytesOf(batch: Batch): number {
  return 2 * heldBytes(batch) + batch.length * BOOKKEEPING_BYTES;
}

export async function* piecesOf(
  sorted: Batches,
  [byPartition, byPeers]: readonly RowOrder[],
  reaches: readonly Reach[],
  memory: MemoryBudget,
): AsyncGenerator<Piece> {
  const reach = Math.max(...reaches.map(({ rows }) => rows));
  const held: Batch[] = [];
  let lastKey: readonly Value[] | undefined;
  let [from, continues] = [0, false];

  /** Ends the held rows, which with `last` complete their partitions. */
  function* close(last: Batch[]): Generator<Piece> {
    const batches = [...held.splice(0), ...last].filter(({ length }) => length > 0);
    const batch = batches.length > 0 && concatBatches(batches);
    if (batch) yield { batch, from, to: batch.length, continues };
    [from, continues] = [0, false];
    memory.release();
  }

  function* shed(key: readonly Value[]): Generator<Piece> {
    let batch = concatBatches(held.splice(0));
    const start = byPartition.countBefore(batch, key, false);
    if (start > 0) yield* close([sliceBatch(batch, 0, start)]);
    batch = sliceBatch(batch, start, batch.length);
    let to = batch.length - 1 - reach;
    if (to > 0 && reaches.some(({ peers }) => peers)) to = byPeers.countBefore(batch, byPeers.keyAt(batch, to), false);
    if (to > from) {
      yield { batch, from, to, continues };
      [from, continues] = [Math.min(to, reach), true];
      batch = sliceBatch(batch, to - from, batch.length);
    }
    held.push(batch);
    memory.resize(bytesOf(batch));
  }

  for await (let batch of sorted) {
    const key = byPartition.keyAt(batch, batch.length - 1);
    if (lastKey && byPartition.compare(key, lastKey) !== 0) {
      const cut = continues
        ? byPartition.countBefore(batch, lastKey, true)
        : byPartition.countBefore(batch, key, false);
      yield* close([sliceBatch(batch, 0, cut)]);
      batch = sliceBatch(batch, cut, batch.length);
    }
    lastKey = key;
    held.push(batch);
    if (reach === Infinity) memory.reserve(bytesOf(batch));
    else if (!memory.tryResize(memory.reserved + bytesOf(batch))) yield* shed(key);
  }
  yield* close([]);
}
