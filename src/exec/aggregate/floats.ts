/** sum, avg, min and max of floats. */
import { addToGroups } from '../../runtime/group-kernels.ts';
import { reduceRuns, type Reduction } from '../../runtime/run-kernels.ts';
import { SqlError } from '../../types/errors.ts';
import { fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { grown } from '../hash/grow.ts';
import { hasRows } from '../scan/morsel.ts';
import { arrayIn, emptyGroups, type Accumulator, type BlockRuns, type GroupRuns } from './accumulator.ts';

/** Fewer rows than this are added one by one, which rounds a small sum exactly as PostgreSQL does. */
export const KERNEL_MIN_ROWS = 1024;

const START = { sum: -0, avg: 0, min: NaN, max: -Infinity };

function addChecked(sum: number, value: number): number {
  const result = sum + value;
  if (result - result !== 0 && sum - sum === 0 && value - value === 0)
    throw new SqlError('22003', 'value out of range: overflow');
  return result;
}

/** NaN is greater than every number. */
function combine(reduction: Reduction, current: number, value: number): number {
  if (reduction === 'sum') return addChecked(current, value);
  if (reduction === 'min') return current < value || value !== value ? current : value;
  return current > value || current !== current ? current : value;
}

export class FloatAccumulator implements Accumulator {
  readonly width = 2;
  private values = new Float64Array(0);
  private counts = new Float64Array(0);
  private readonly reduction: Reduction;

  constructor(private readonly kernel: Reduction | 'avg') {
    this.reduction = kernel === 'avg' ? 'sum' : kernel;
  }

  get bytes(): number {
    return 2 * this.values.byteLength;
  }

  reserve(groups: number): void {
    this.values = grown(this.values, groups, START[this.kernel]);
    this.counts = grown(this.counts, groups);
  }

  add([vector]: readonly Vector[], { groups, bounds }: GroupRuns): void {
    const floats = vector as FixedVector<Float64Array>;
    const reduced =
      bounds && hasRows(bounds, KERNEL_MIN_ROWS) && reduceRuns(this.reduction, [{ vector: floats, bounds }]);
    if (reduced) return this.fold(reduced.results, reduced.counts, groups);
    const { values: input, nulls } = floats;
    const { values, counts, reduction } = this;
    if (!bounds && reduction === 'sum' && addToGroups('sumF64', groups, input, nulls, [counts, values])) return;
    for (let run = 0; run < groups.length; run++) {
      const group = groups[run];
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      let value = values[group];
      let count = 0;
      for (let row = bounds ? bounds[2 * run] : run; row < end; row++) {
        if (nulls && nulls[row]) continue;
        value = combine(reduction, value, input[row]);
        count++;
      }
      values[group] = value;
      counts[group] += count;
    }
  }

  addJoined(blocks: readonly BlockRuns[], [position]: readonly number[], groups: Int32Array): boolean {
    const parts = blocks.map(({ batch, bounds }) => ({
      vector: batch.columns[position] as FixedVector<Float64Array>,
      bounds,
    }));
    const reduced = reduceRuns(this.reduction, parts);
    if (reduced) this.fold(reduced.results, reduced.counts, groups);
    return reduced !== undefined;
  }

  private fold(partials: Float64Array, partialCounts: Float64Array, groups: Int32Array): void {
    const { values, counts, reduction } = this;
    for (let i = 0; i < groups.length; i++) {
      const group = groups[i];
      const count = partialCounts[i];
      if (count === 0) continue;
      values[group] = combine(reduction, values[group], partials[i]);
      counts[group] += count;
    }
  }

  state(groups: number): Vector[] {
    return [this.values, this.counts].map((array) => fixedVector(array.subarray(0, groups)));
  }

  merge([values, counts]: readonly Vector[], groups: Int32Array): void {
    this.fold(arrayIn(values), arrayIn(counts), groups);
  }

  finish(groups: number): Vector {
    const { counts } = this;
    const results = this.values.slice(0, groups);
    if (this.kernel === 'avg') for (let group = 0; group < groups; group++) results[group] /= counts[group];
    return fixedVector(results, emptyGroups(counts, groups));
  }
}
