/** The variances of floats, a run at a time. Whatever is few or not finite is left to the scalar reducer. */
import { mergeMoments, type JointMoments, type Moments } from '../../functions/aggregates/moments.ts';
import { momentsOfRuns } from '../../runtime/run-kernels.ts';
import type { FixedVector, Vector } from '../../types/vector.ts';
import { eitherNull } from '../expr/evaluator.ts';
import { hasRows } from '../scan/morsel.ts';
import { arrayIn, type GroupRuns } from './accumulator.ts';
import { KERNEL_MIN_ROWS } from './floats.ts';
import { ScalarAccumulator } from './scalar.ts';

class MomentsAccumulator extends ScalarAccumulator {
  override add(args: readonly Vector[], runs: GroupRuns): void {
    const { groups, bounds } = runs;
    const found =
      bounds && hasRows(bounds, KERNEL_MIN_ROWS) && momentsOfRuns(args[0] as FixedVector<Float64Array>, bounds);
    if (!found) return super.add(args, runs);
    const { counts, sums, squares } = found;
    for (let run = 0; run < groups.length; run++) {
      if (counts[run] === 0) continue;
      mergeMoments(this.states[groups[run]] as Moments, { count: counts[run], sum: sums[run], squares: squares[run] });
    }
  }
}

/** Each row has the squared deviations, the count and the sum of a set of values. */
class PooledMomentsAccumulator extends ScalarAccumulator {
  override add(args: readonly Vector[], runs: GroupRuns): void {
    if (args.some(({ nulls }) => nulls)) return super.add(args, runs);
    const { groups, bounds } = runs;
    const [squares, counts, sums] = args.map((vector) => arrayIn(vector));
    for (let run = 0; run < groups.length; run++) {
      const start = bounds ? bounds[2 * run] : run;
      const end = bounds ? bounds[2 * run + 1] : run + 1;
      const moments = pooled(squares, counts, sums, start, end);
      if (Number.isFinite(moments.squares)) mergeMoments(this.states[groups[run]] as Moments, moments);
      else super.add(args, { groups: groups.subarray(run, run + 1), bounds: Int32Array.of(start, end) });
    }
  }
}

function pooled(own: Float64Array, counts: Float64Array, sums: Float64Array, start: number, end: number): Moments {
  let count = 0;
  let sum = 0;
  for (let row = start; row < end; row++) {
    count += counts[row];
    sum += sums[row];
  }
  const mean = sum / count;
  let squares = 0;
  for (let row = start; row < end; row++) {
    const gap = sums[row] / counts[row] - mean;
    squares += own[row] + counts[row] * gap * gap;
  }
  return { count, sum, squares };
}

/** Its arguments are Y and X. */
class JointMomentsAccumulator extends ScalarAccumulator {
  override add(args: readonly Vector[], runs: GroupRuns): void {
    const { groups, bounds } = runs;
    if (!bounds) return super.add(args, runs);
    const [[ys, xs], nulls] = [args.map((vector) => arrayIn(vector)), eitherNull(args[0].nulls, args[1].nulls)];
    for (let run = 0; run < groups.length; run++) {
      const moments = this.states[groups[run]] as JointMoments;
      if (!addPairs(moments, xs, ys, nulls, bounds[2 * run], bounds[2 * run + 1]))
        super.add(args, { groups: groups.subarray(run, run + 1), bounds: bounds.subarray(2 * run, 2 * run + 2) });
    }
  }
}

/** Takes the steps of `addJointMoment`, to the same last digit. It changes nothing unless the results are finite. */
function addPairs(
  moments: JointMoments,
  xs: Float64Array,
  ys: Float64Array,
  nulls: Uint8Array | null,
  start: number,
  end: number,
): boolean {
  const { x, y } = moments;
  let { count, sum: sumX, squares: squaresX } = x;
  let { sum: sumY, squares: squaresY } = y;
  let { products } = moments;
  for (let row = start; row < end; row++) {
    if (nulls !== null && nulls[row]) continue;
    const scale = ++count > 1 ? 1 / (count * (count - 1)) : 0;
    const dx = xs[row] * count - (sumX += xs[row]);
    const dy = ys[row] * count - (sumY += ys[row]);
    squaresX += dx * dx * scale;
    squaresY += dy * dy * scale;
    products += dx * dy * scale;
  }
  if (!Number.isFinite(sumX + sumY + squaresX + squaresY + products)) return false;
  x.count = y.count = count;
  x.sum = sumX;
  y.sum = sumY;
  x.squares = squaresX;
  y.squares = squaresY;
  moments.products = products;
  return true;
}

export const MOMENTS_ACCUMULATORS = {
  plain: MomentsAccumulator,
  pooled: PooledMomentsAccumulator,
  joint: JointMomentsAccumulator,
};
