/**
 * first, last, and min and max of the types that have no kernel: aggregates that pick one row of each group.
 *
 * Each batch is cut down to its groups' best rows, which are held as vectors. When many have piled up, they are joined
 * and cut down again. Rows are only ever compared within one vector, so no value is boxed.
 */
import type { AggregateFunction } from '../../functions/definition.ts';
import { compareLongs, rowComparator } from '../../types/row-compare.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { batchBytes, concatBatches, takeBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, fixedVector, wordsOf, type Batch, type Vector } from '../../types/vector.ts';
import { compacted, takePadded } from '../batches.ts';
import { grown } from '../hash/grow.ts';
import { arrayIn, type Accumulator, type GroupRuns } from './accumulator.ts';

type Picks = NonNullable<AggregateFunction['picks']>;

export class PickAccumulator implements Accumulator {
  readonly width: number;
  /** Each row is its group and then the arguments, in the order of their arrival. */
  private held: Batch[] = [];
  private heldRows = 0;
  private heldBytes = 0;
  private groups = 0;
  /** For each group, its best row in the batch at hand. It is -1 between batches. */
  private best = new Int32Array(0);

  constructor(
    private readonly picks: Picks,
    private readonly types: readonly SqlType[],
  ) {
    this.width = types.length;
  }

  get bytes(): number {
    return this.best.byteLength + 2 * this.heldBytes;
  }

  reserve(groups: number): void {
    this.groups = Math.max(this.groups, groups);
    this.best = grown(this.best, groups, -1);
  }

  add(args: readonly Vector[], runs: GroupRuns): void {
    this.hold(args, runs);
    if (this.heldRows > 2 * this.groups + BATCH_ROWS || this.held.length > this.groups + 64) this.reduce();
  }

  state(groups: number): Vector[] {
    if (this.held.length > 1) this.reduce();
    const [{ length, columns } = { length: 0, columns: [] }] = this.held;
    const rows = new Int32Array(groups).fill(-1);
    if (length > 0) arrayIn<Int32Array>(columns[0]).forEach((group, row) => (rows[group] = row));
    const types = this.types.map((type) => ({ type }));
    return [...takePadded({ length, columns: columns.slice(1) }, types, rows).columns];
  }

  merge(state: readonly Vector[], groups: Int32Array): void {
    this.add(state, { groups, bounds: null });
  }

  finish(groups: number): Vector {
    return this.state(groups)[0];
  }

  private reduce(): void {
    const [groups, ...args] = concatBatches(this.held).columns;
    [this.held, this.heldRows, this.heldBytes] = [[], 0, 0];
    this.hold(args, { groups: arrayIn<Int32Array>(groups), bounds: null });
  }

  private hold(args: readonly Vector[], runs: GroupRuns): void {
    const { best } = this;
    const groups = this.findBest(args[args.length - 1], runs);
    if (groups.length === 0) return;
    const rows = new Int32Array(groups.length);
    for (let at = 0; at < rows.length; at++) {
      rows[at] = best[groups[at]];
      best[groups[at]] = -1;
    }
    const taken = takeBatch({ length: args[0].length, columns: args }, rows).columns.map(compacted);
    const batch = { length: rows.length, columns: [fixedVector(groups), ...taken] };
    this.held.push(batch);
    this.heldRows += batch.length;
    this.heldBytes += batchBytes(batch);
  }

  /** Fills in `best`, and returns the groups that have a row. */
  private findBest(keys: Vector, { groups, bounds }: GroupRuns): Int32Array {
    const [{ best }, { nulls }] = [this, keys];
    const sign = this.picks.end === 'greatest' ? 1 : -1;
    const tiesWin = this.picks.amongTies === 'last';
    // Times and numerics are the usual keys, so their comparisons stand in the loop itself.
    const longs = keys.kind === 'fixed' && keys.values instanceof BigInt64Array ? wordsOf(keys.values) : null;
    const scaled = keys.kind === 'decimal' ? keys.values : null;
    const compare = rowComparator(keys, this.types[this.types.length - 1]);
    const found = new Int32Array(groups.length);
    let count = 0;
    for (let run = 0; run < groups.length; run++) {
      const group = groups[run];
      const end = bounds !== null ? bounds[2 * run + 1] : run + 1;
      let leader = best[group];
      for (let row = bounds !== null ? bounds[2 * run] : run; row < end; row++) {
        if (nulls !== null && nulls[row]) continue;
        if (leader < 0) {
          found[count++] = group;
          leader = row;
          continue;
        }
        const order =
          longs !== null
            ? compareLongs(longs, row, leader)
            : scaled !== null
              ? scaled[row] - scaled[leader]
              : compare(row, leader);
        if (order === 0 ? tiesWin : order * sign > 0) leader = row;
      }
      best[group] = leader;
    }
    return found.slice(0, count);
  }
}
