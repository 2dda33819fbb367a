/**
 * Turns away most rows of a top-N for each group before they are sorted. Each group keeps a heap of the N best values
 * of the first sort key that it has seen. A row whose value is worse than all of those has N rows before it.
 */
import type { Expr, SortKey } from '../../planner/expr.ts';
import type { Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { KeyTable } from '../hash/key-table.ts';
import { hasOrderedDoubles, orderedDoubles } from './doubles.ts';

/** Past this many values in all, the heaps outgrow the processor's cache, and the groups are too small to gain from them. */
const MOST_VALUES = 2 ** 18;

export class GroupCutoffs {
  private readonly groups: KeyTable;
  /** Group g has `[g × keep, (g + 1) × keep)`, with its worst value first. Lower values are better. */
  private heaps = new Float64Array(0);

  private constructor(
    groups: readonly Expr[],
    private readonly key: SortKey,
    private readonly keep: number,
  ) {
    this.groups = new KeyTable(groups.map(({ type }) => type));
  }

  static of(groups: readonly Expr[], [key]: readonly SortKey[], keep: number): GroupCutoffs | undefined {
    return groups.length > 0 && key && hasOrderedDoubles(key.expr.type)
      ? new GroupCutoffs(groups, key, keep)
      : undefined;
  }

  /** The rows that may still be kept. Undefined once there are too many groups, after which it is of no more use. */
  contenders(groups: readonly Vector[], keys: Vector): Int32Array | undefined {
    const [{ keep }, { descending, nullsFirst }] = [this, this.key];
    const ids = this.groups.insert(groups, keys.length);
    if (this.groups.size * keep > MOST_VALUES) return undefined;
    const heaps = (this.heaps = grown(this.heaps, this.groups.size * keep, Infinity));
    const values = orderedDoubles(keys, nullsFirst === descending ? Infinity : -Infinity);
    for (let row = 0; row < ids.length; row++) {
      if (descending) values[row] = -values[row];
      if (values[row] < heaps[ids[row] * keep]) replaceWorst(heaps, ids[row] * keep, keep, values[row]);
    }
    let count = 0;
    for (let row = 0; row < ids.length; row++) if (values[row] <= heaps[ids[row] * keep]) ids[count++] = row;
    return ids.subarray(0, count);
  }
}

function replaceWorst(heaps: Float64Array, first: number, size: number, value: number): void {
  let at = 0;
  for (let child = 1; child < size; child = 2 * at + 1) {
    if (child + 1 < size && heaps[first + child + 1] > heaps[first + child]) child++;
    if (heaps[first + child] <= value) break;
    heaps[first + at] = heaps[first + child];
    at = child;
  }
  heaps[first + at] = value;
}
