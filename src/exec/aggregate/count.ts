import { addToGroups } from '../../runtime/group-kernels.ts';
import { fixedVector, wordsOf, type Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { arrayIn, type Accumulator, type GroupRuns } from './accumulator.ts';

function countEach(counts: Float64Array, groups: Int32Array): void {
  for (let row = 0; row < groups.length; row++) counts[groups[row]]++;
}

export class CountAccumulator implements Accumulator {
  readonly width = 1;
  private counts = new Float64Array(0);

  get bytes(): number {
    return this.counts.byteLength;
  }

  reserve(groups: number): void {
    this.counts = grown(this.counts, groups);
  }

  add(args: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const { counts } = this;
    const nulls = args.length > 0 ? args[0].nulls : null;
    if (!bounds && addToGroups('count', groups, null, nulls, [counts])) return;
    if (!bounds && !nulls) return countEach(counts, groups);
    for (let run = 0; run < groups.length; run++) {
      const start = bounds ? bounds[2 * run] : run;
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      let count = end - start;
      if (nulls) for (let row = start; row < end; row++) count -= nulls[row];
      counts[groups[run]] += count;
    }
  }

  state(groups: number): Vector[] {
    return [fixedVector(this.counts.subarray(0, groups))];
  }

  merge(state: readonly Vector[], groups: Int32Array): void {
    const [{ counts }, partial] = [this, arrayIn(state[0])];
    for (let row = 0; row < groups.length; row++) counts[groups[row]] += partial[row];
  }

  finish(groups: number): Vector {
    const values = new BigInt64Array(groups);
    const words = wordsOf(values);
    for (let group = 0; group < groups; group++) {
      words[2 * group] = this.counts[group];
      words[2 * group + 1] = this.counts[group] / 2 ** 32;
    }
    return fixedVector(values);
  }
}
