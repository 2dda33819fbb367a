/**
 * Keeps the optimized plan of a query that runs again and again with other parameter values, or at other times.
 *
 * A plan made without the values is kept only if it has the very shape of the one made with them, so nothing that
 * the optimizer gains from knowing them is given up. It is made again when a table has doubled or halved.
 */
import type { Table } from '../../catalog/objects.ts';
import type { Expr } from '../../planner/expr.ts';
import { optimize, type OptimizeContext } from '../../planner/optimize.ts';
import type { PhysicalQuery, Plan, Query } from '../../planner/plan.ts';
import { inputsOf, mapInputs, someExpr } from '../../planner/traverse.ts';
import { setV8Flag } from '../../runtime/v8-flags.ts';
import { SqlError, unlessRefused } from '../../types/errors.ts';

const FIRST_ATTEMPT_AT_RUN = 3;
const RUNS_BETWEEN_ATTEMPTS = 64;
const OFTEN = 20;
/** Below this, the size of a table makes no difference to speak of. */
const FEW_ROWS = 1000;
const NO_CLOCK = new SqlError('XX000', 'a plan that is kept cannot read the clock');

interface History {
  runs: number;
  kept?: { readonly plan: PhysicalQuery; readonly sizes: ReadonlyMap<Table, number> };
}

// A bound query is replaced when the catalog or a setting changes, and its history goes with it.
const histories = new WeakMap<Query, History>();

export function planOf(query: Query, context: OptimizeContext): PhysicalQuery {
  let history = histories.get(query);
  if (!history) histories.set(query, (history = { runs: 0 }));
  if (history.kept) {
    if (++history.runs === OFTEN) setV8Flag('optimiseSooner');
    if (history.kept.plan.tuning === context.tuning && sizesHold(history.kept.sizes, context)) return history.kept.plan;
    Object.assign(history, { runs: 0, kept: undefined });
  }
  const custom = optimize(query, context);
  if (++history.runs % RUNS_BETWEEN_ATTEMPTS === FIRST_ATTEMPT_AT_RUN)
    history.kept = genericPlan(query, custom, context);
  return custom;
}

function sizesHold(sizes: ReadonlyMap<Table, number>, context: OptimizeContext): boolean {
  for (const [table, then] of sizes) {
    const growth = (context.snapshot(table).rows + FEW_ROWS) / (then + FEW_ROWS);
    if (growth > 2 || growth < 0.5) return false;
  }
  return true;
}

function genericPlan(query: Query, custom: Query, context: OptimizeContext): History['kept'] {
  const sizes = new Map<Table, number>();
  const withoutValues: OptimizeContext = {
    parameters: undefined,
    tuning: context.tuning,
    functions: {
      ...context.functions,
      // What cannot be computed is left in the plan.
      get now(): bigint {
        throw NO_CLOCK;
      },
    },
    snapshot(table) {
      sizes.set(table, context.snapshot(table).rows);
      return context.snapshot(table);
    },
  };
  const plan = unlessRefused(() => optimize(query, withoutValues));
  if (!plan || shapeOf(plan) !== shapeOf(custom)) return undefined;
  return { plan: { ...plan, root: withEstimates(plan.root, custom.root) }, sizes };
}

/** One run's values say more of the next run's rows than no values do. The plans have one shape. */
function withEstimates(plan: Plan, sample: Plan): Plan {
  const inputs = inputsOf(sample).values();
  return { ...mapInputs(plan, (input) => withEstimates(input, inputs.next().value!)), estimate: sample.estimate };
}

function isColumnFree(part: unknown): boolean {
  const expr = part as Expr | undefined;
  return (
    typeof expr?.kind === 'string' && typeof expr.type === 'object' && !someExpr(expr, ({ kind }) => kind === 'column')
  );
}

function shapeOf({ root, ctes, scalars }: Query): string {
  return JSON.stringify([root, ctes, scalars], (key, part) => {
    if (key === 'estimate') return undefined;
    if (key === 'table') return (part as Table).oid;
    return typeof part === 'bigint' ? String(part) : isColumnFree(part) ? '?' : part;
  });
}
