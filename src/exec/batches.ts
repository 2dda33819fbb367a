/** Small operations on batches and selections. */
import type { Column, Expr } from '../planner/expr.ts';
import { gatherVector } from '../runtime/row-kernels.ts';
import { batchBytes, plainBytes, sliceBatch, takeBatch, takeVector } from '../types/vector-ops.ts';
import { constantVector, type Batch, type Vector } from '../types/vector.ts';
import type { Batches } from './context.ts';
import type { Selection, Selections } from './execution.ts';
import { compileExpr, positionOf } from './expr/compile.ts';
import { eitherNull, type Scope } from './expr/evaluator.ts';

/** The objects around a vector's buffers, which are most of a batch of one row. */
const VECTOR_OVERHEAD = 256;

export function heldBytes(batch: Batch): number {
  return batchBytes(batch) + VECTOR_OVERHEAD * (batch.columns.length + 1);
}

/** Lets go of a dictionary that has more entries than the vector has rows. */
export function compacted(vector: Vector): Vector {
  return vector.kind === 'dictionary' && vector.dictionary.length > vector.length ? plainBytes(vector) : vector;
}

export function dense(selection: Selection): Batch {
  const { rows, columns } = selection;
  return rows ? { length: rows.length, columns: columns.map((column) => gatherVector(column, rows)) } : selection;
}

export async function* densely(selections: Selections): Batches {
  for await (const selection of selections) yield dense(selection);
}

export function sizeOf(selection: Selection): number {
  return (selection.rows ?? selection).length;
}

/** `start` and `end` count only the selected rows. */
export function sliceSelection(selection: Selection, start: number, end: number): Selection {
  const { rows } = selection;
  if (end - start === sizeOf(selection)) return selection;
  return rows ? { ...selection, rows: rows.subarray(start, end) } : sliceBatch(selection, start, end);
}

/** Like `takeBatch`, but the batch itself when these are all its rows, in their order. */
export function rowsOfBatch(batch: Batch, rows: Int32Array): Batch {
  let same = 0;
  if (rows.length === batch.length) while (same < rows.length && rows[same] === same) same++;
  return same > 0 && same === batch.length ? batch : takeBatch(batch, rows);
}

export function nullBatch(columns: readonly Pick<Column, 'type'>[], length: number): Batch {
  return { length, columns: columns.map(({ type }) => constantVector(null, type, length)) };
}

export function beside(left: Batch, right: readonly Vector[]): Batch {
  return { length: left.length, columns: [...left.columns, ...right] };
}

export function firstColumns(batch: Batch, count: number): Batch {
  return batch.columns.length === count ? batch : { length: batch.length, columns: batch.columns.slice(0, count) };
}

/** Like `takeBatch`, but a row number of -1 gives a row of NULLs. */
export function takePadded(batch: Batch, columns: readonly Pick<Column, 'type'>[], rows: Int32Array): Batch {
  if (!rows.includes(-1)) return takeBatch(batch, rows);
  if (batch.length === 0) return nullBatch(columns, rows.length);
  const [clamped, absent] = [new Int32Array(rows.length), new Uint8Array(rows.length)];
  for (let i = 0; i < rows.length; i++) clamped[i] = rows[i] + (absent[i] = rows[i] >>> 31);
  const padded = batch.columns.map((column): Vector => {
    const taken = takeVector(column, clamped);
    const nulls = eitherNull(taken.nulls, absent)!;
    if (taken.kind !== 'boxed') return { ...taken, nulls };
    return { ...taken, nulls, values: taken.values.map((value, i) => (nulls[i] ? null : value)) };
  });
  return { length: rows.length, columns: padded };
}

export interface Extension {
  /** Where each expression's values are in an extended batch. */
  readonly positions: readonly number[];
  extend(batch: Batch): Batch;
}

/** Appends the values of those expressions that are not columns already. */
export function extensionOf(exprs: readonly Expr[], columns: readonly Column[], scope: Scope): Extension {
  const computed = exprs.filter((expr) => expr.kind !== 'column');
  const positions = exprs.map((expr) =>
    expr.kind === 'column' ? positionOf(expr.id, columns) : columns.length + computed.indexOf(expr),
  );
  if (computed.length === 0) return { positions, extend: (batch) => batch };
  const evaluators = computed.map((expr) => compileExpr(expr, columns, scope));
  return {
    positions,
    extend: (batch) =>
      beside(
        batch,
        evaluators.map((evaluate) => evaluate(batch, null)),
      ),
  };
}
