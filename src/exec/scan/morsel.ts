/** A loaded block and the rows of it that a scan wants. Plain data: this is what a fragment carries to a worker. */
import type { Expr } from '../../planner/expr.ts';
import type { Batch } from '../../types/vector.ts';

export interface Morsel {
  /** The whole block, or some rows of it with their ids, with the scan's columns. */
  readonly batch: Batch;
  /** The wanted rows, as one or more ascending pairs of first row and end row. */
  readonly bounds: Int32Array;
  /** Each pair of `bounds` is within one series, in time order, with no NULL time. */
  readonly ordered: boolean;
  readonly hidden: Uint8Array | null;
  /** The conditions that pruning could not settle. */
  readonly filters: readonly Expr[];
}

export function boundedRows(bounds: Int32Array): number {
  let rows = 0;
  for (let at = 0; at < bounds.length; at += 2) rows += bounds[at + 1] - bounds[at];
  return rows;
}

export function hasRows(bounds: Int32Array, least: number): boolean {
  for (let at = 0; at < bounds.length && least > 0; at += 2) least -= bounds[at + 1] - bounds[at];
  return least <= 0;
}
