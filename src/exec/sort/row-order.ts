/** Compares single rows of different batches, for finding places in sorted ones. */
import type { SortKey } from '../../planner/expr.ts';
import { comparatorOf } from '../../types/compare.ts';
import type { Value } from '../../types/value.ts';
import { sliceVector } from '../../types/vector-ops.ts';
import { readerOf, type Batch } from '../../types/vector.ts';

export class RowOrder {
  private readonly comparators: readonly ((a: Value, b: Value) => number)[];

  /** Each key's values are in the column at its position. */
  constructor(
    readonly keys: readonly SortKey[],
    readonly positions: readonly number[],
  ) {
    this.comparators = keys.map(({ expr }) => comparatorOf(expr.type));
  }

  keyAt({ columns }: Batch, row: number): Value[] {
    return this.keys.map(({ expr }, at) =>
      readerOf(sliceVector(columns[this.positions[at]], row, row + 1), expr.type)(0),
    );
  }

  compare(a: readonly Value[], b: readonly Value[]): number {
    for (const [at, { descending, nullsFirst }] of this.keys.entries()) {
      const order =
        a[at] === null || b[at] === null
          ? (Number(a[at] === null) - Number(b[at] === null)) * (nullsFirst ? -1 : 1)
          : this.comparators[at](a[at], b[at]) * (descending ? -1 : 1);
      if (order !== 0) return order;
    }
    return 0;
  }

  /** How many rows of a sorted batch come before the key, counting those that tie with it if `withTies`. */
  countBefore(batch: Batch, key: readonly Value[], withTies: boolean): number {
    let [low, high] = [0, batch.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const order = this.compare(this.keyAt(batch, middle), key);
      if (order < 0 || (withTies && order === 0)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
