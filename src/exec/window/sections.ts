/**
 * Cuts a window's sorted input into sections that are computed one at a time: a few whole partitions, or, of a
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
import { constantOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import type { RowOrder } from '../sort/row-order.ts';
import type { Task } from '../task.ts';

/** For the numbers of a row's partition and peers, and its share of a tree of states. */
const BOOKKEEPING_BYTES = 32;

/** What a call reads besides its own row. */
export interface Reach {
  /** So many rows on either side; Infinity if it may be any in the partition. */
  readonly rows: number;
  /** All earlier rows too, but only through a total that can be carried from section to section. */
  readonly carries?: boolean;
  readonly peers?: boolean;
}

/** Results are wanted for rows `[from, to)`. */
export interface Section {
  readonly batch: Batch;
  readonly from: number;
  readonly to: number;
  /** Its partition began in an earlier section. */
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

export class SectionCutter {
  private readonly reach: number;
  private readonly held: Batch[] = [];
  private lastKey: readonly Value[] | undefined;
  private from = 0;
  private continues = false;

  constructor(
    private readonly byPartition: RowOrder,
    private readonly byPeers: RowOrder,
    private readonly reaches: readonly Reach[],
    private readonly memory: MemoryBudget,
    private readonly compute: (section: Section) => Task,
  ) {
    this.reach = Math.max(...reaches.map(({ rows }) => rows));
  }

  /** Takes the next sorted rows. */
  *add(batch: Batch): Task {
    const { byPartition, memory, lastKey } = this;
    const key = byPartition.keyAt(batch, batch.length - 1);
    if (lastKey && byPartition.compare(key, lastKey) !== 0) {
      const cut = byPartition.countBefore(batch, this.continues ? lastKey : key, this.continues);
      yield* this.close(sliceBatch(batch, 0, cut));
      batch = sliceBatch(batch, cut, batch.length);
    }
    this.lastKey = key;
    this.held.push(batch);
    if (this.reach === Infinity) memory.reserve(bytesOf(batch));
    else if (!memory.tryResize(memory.reserved + bytesOf(batch))) yield* this.shed(key);
  }

  /** Ends the held rows, which with `last` complete their partitions. */
  *close(last?: Batch): Task {
    const batches = this.held
      .splice(0)
      .concat(last ?? [])
      .filter(({ length }) => length > 0);
    const batch = batches.length > 0 && concatBatches(batches);
    if (batch) yield* this.compute({ batch, from: this.from, to: batch.length, continues: this.continues });
    this.from = 0;
    this.continues = false;
    this.memory.release();
  }

  /** Computes all the held rows whose neighbours have arrived, and lets go of those that no later row reads. */
  private *shed(key: readonly Value[]): Task {
    const { byPeers, reach } = this;
    let batch = concatBatches(this.held.splice(0));
    const start = this.byPartition.countBefore(batch, key, false);
    if (start > 0) yield* this.close(sliceBatch(batch, 0, start));
    batch = sliceBatch(batch, start, batch.length);
    let to = batch.length - 1 - reach;
    if (to > 0 && this.reaches.some(({ peers }) => peers))
      to = byPeers.countBefore(batch, byPeers.keyAt(batch, to), false);
    if (to > this.from) {
      yield* this.compute({ batch, from: this.from, to, continues: this.continues });
      this.from = Math.min(to, reach);
      this.continues = true;
      batch = sliceBatch(batch, to - this.from, batch.length);
    }
    this.held.push(batch);
    this.memory.resize(bytesOf(batch));
  }
}
