/**
 * An expression is evaluated without a pause, and one value can keep a pattern busy for long, or grow to megabytes. So
 * an operator with such expressions works on slices of its batch, with a turn for others and for a cancel in between.
 */
import type { Signature } from '../functions/definition.ts';
import { functionByKey } from '../functions/registry.ts';
import type { Column, Expr } from '../planner/expr.ts';
import { isVolatile, someExpr } from '../planner/traverse.ts';
import { memoized } from '../types/memoized.ts';
import type { SqlArray } from '../types/value.ts';
import { BATCH_ROWS } from '../types/vector.ts';
import { pushWithinBytes } from './batch-bytes.ts';
import { sizeOf, sliceSelection } from './batches.ts';
import type { Execution, Push, Selection } from './execution.ts';
import { isWideType, withinAllowance } from './expr/allowance.ts';
import { constantOf } from './expr/compile.ts';
import type { Scope } from './expr/evaluator.ts';
import { compilePredicate } from './expr/predicate.ts';
import { DONE, takeTurns, type Task } from './task.ts';

const SLICE_MS = 10;
const GROWTH = 4;
/** Cheap rows say little about the next ones, so slices stay this small under a pattern that can be very slow. */
const WARY_ROWS = 32;
/** The values that an expression makes on the way to its result may take this many times a batch's bytes. */
const INTERMEDIATE_FACTOR = 2;

function patternCostOf(expr: Expr): Signature['patternCost'] {
  const callee = expr.kind === 'call' ? expr : expr.kind === 'quantified' ? expr.operator : undefined;
  return typeof callee === 'object' ? functionByKey(callee.fn).patternCost : undefined;
}

/** The most rows that the expressions' patterns may be given at once; Infinity when they are all cheap. */
function rowsAtOnce(exprs: readonly Expr[], scope: Scope): number {
  let most = Infinity;
  const consider = (expr: Expr): boolean => {
    const patternCost = patternCostOf(expr);
    if (!patternCost || !('args' in expr)) return false;
    const given = constantOf(expr.args[1], scope);
    if (given?.value === null) return false;
    const patterns = given && (expr.kind === 'call' ? [given.value] : (given.value as SqlArray).items);
    const costs = patterns?.map((pattern) => (typeof pattern === 'string' ? patternCost(pattern) : 'low')) ?? ['high'];
    if (costs.includes('high')) most = WARY_ROWS;
    else if (costs.includes('medium')) most = Math.min(most, BATCH_ROWS);
    return false;
  };
  for (const expr of exprs) someExpr(expr, consider);
  return most;
}

function readsColumns(expr: Expr): boolean {
  return someExpr(expr, ({ kind }) => kind === 'column');
}

/** What can be told of an expression without its parameters' values. */
const costOf = memoized((root: Expr): 'plain' | 'patterns' | 'wide' => {
  const isWide = (expr: Expr): boolean =>
    'args' in expr && isWideType(expr.type) && (readsColumns(expr) || isVolatile(expr));
  return someExpr(root, isWide) ? 'wide' : someExpr(root, (expr) => !!patternCostOf(expr)) ? 'patterns' : 'plain';
});

export function needsPacing(expr: Expr, scope: Scope): boolean {
  const cost = 'args' in expr ? costOf(expr) : 'plain';
  return cost === 'wide' || (cost === 'patterns' && rowsAtOnce([expr], scope) < Infinity);
}

class Pacer<Result> {
  private size: number;

  constructor(
    private readonly most: number,
    private readonly execution: Execution,
    private readonly compute: (selection: Selection) => Result,
    private readonly deliver: (result: Result) => Task,
  ) {
    this.size = most < Infinity ? 1 : BATCH_ROWS;
  }

  *push(selection: Selection): Task {
    const { interrupt, tuning } = this.execution;
    const length = sizeOf(selection);
    for (let start = 0; start < length; yield* takeTurns(interrupt)) {
      const rows = Math.min(this.size, length - start);
      const slice = sliceSelection(selection, start, start + rows);
      const allowed = rows > 1 ? INTERMEDIATE_FACTOR * tuning.thresholds.batchBytes : Infinity;
      const began = performance.now();
      const { result, bytes } = withinAllowance(allowed, () => this.compute(slice));
      if (result === undefined) {
        this.size = Math.ceil(rows / GROWTH ** 2);
        continue;
      }
      const fitting = rows * Math.min(SLICE_MS / (performance.now() - began), tuning.thresholds.batchBytes / bytes);
      this.size = Math.floor(Math.min(fitting, GROWTH * this.size, this.most, BATCH_ROWS)) || 1;
      start += rows;
      yield* this.deliver(result);
    }
  }
}

/**
 * The sink of an operator that evaluates `exprs`. `compute` evaluates them and changes nothing, since a slice whose
 * values grow too large is given up and tried again in smaller ones. `deliver` does the rest of the operator's work.
 */
export function paced<Result extends object>(
  exprs: readonly Expr[],
  execution: Execution,
  compute: (selection: Selection) => Result,
  deliver: (result: Result) => Task,
): Push {
  if (!exprs.some((expr) => needsPacing(expr, execution.scope))) return (selection) => deliver(compute(selection));
  const pacer = new Pacer(rowsAtOnce(exprs, execution.scope), execution, compute, deliver);
  return (selection) => pushWithinBytes(selection, execution, (rows) => pacer.push(rows));
}

/** A sink that pushes on the rows that pass. Its batches may have more columns after `columns`. */
export function filtering(predicate: Expr, columns: readonly Column[], execution: Execution, push: Push): Push {
  const test = compilePredicate(predicate, columns, execution.scope);
  const select = (selection: Selection): Selection => {
    const [{ length, columns: vectors }, rows] = [selection, test(selection, selection.rows ?? null)];
    return rows.length === length ? { length, columns: vectors } : { length, columns: vectors, rows };
  };
  return paced([predicate], execution, select, (passed) => (sizeOf(passed) > 0 ? push(passed) : DONE));
}
