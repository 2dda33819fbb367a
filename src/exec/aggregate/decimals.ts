/** sum and avg of numerics. A group's sum is kept in a double, and whatever will not fit there in a `Decimal` beside it. */
import { averageOfDecimals } from '../../functions/aggregates/sums.ts';
import { addToGroups } from '../../runtime/group-kernels.ts';
import { reduceRuns } from '../../runtime/run-kernels.ts';
import { addDecimals, roundDecimal, POWERS_OF_TEN } from '../../types/decimal.ts';
import { exactDecimals, greatestMagnitude, type DecimalVector } from '../../types/decimal-vector.ts';
import { T } from '../../types/sql-type.ts';
import type { Decimal } from '../../types/value.ts';
import { fixedVector, readerOf, valuesOf, vectorOf, type Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { hasRows } from '../scan/morsel.ts';
import { arrayIn, emptyGroups, forEachRow, type Accumulator, type GroupRuns } from './accumulator.ts';
import { CountAccumulator } from './count.ts';
import { KERNEL_MIN_ROWS } from './floats.ts';

const { MAX_SAFE_INTEGER } = Number;
const REST_BYTES = 96;

export class DecimalSumAccumulator implements Accumulator {
  readonly width = 2;
  private readonly counts = new CountAccumulator();
  /** These are scaled by `10^scale`. */
  private sums = new Float64Array(0);
  private scale = -1;
  /** The decimals that each group's flat sum shows. It is absent while every row has shown `scale`. */
  private shown: Int32Array | undefined;
  private readonly rests = new Map<number, Decimal>();
  private groups = 0;
  /** No flat sum has a greater magnitude. */
  private bound = 0;

  constructor(private readonly kernel: 'sum' | 'avg') {}

  get bytes(): number {
    return this.counts.bytes + this.sums.byteLength + (this.shown?.byteLength ?? 0) + REST_BYTES * this.rests.size;
  }

  reserve(groups: number): void {
    this.groups = Math.max(this.groups, groups);
    this.counts.reserve(groups);
    this.sums = grown(this.sums, groups);
    this.shown &&= grown(this.shown, groups);
  }

  add(args: readonly Vector[], runs: GroupRuns): void {
    if (this.addByKernel(args[0], runs)) return;
    this.addSums(args[0], runs);
    this.counts.add(args, runs);
  }

  state(groups: number): Vector[] {
    return [...this.counts.state(groups), this.totals(groups)];
  }

  merge([counts, totals]: readonly Vector[], groups: Int32Array): void {
    this.addSums(totals, { groups, bounds: null });
    this.counts.merge([counts], groups);
  }

  finish(groups: number): Vector {
    const totals = this.totals(groups);
    if (this.kernel === 'sum') return totals;
    const counts = this.countsOf(groups);
    const averages = (valuesOf(totals, T.numeric) as (Decimal | null)[]).map(
      (total, group) => total && averageOfDecimals(total, counts[group]),
    );
    return vectorOf(averages, T.numeric);
  }

  private countsOf(groups: number): Float64Array {
    return arrayIn(this.counts.state(groups)[0]);
  }

  private totals(groups: number): Vector {
    const nulls = emptyGroups(this.countsOf(groups), groups);
    const shown = this.shown ? new Uint8Array(this.shown.subarray(0, groups)) : null;
    const flat = exactDecimals(this.sums.slice(0, groups), Math.max(this.scale, 0), Infinity, nulls, shown)!;
    if (this.rests.size === 0) return flat;
    const totals = valuesOf(flat, T.numeric) as (Decimal | null)[];
    for (const [group, rest] of this.rests) totals[group] = addDecimals(totals[group]!, rest);
    return vectorOf(totals, T.numeric);
  }

  /** The kernel for floats adds and counts at once. It is exact as long as no sum can leave the safe integers. */
  private addByKernel(vector: Vector, { groups, bounds }: GroupRuns): boolean {
    if (bounds || vector.kind !== 'decimal' || vector.shown || this.shown || vector.scale !== this.scale) return false;
    const growth = vector.bound * vector.length;
    if (this.bound + growth > MAX_SAFE_INTEGER && this.groups <= vector.length) {
      for (let group = 0; group < this.groups; group++)
        if (Math.abs(this.sums[group]) > MAX_SAFE_INTEGER / 4) this.moveToRest(group);
      this.bound = greatestMagnitude(this.sums);
    }
    const state = [this.countsOf(this.groups), this.sums];
    if (this.bound + growth > MAX_SAFE_INTEGER || !addToGroups('sumF64', groups, vector.values, vector.nulls, state))
      return false;
    this.bound += growth;
    return true;
  }

  private addSums(vector: Vector, runs: GroupRuns): void {
    this.bound = Infinity;
    if (vector.nulls?.includes(0) === false) return;
    if (vector.kind === 'decimal') {
      this.raiseScale(vector.scale);
      const factor = POWERS_OF_TEN[this.scale - vector.scale];
      if (vector.bound * factor <= MAX_SAFE_INTEGER) return this.addFlat(vector, factor, runs);
    }
    // These rows do not raise the scale of their groups' flat sums.
    this.shownByGroup();
    const read = readerOf(vector, T.numeric);
    forEachRow(runs, vector.nulls, (group, row) => this.addRest(group, read(row) as Decimal));
  }

  private addFlat(vector: DecimalVector, factor: number, runs: GroupRuns): void {
    const [{ values, nulls, shown, scale, bound, length }, { groups, bounds }] = [vector, runs];
    if (this.shown || shown || scale !== this.scale) {
      const most = this.shownByGroup();
      forEachRow(runs, nulls, (group, row) => (most[group] = Math.max(most[group], shown ? shown[row] : scale)));
    }
    const isReducible = bounds && bound * factor * length <= MAX_SAFE_INTEGER && hasRows(bounds, KERNEL_MIN_ROWS);
    const reduced = isReducible && reduceRuns('sum', [{ vector: fixedVector(values, nulls), bounds }]);
    if (reduced) this.addScaled(reduced.results, null, factor, { groups, bounds: null });
    else this.addScaled(values, nulls, factor, runs);
  }

  private addScaled(
    values: Float64Array,
    nulls: Uint8Array | null,
    factor: number,
    { groups, bounds }: GroupRuns,
  ): void {
    const { sums } = this;
    for (let run = 0; run < groups.length; run++) {
      const group = groups[run];
      const end = bounds !== null ? bounds[2 * run + 1] : run + 1;
      for (let row = bounds !== null ? bounds[2 * run] : run; row < end; row++) {
        if (nulls !== null && nulls[row]) continue;
        const value = values[row] * factor;
        if (Math.abs(sums[group] + value) > MAX_SAFE_INTEGER) this.moveToRest(group);
        sums[group] += value;
      }
    }
  }

  private raiseScale(scale: number): void {
    if (scale <= this.scale) return;
    if (this.scale >= 0) {
      const [{ sums }, factor] = [this, POWERS_OF_TEN[scale - this.scale]];
      this.shownByGroup();
      for (let group = 0; group < this.groups; group++) {
        if (Math.abs(sums[group] * factor) > MAX_SAFE_INTEGER) this.moveToRest(group);
        sums[group] *= factor;
      }
    }
    this.scale = scale;
  }

  /** From now on, each group has its own count of decimals. */
  private shownByGroup(): Int32Array {
    const [{ scale }, counts] = [this, this.shown ? undefined : this.countsOf(this.groups)];
    return (this.shown ??= Int32Array.from(counts!, (count) => (count > 0 ? scale : 0)));
  }

  private moveToRest(group: number): void {
    const sum = { digits: BigInt(this.sums[group]), scale: this.scale };
    this.addRest(group, roundDecimal(sum, this.shown?.[group] ?? this.scale));
    this.sums[group] = 0;
  }

  private addRest(group: number, value: Decimal): void {
    const rest = this.rests.get(group);
    this.rests.set(group, rest ? addDecimals(rest, value) : value);
  }
}
