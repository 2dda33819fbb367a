/** sum, avg, min and max of 32-bit and 64-bit integers, exact and without BigInt in the loops. */
import { averageOfIntegers } from '../../functions/aggregates/index.ts';
import { outOfRange } from '../../types/errors.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { fixedVector, vectorOf, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { emptyGroups, type Accumulator, type GroupRuns } from './accumulator.ts';

type Integers = FixedVector<Int32Array | BigInt64Array>;

const WORD = 2 ** 32;
/** A limb below this stays exact when a batch's worth of words is added to it. */
const CARRY_AT = 2 ** 51;
/** For each group: the count, then limbs worth 1, 2^32 and 2^64. */
const STRIDE = 4;

export class IntegerSumAccumulator implements Accumulator<Float64Array> {
  private sums = new Float64Array(0);

  constructor(
    private readonly kernel: 'sum' | 'avg',
    private readonly resultType: SqlType,
  ) {}

  get bytes(): number {
    return this.sums.byteLength;
  }

  reserve(groups: number): void {
    this.sums = grown(this.sums, STRIDE * groups);
  }

  add([vector]: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const { values, nulls } = vector as Integers;
    const wide = values instanceof BigInt64Array;
    const words = wide ? wordsOf(values) : values;
    for (let run = 0; run < groups.length; run++) {
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      let count = 0;
      let low = 0;
      let high = 0;
      for (let row = bounds ? bounds[2 * run] : run; row < end; row++) {
        if (nulls && nulls[row]) continue;
        count++;
        low += wide ? words[2 * row] >>> 0 : words[row];
        if (wide) high += words[2 * row + 1];
      }
      this.addLimbs(STRIDE * groups[run], count, low, high);
    }
  }

  private addLimbs(at: number, count: number, low: number, high: number): void {
    const { sums } = this;
    sums[at] += count;
    if (Math.abs((sums[at + 1] += low)) > CARRY_AT) this.carry(at + 1);
    if (Math.abs((sums[at + 2] += high)) > CARRY_AT) this.carry(at + 2);
  }

  private carry(limb: number): void {
    const carried = Math.floor(this.sums[limb] / WORD);
    this.sums[limb] -= carried * WORD;
    this.sums[limb + 1] += carried;
  }

  state(): Float64Array {
    return this.sums;
  }

  merge(sums: Float64Array, groups: Int32Array): void {
    for (let group = 0, at = 0; group < groups.length; group++, at += STRIDE) {
      this.addLimbs(STRIDE * groups[group], sums[at], sums[at + 1], sums[at + 2]);
      this.sums[STRIDE * groups[group] + 3] += sums[at + 3];
    }
  }

  finish(groups: number): Vector {
    return vectorOf(
      Array.from({ length: groups }, (_, group) => this.result(STRIDE * group)),
      this.resultType,
    );
  }

  private result(at: number): Value {
    const { sums } = this;
    if (sums[at] === 0) return null;
    const low = BigInt(sums[at + 1]);
    const sum =
      sums[at + 2] === 0 && sums[at + 3] === 0
        ? low
        : low + (BigInt(sums[at + 2]) << 32n) + (BigInt(sums[at + 3]) << 64n);
    if (this.kernel === 'avg') return averageOfIntegers(sum, sums[at]);
    if (this.resultType.name === 'numeric') return { digits: sum, scale: 0 };
    if (sum !== BigInt.asIntN(64, sum)) throw outOfRange('bigint');
    return sum;
  }
}

interface ExtremeState {
  /** The low and high word of each group's value. */
  readonly words: Int32Array;
  readonly counts: Float64Array;
}

export class IntegerExtremeAccumulator implements Accumulator<ExtremeState> {
  private words = new Int32Array(0);
  private counts = new Float64Array(0);
  private readonly sign: number;

  constructor(
    kernel: 'min' | 'max',
    private readonly type: SqlType,
  ) {
    this.sign = kernel === 'max' ? 1 : -1;
  }

  get bytes(): number {
    return 2 * this.counts.byteLength;
  }

  reserve(groups: number): void {
    this.words = grown(this.words, 2 * groups);
    this.counts = grown(this.counts, groups);
  }

  add([vector]: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const { values, nulls } = vector as Integers;
    const wide = values instanceof BigInt64Array;
    const words = wide ? wordsOf(values) : values;
    for (let run = 0; run < groups.length; run++) {
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      for (let row = bounds ? bounds[2 * run] : run; row < end; row++) {
        if (nulls && nulls[row]) continue;
        if (wide) this.offer(groups[run], words[2 * row], words[2 * row + 1]);
        else this.offer(groups[run], words[row], words[row] >> 31);
      }
    }
  }

  private offer(group: number, low: number, high: number): void {
    const { words, counts } = this;
    const order = high - words[2 * group + 1] || (low >>> 0) - (words[2 * group] >>> 0);
    if (order * this.sign <= 0 && counts[group] > 0) return;
    words[2 * group] = low;
    words[2 * group + 1] = high;
    counts[group] = 1;
  }

  state(): ExtremeState {
    return { words: this.words, counts: this.counts };
  }

  merge({ words, counts }: ExtremeState, groups: Int32Array): void {
    for (let group = 0; group < groups.length; group++) {
      if (counts[group] > 0) this.offer(groups[group], words[2 * group], words[2 * group + 1]);
    }
  }

  finish(groups: number): Vector {
    const words = this.words.slice(0, 2 * groups);
    const values =
      layoutOf(this.type) === 'i64' ? new BigInt64Array(words.buffer) : words.filter((_, at) => at % 2 === 0);
    return fixedVector(values, emptyGroups(this.counts, groups));
  }
}
