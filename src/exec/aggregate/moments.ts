/** The variances of floats, a run at a time. Whatever is few or not finite is left to the scalar reducer. */
import {
  mergeJointMoments,
  mergeMoments,
  type JointMoments,
  type Moments,
} from '../../functions/aggregates/moments.ts';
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
    if (!bounds || !hasRows(bounds, KERNEL_MIN_ROWS)) return super.add(args, runs);
    const [[ys, xs], nulls] = [args.map((vector) => arrayIn(vector)), eitherNull(args[0].nulls, args[1].nulls)];
    for (let run = 0; run < groups.length; run++) {
      const moments = jointMoments(xs, ys, nulls, bounds[2 * run], bounds[2 * run + 1]);
      const { x, y, products } = moments;
      if (Number.isFinite(x.squares + y.squares + x.sum + y.sum + products))
        mergeJointMoments(this.states[groups[run]] as JointMoments, moments);
      else super.add(args, { groups: groups.subarray(run, run + 1), bounds: bounds.subarray(2 * run, 2 * run + 2) });
    }
  }
}

/** The means are found relative to the first pair, so that values which are all the same deviate by exactly zero. */
function jointMoments(
  xs: Float64Array,
  ys: Float64Array,
  nulls: Uint8Array | null,
  start: number,
  end: number,
): JointMoments {
  while (nulls !== null && start < end && nulls[start]) start++;
  const firstX = xs[start];
  const firstY = ys[start];
  let count = 0;
  let driftX = 0;
  let driftY = 0;
  for (let row = start; row < end; row++) {
    if (nulls !== null && nulls[row]) continue;
    count++;
    driftX += xs[row] - firstX;
    driftY += ys[row] - firstY;
  }
  const meanX = firstX + driftX / count;
  const meanY = firstY + driftY / count;
  let squaresX = 0;
  let squaresY = 0;
  let products = 0;
  for (let row = start; row < end; row++) {
    if (nulls !== null && nulls[row]) continue;
    const dx = xs[row] - meanX;
    const dy = ys[row] - meanY;
    squaresX += dx * dx;
    squaresY += dy * dy;
    products += dx * dy;
  }
  return {
    x: { count, sum: firstX * count + driftX, squares: squaresX },
    y: { count, sum: firstY * count + driftY, squares: squaresY },
    products,
  };
}

export const MOMENTS_ACCUMULATORS = {
  plain: MomentsAccumulator,
  pooled: PooledMomentsAccumulator,
  joint: JointMomentsAccumulator,
};
