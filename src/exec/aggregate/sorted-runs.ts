/** Finds groups in sorted data by search: within a series, a time bucket is a range of rows. */
import type { Grid } from '../../functions/definition.ts';
import { constant } from '../../planner/build.ts';
import type { ColumnId, Expr } from '../../planner/expr.ts';
import { collects } from '../../planner/physical/aggregate-calls.ts';
import { gridOf } from '../../planner/physical/grid.ts';
import type { Aggregate, Scan } from '../../planner/plan.ts';
import { columnsUsed } from '../../planner/traverse.ts';
import { MAX_BLOCK_ROWS } from '../../storage/block.ts';
import { takeFromEach } from '../../types/vector-ops.ts';
import { wordsOf, type Batch, type FixedVector, type Vector } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { constantOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { seriesColumns, timePosition } from '../scan/conditions.ts';
import { passingRuns } from '../scan/passing-runs.ts';
import type { Morsel } from '../scan/morsel.ts';
import { EXACT_TIME, firstFrom, timeAt } from '../scan/time-search.ts';
import type { BlockRuns } from './accumulator.ts';
import { countRuns } from './block-runs.ts';

/** The bounds of runs in which no key changes, or undefined when the morsel must be read row by row. */
export type RunFinder = (morsel: Morsel) => Int32Array | undefined;

/** The first row of each run. Only the columns that the keys read are there. */
export function headsOf(blocks: readonly BlockRuns[], { keys, input }: Aggregate): Batch {
  const length = countRuns(blocks);
  const all = new Int32Array(length);
  let next = 0;
  const rowLists = blocks.map(({ bounds }) => {
    for (let at = 0; at < bounds.length; at += 2) all[next++] = bounds[at];
    return all.subarray(next - bounds.length / 2, next);
  });
  const used = keys.reduce((ids, { expr }) => columnsUsed(expr, ids), new Set<ColumnId>());
  const columns: Vector[] = [];
  (input as Scan).columns.forEach(({ id }, position) => {
    if (!used.has(id)) return;
    const vectors = blocks.map(({ batch }) => batch.columns[position]);
    columns[position] = takeFromEach(vectors, rowLists, length);
  });
  return { length, columns };
}

/** The buckets that an aggregate's keys divide time into. */
export interface Grids {
  /** The position of the time column. */
  readonly time: number;
  readonly widths: readonly number[];
  readonly origins: readonly number[];
}

function isLeftOpen({ kind }: Expr): boolean {
  return kind !== 'column' && kind !== 'constant';
}

/** A kept plan leaves a bucket's width or origin open when it comes from a parameter or the clock. */
function withValues(expr: Expr, scope: Scope): Expr {
  if (expr.kind !== 'call') return expr;
  const valued = (arg: Expr): Expr => {
    const known = constantOf(arg, scope);
    return known ? constant(known.value, arg.type) : arg;
  };
  return { ...expr, args: expr.args.map(valued) };
}

/** Holds when every key is a series column or a bucket of the time column, and every argument is a plain column. */
function findGrids({ keys, aggregates }: Aggregate, scan: Scan, scope: Scope): Grids | undefined {
  if (aggregates.some((call) => call.filter || collects(call) || call.args.some(({ kind }) => kind !== 'column')))
    return undefined;
  const series = seriesColumns(scan);
  const time = timePosition(scan);
  const grids: Grid[] = [];
  for (const { expr } of keys) {
    if (expr.kind === 'column' && series.some(({ id }) => id === expr.id)) continue;
    const grid = time < 0 ? undefined : gridOf(withValues(expr, scope), scan.columns[time].id, scope.functions);
    if (!grid || grid.width > EXACT_TIME / 4) return undefined;
    grids.push(grid);
  }
  const widths = grids.map(({ width }) => Number(width));
  return { time, widths, origins: grids.map(({ width, origin }) => Number(origin % width)) };
}

const knownGrids = new WeakMap<Aggregate, { readonly timeZone: string; readonly grids: Grids | undefined }>();

/** Undefined when the node's groups are not runs of the scan's rows. */
export function gridsOf(plan: Aggregate, scan: Scan, scope: Scope): Grids | undefined {
  if (plan.keys.some(({ expr }) => expr.kind === 'call' && expr.args.some(isLeftOpen)))
    return findGrids(plan, scan, scope);
  const { timeZone } = scope.functions;
  let known = knownGrids.get(plan);
  if (known?.timeZone !== timeZone) knownGrids.set(plan, (known = { timeZone, grids: findGrids(plan, scan, scope) }));
  return known.grids;
}

export function runFinderOf(plan: Aggregate, scan: Scan, { scope, tuning }: Execution): RunFinder | undefined {
  const grids = !tuning.disabled.has('sorted_runs') && gridsOf(plan, scan, scope);
  if (!grids) return undefined;
  const { time, widths, origins } = grids;
  const passing = passingRuns(scan.columns, scope);
  return (morsel) => {
    if (tuning.disabled.has('filtered_runs') && (morsel.hidden || morsel.filters.length > 0)) return undefined;
    const bounds = morsel.ordered || plan.keys.length === 0 ? passing(morsel) : undefined;
    if (!bounds || widths.length === 0) return bounds;
    const words = wordsOf((morsel.batch.columns[time] as FixedVector<BigInt64Array>).values);
    return splitAtBuckets(words, bounds, widths, origins, plan.keys.length === widths.length);
  };
}

/** The first line of any grid after `time`. */
export function nextLine(time: number, widths: readonly number[], origins: readonly number[]): number {
  let next = Infinity;
  for (let grid = 0; grid < widths.length; grid++) {
    const past = time - origins[grid] - Math.floor((time - origins[grid]) / widths[grid]) * widths[grid];
    next = Math.min(next, time - past + (past < 0 ? 0 : widths[grid]));
  }
  return next;
}

/** A run has a row at least, so this holds those of any block. */
const split = new Int32Array(2 * MAX_BLOCK_ROWS);

/** With `joins`, a run goes on into the next series for as long as its bucket does. */
function splitAtBuckets(
  words: Int32Array,
  bounds: Int32Array,
  widths: readonly number[],
  origins: readonly number[],
  joins: boolean,
): Int32Array | undefined {
  let size = 0;
  let previous = NaN;
  for (let at = 0; at < bounds.length; at += 2) {
    const end = bounds[at + 1];
    const last = timeAt(words, end - 1);
    if (timeAt(words, bounds[at]) < -EXACT_TIME || last > EXACT_TIME) return undefined;
    for (let start = bounds[at]; start < end;) {
      const time = timeAt(words, start);
      const next = nextLine(time, widths, origins);
      if (joins && next === previous && split[size - 1] === start) size--;
      else split[size++] = start;
      split[size++] = start = last < next ? end : firstFrom(words, start, end, time, last, next);
      previous = next;
    }
  }
  return split.slice(0, size);
}
