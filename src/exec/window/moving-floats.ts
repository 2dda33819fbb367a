/** sum, avg, min and max of float8 over a few rows before and after each, as one loop for each batch. */
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { FrameBound, WindowCall } from '../../planner/plan.ts';
import { greatestMagnitude } from '../../types/decimal-vector.ts';
import { fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { compileExpr, constantOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { FLOAT_DIRECT_ROWS, type Input } from './calls.ts';

/** The sum of a frame of such values cannot overflow. */
const LARGEST_VALUE = 1e300;

/** How many rows after the current one a bound lies, or NaN. */
function stepOf({ kind, offset }: FrameBound, scope: Scope): number {
  if (kind === 'currentRow') return 0;
  return (kind === 'preceding' ? -1 : 1) * Number(offset && constantOf(offset, scope)?.value);
}

/** The result is called for consecutive ranges of rows. Values that are not finite are left to the scalar reducer. */
export function movingFloatsOf(
  { fn, args, frame, filter }: WindowCall,
  { batch, columns, rows, scope }: Input,
): ((start: number, end: number) => Vector) | undefined {
  const { kernel } = functionByKey<AggregateFunction>(fn);
  if (!kernel || kernel === 'count' || args[0].type.name !== 'float8' || filter) return undefined;
  const [first, last] = [stepOf(frame.start, scope), stepOf(frame.end, scope)];
  if (frame.unit !== 'rows' || frame.exclude !== 'none' || !(last - first < FLOAT_DIRECT_ROWS)) return undefined;
  const { values, nulls } = compileExpr(args[0], columns, scope)(batch, null) as FixedVector<Float64Array>;
  if (!(greatestMagnitude(values) < LARGEST_VALUE)) return undefined;
  const initial = { sum: -0, avg: 0, min: Infinity, max: -Infinity }[kernel];
  const [adds, sign] = [kernel === 'sum' || kernel === 'avg', kernel === 'min' ? -1 : 1];
  let partition = rows.partitionFrom(0);
  return (start, end) => {
    const [results, empty] = [new Float64Array(end - start), new Uint8Array(end - start)];
    for (let row = start; row < end; row++) {
      while (row >= partition.end) partition = rows.partitionFrom(partition.end);
      let result = initial;
      let count = 0;
      for (
        let at = Math.max(row + first, partition.start), to = Math.min(row + last + 1, partition.end);
        at < to;
        at++
      ) {
        if (nulls !== null && nulls[at]) continue;
        count++;
        if (adds) result += values[at];
        else if (sign * values[at] >= sign * result) result = values[at];
      }
      if (count === 0) empty[row - start] = 1;
      else results[row - start] = kernel === 'avg' ? result / count : result;
    }
    return fixedVector(results, empty.includes(1) ? empty : null);
  };
}
