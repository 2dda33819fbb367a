/** sum, avg, min and max of 32-bit and 64-bit integers, exact and without BigInt in the loops. */
import { averageOfIntegers } from '../../functions/aggregates/index.ts';
import { addToGroups } from '../../runtime/group-kernels.ts';
import { sumWords } from '../../runtime/kernels.ts';
import { exactDecimals } from '../../types/decimal-vector.ts';
import { outOfRange } from '../../types/errors.ts';
import { longsToFloats } from '../../types/longs.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { fixedVector, vectorOf, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { arrayIn, emptyGroups, type Accumulator, type GroupRuns } from './accumulator.ts';

type Integers = FixedVector<Int32Array | BigInt64Array>;

const WORD = 2 ** 32;
const SIGN = 1 << 31;
const KERNEL_MIN_ROWS = 512;

/** The words of the first `groups` values, as one 64-bit value each. */
function longsOf(words: Int32Array, groups: number): Vector {
  return fixedVector(new BigInt64Array(words.buffer, 0, groups));
}

function widthOf(values: Integers['values']): 'I32' | 'I64' {
  return values instanceof Int32Array ? 'I32' : 'I64';
}

function addWords(words: Int32Array, tops: Int32Array, group: number, low: number, high: number): void {
  const lowSum = (words[2 * group] >>> 0) + low;
  const highSum = words[2 * group + 1] + high + Math.floor(lowSum / WORD);
  words[2 * group] = lowSum;
  words[2 * group + 1] = highSum;
  if (highSum !== (highSum | 0)) tops[group] += (highSum - (highSum | 0)) / WORD;
}

/** A group's sum is the signed 64-bit value of its two `words`, plus its `tops` times 2^64. */
export class IntegerSumAccumulator implements Accumulator {
  readonly width = 3;
  private counts = new Float64Array(0);
  private words = new Int32Array(0);
  private tops = new Int32Array(0);

  constructor(
    private readonly kernel: 'sum' | 'avg',
    private readonly resultType: SqlType,
  ) {}

  get bytes(): number {
    return this.counts.byteLength + this.words.byteLength + this.tops.byteLength;
  }

  reserve(groups: number): void {
    this.counts = grown(this.counts, groups);
    this.words = grown(this.words, 2 * groups);
    this.tops = grown(this.tops, groups);
  }

  add([vector]: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const { values, nulls } = vector as Integers;
    if (bounds) return this.addRuns(values, nulls, groups, bounds);
    if (addToGroups(`sum${widthOf(values)}`, groups, values, nulls, [this.counts, this.words])) return;
    if (values instanceof Int32Array) this.addInts(values, nulls, groups);
    else this.addLongs(wordsOf(values), nulls, groups);
  }

  private addInts(values: Int32Array, nulls: Uint8Array | null, groups: Int32Array): void {
    const { counts, words, tops } = this;
    for (let row = 0; row < groups.length; row++) {
      if (nulls !== null && nulls[row]) continue;
      const group = groups[row];
      const low = words[2 * group];
      const sum = (low + values[row]) | 0;
      counts[group]++;
      // While the low word keeps its top bit, nothing carries.
      if ((sum ^ low) >= 0) words[2 * group] = sum;
      else addWords(words, tops, group, values[row], 0);
    }
  }

  private addLongs(values: Int32Array, nulls: Uint8Array | null, groups: Int32Array): void {
    const { counts, words, tops } = this;
    for (let row = 0; row < groups.length; row++) {
      if (nulls !== null && nulls[row]) continue;
      counts[groups[row]]++;
      addWords(words, tops, groups[row], values[2 * row] >>> 0, values[2 * row + 1]);
    }
  }

  /** A run is no longer than a block, so the sums of its words are exact as floats. */
  private addRuns(values: Integers['values'], nulls: Uint8Array | null, groups: Int32Array, bounds: Int32Array): void {
    const wide = values instanceof BigInt64Array;
    const words = wide ? wordsOf(values) : values;
    for (let run = 0; run < groups.length; run++) {
      const start = bounds[2 * run];
      const end = bounds[2 * run + 1];
      const totals = nulls || end - start < KERNEL_MIN_ROWS ? undefined : sumWords(values.subarray(start, end));
      let count = totals ? end - start : 0;
      let low = totals ? totals.low : 0;
      let high = totals ? totals.high : 0;
      for (let row = start; !totals && row < end; row++) {
        if (nulls && nulls[row]) continue;
        count++;
        low += wide ? words[2 * row] >>> 0 : words[row];
        if (wide) high += words[2 * row + 1];
      }
      this.counts[groups[run]] += count;
      addWords(this.words, this.tops, groups[run], low, high);
    }
  }

  state(groups: number): Vector[] {
    const { counts, words, tops } = this;
    return [fixedVector(counts.subarray(0, groups)), longsOf(words, groups), fixedVector(tops.subarray(0, groups))];
  }

  merge(state: readonly Vector[], groups: Int32Array): void {
    const [counts, words, tops] = [arrayIn(state[0]), wordsOf(arrayIn(state[1])), arrayIn<Int32Array>(state[2])];
    for (let row = 0; row < groups.length; row++) {
      const group = groups[row];
      if (this.counts[group] === 0) {
        this.words[2 * group] = words[2 * row];
        this.words[2 * group + 1] = words[2 * row + 1];
      } else {
        addWords(this.words, this.tops, group, words[2 * row] >>> 0, words[2 * row + 1]);
      }
      this.counts[group] += counts[row];
      this.tops[group] += tops[row];
    }
  }

  finish(groups: number): Vector {
    const sums = new BigInt64Array(this.words.buffer, 0, groups);
    if (this.resultType.name === 'int8') {
      if (this.tops.some(Boolean)) throw outOfRange('bigint');
      return fixedVector(sums.slice(), emptyGroups(this.counts, groups));
    }
    const isShortSum = this.kernel === 'sum' && !this.tops.some(Boolean);
    const flat = isShortSum && exactDecimals(longsToFloats(sums), 0, Infinity, emptyGroups(this.counts, groups));
    if (flat) return flat;
    const resultOf = (low: bigint, group: number): Value => {
      if (this.counts[group] === 0) return null;
      const sum = this.tops[group] === 0 ? low : low + (BigInt(this.tops[group]) << 64n);
      return this.kernel === 'avg' ? averageOfIntegers(sum, this.counts[group]) : { digits: sum, scale: 0 };
    };
    return vectorOf(Array.from(sums, resultOf), this.resultType);
  }
}

/** The state of an `IntegerSumAccumulator` whose sums are these safe integers. */
export function integerSumState(sums: Float64Array, counts: Vector): Vector[] {
  return [counts, fixedVector(BigInt64Array.from(sums, BigInt)), fixedVector(new Int32Array(sums.length))];
}

export class IntegerExtremeAccumulator implements Accumulator {
  readonly width = 1;
  /** The low and high word of each group's value. */
  private words = new Int32Array(0);
  private counts = new Float64Array(0);
  /** Turning over every bit reverses the order. */
  private readonly flip: number;

  constructor(
    private readonly kernel: 'min' | 'max',
    private readonly type: SqlType,
  ) {
    this.flip = kernel === 'max' ? 0 : -1;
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
    const input = wide ? wordsOf(values) : values;
    const { words, counts, flip } = this;
    if (!bounds && addToGroups(`${this.kernel}${widthOf(values)}`, groups, values, nulls, [counts, words])) return;
    for (let run = 0; run < groups.length; run++) {
      const group = groups[run];
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      for (let row = bounds ? bounds[2 * run] : run; row < end; row++) {
        if (nulls && nulls[row]) continue;
        const low = wide ? input[2 * row] : input[row];
        const high = wide ? input[2 * row + 1] : low >> 31;
        const best = words[2 * group + 1];
        const wins =
          high === best ? (low ^ flip ^ SIGN) > (words[2 * group] ^ flip ^ SIGN) : (high ^ flip) > (best ^ flip);
        if (!wins && counts[group] > 0) continue;
        words[2 * group] = low;
        words[2 * group + 1] = high;
        counts[group] = 1;
      }
    }
  }

  state(groups: number): Vector[] {
    return [{ ...longsOf(this.words, groups), nulls: emptyGroups(this.counts, groups) }];
  }

  merge(state: readonly Vector[], groups: Int32Array): void {
    this.add(state, { groups, bounds: null });
  }

  finish(groups: number): Vector {
    const words = this.words.slice(0, 2 * groups);
    const values =
      layoutOf(this.type) === 'i64' ? new BigInt64Array(words.buffer) : words.filter((_, at) => at % 2 === 0);
    return fixedVector(values, emptyGroups(this.counts, groups));
  }
}
