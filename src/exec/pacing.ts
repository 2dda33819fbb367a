/**
 * A batch is evaluated without a pause, and one value can keep a pattern busy for long. So an operator that matches
 * patterns gets its rows in slices that each take little time, with a turn for others and for a cancel in between.
 */
import { functionByKey } from '../functions/registry.ts';
import type { Expr } from '../planner/expr.ts';
import type { Plan } from '../planner/plan.ts';
import { exprsOf, someExpr } from '../planner/traverse.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { SqlArray } from '../types/value.ts';
import { BATCH_ROWS } from '../types/vector.ts';
import { sliceSelection } from './batches.ts';
import type { Execution, Selections } from './execution.ts';
import { constantOf } from './expr/compile.ts';
import type { Scope } from './expr/evaluator.ts';

const SLICE_MS = 10;
const GROWTH = 4;
/** Cheap rows say little about the next ones, so slices stay this small under a pattern that can be very slow. */
const WARY_ROWS = 32;
const PACED: ReadonlySet<Plan['kind']> = new Set([
  'filter',
  'project',
  'aggregate',
  'expand',
  'join',
  'sort',
  'limit',
  'window',
]);

/** The most rows that the expressions may be given at once; Infinity when they need no pacing. */
export function rowsAtOnce(exprs: readonly Expr[], scope: Scope): number {
  let most = Infinity;
  const consider = (expr: Expr): boolean => {
    if (expr.kind !== 'call' && expr.kind !== 'quantified') return false;
    const callee = expr.kind === 'call' ? expr : expr.operator;
    const patternCost = typeof callee === 'string' ? undefined : functionByKey(callee.fn).patternCost;
    if (!patternCost) return false;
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

export class Pacer {
  private size = 1;
  /** Time that went to the operator's consumer, which says nothing about the slice. */
  private consumerMs = 0;

  constructor(
    private readonly most: number,
    private readonly interrupt: Interrupt,
  ) {}

  /** The execution to run the operator in. */
  feeding(execution: Execution): Execution {
    return {
      ...execution,
      run: (input) => this.slices(execution.run(input)),
      select: (input) => this.slices(execution.select(input)),
    };
  }

  async *slices(selections: Selections): Selections {
    for await (const selection of selections) {
      const { length } = selection.rows ?? selection;
      for (let start = 0; start < length;) {
        await this.interrupt.breathe();
        const end = Math.min(start + this.size, length);
        const began = performance.now() - this.consumerMs;
        yield sliceSelection(selection, start, end);
        const fitting = ((end - start) * SLICE_MS) / (performance.now() - this.consumerMs - began);
        this.size = Math.floor(Math.min(fitting, GROWTH * this.size, this.most)) || 1;
        start = end;
      }
    }
  }

  async *output(selections: Selections): Selections {
    for await (const selection of selections) {
      const began = performance.now();
      yield selection;
      this.consumerMs += performance.now() - began;
    }
  }
}

function evaluatedBy(plan: Plan): Expr[] {
  if (plan.kind !== 'expand') return exprsOf(plan);
  return plan.calls.map(({ fn, args, columns }) => ({ kind: 'call', type: columns[0].type, fn, args }));
}

export function pacerFor(plan: Plan, { scope, interrupt }: Execution): Pacer | undefined {
  const most = PACED.has(plan.kind) ? rowsAtOnce(evaluatedBy(plan), scope) : Infinity;
  return most < Infinity ? new Pacer(most, interrupt) : undefined;
}
