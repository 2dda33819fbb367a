/** The kernels that reduce runs of floats. Only the rows that the runs cover are copied into their memory. */
import type { FixedVector } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';
import { KERNEL_ROWS } from './kernels.ts';

export type Reduction = 'sum' | 'min' | 'max';

/** Run i is rows `[bounds[2i], bounds[2i + 1])`. Runs ascend and do not overlap. */
export interface FloatRuns {
  readonly vector: FixedVector<Float64Array>;
  readonly bounds: Int32Array;
}

/** The most rows that the runs of several vectors may have together. */
export const MOST_JOINED_ROWS = KERNEL_ROWS / 2;
/** A gap between runs that is cheaper to copy than to step over. */
const SMALL_GAP_BYTES = 2048;

// Six areas of 8 bytes a row, with room for the kernels to read and write a little past the end.
const AREA = KERNEL_ROWS * 8 + 1024;
const { wasm, buffer, ints, base, copyIn } = instantiateKernels(6 * AREA);
const [VALUES, BOUNDS, FLAGS, OUT, COUNTS, SQUARES] = [0, 1, 2, 3, 4, 5].map((area) => base + area * AREA);

const bytes = new Uint8Array(buffer);
const floats = new Float64Array(buffer);

const IDENTITY = { sum: -0, min: Infinity, max: -Infinity };
const REDUCE = { sum: wasm.sumRuns, min: wasm.minRuns, max: wasm.maxRuns };
const reduced = { results: floats.subarray(OUT / 8), counts: floats.subarray(COUNTS / 8) };
const moments = { counts: reduced.counts, sums: reduced.results, squares: floats.subarray(SQUARES / 8) };

/** Copies the runs in, one after another, and writes their new bounds. Narrow runs get their bases in `OUT`. */
function layOut(parts: readonly FloatRuns[], isNarrow: boolean, hasNulls: boolean): number {
  const width = isNarrow ? 1 : 8;
  const gap = parts.length === 1 ? SMALL_GAP_BYTES / width : 1;
  let runs = 0;
  let end = 0;
  for (const { vector, bounds } of parts) {
    const { values, nulls, narrow } = vector;
    for (let next = 0; next < bounds.length;) {
      const from = bounds[next];
      // Shared memory is copied a byte at a time unless both ends are aligned alike.
      const start = isNarrow ? end + ((from - end) & 7) : end;
      do {
        ints[BOUNDS / 4 + 2 * runs] = start + bounds[next] - from;
        ints[BOUNDS / 4 + 2 * runs + 1] = end = start + bounds[next + 1] - from;
        floats[OUT / 8 + runs++] = narrow ? narrow.base : 0;
      } while ((next += 2) < bounds.length && bounds[next] - bounds[next - 1] < gap);
      const to = bounds[next - 1];
      copyIn((isNarrow ? narrow!.steps : values).subarray(from, to), VALUES + width * start);
      if (nulls) copyIn(nulls.subarray(from, to), FLAGS + start);
      else if (hasNulls) bytes.fill(0, FLAGS + start, FLAGS + end);
    }
  }
  return runs;
}

/**
 * Reduces each run, of all the parts end to end, into `results`, with the number of its rows that are not NULL in
 * `counts`. A minimum passes over NaN. The arrays returned are valid until the next call.
 * Undefined when a result is not finite: only scalar code tells overflow from infinite input, and ranks NaN.
 */
export function reduceRuns(reduction: Reduction, parts: readonly FloatRuns[]): typeof reduced | undefined {
  const isNarrow = parts.every(({ vector }) => vector.narrow);
  const hasNulls = parts.some(({ vector }) => vector.nulls);
  const runs = layOut(parts, isNarrow, hasNulls);
  wasm.countRuns(hasNulls ? FLAGS : 0, BOUNDS, runs, COUNTS);
  if (isNarrow) {
    if (hasNulls && reduction === 'min') wasm.raiseNullSteps(VALUES, FLAGS, 0, ints[BOUNDS / 4 + 2 * runs - 1]);
    if (reduction === 'sum') wasm.sumNarrowRuns(VALUES, COUNTS, BOUNDS, runs, OUT);
    else wasm.extremeNarrowRuns(VALUES, reduction === 'min' ? 255 : 0, BOUNDS, runs, OUT);
    return reduced;
  }
  if (hasNulls) wasm.fillNulls(VALUES, FLAGS, BOUNDS, runs, IDENTITY[reduction]);
  REDUCE[reduction](VALUES, BOUNDS, runs, OUT);
  return wasm.allFinite(OUT, COUNTS, runs) ? reduced : undefined;
}

/** Like `reduceRuns` for sums, with each run's sum of squared deviations from its own mean. */
export function momentsOfRuns(vector: FixedVector<Float64Array>, bounds: Int32Array): typeof moments | undefined {
  if (!reduceRuns('sum', [{ vector, bounds }])) return undefined;
  const runs = bounds.length / 2;
  if (vector.narrow) wasm.deviationNarrowRuns(VALUES, vector.narrow.base, OUT, COUNTS, BOUNDS, runs, SQUARES);
  else wasm.deviationRuns(VALUES, vector.nulls ? FLAGS : 0, OUT, COUNTS, BOUNDS, runs, SQUARES);
  return wasm.allFinite(SQUARES, COUNTS, runs) ? moments : undefined;
}
