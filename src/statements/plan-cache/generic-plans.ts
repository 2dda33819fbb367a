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
import type { Tracked } from './dependencies.ts';
import type { StatementContext } from '../context.ts';

const FIRST_ATTEMPT_AT_RUN = 3;
const RUNS_BETWEEN_ATTEMPTS = 64;
const OFTEN = 20;
/** Below this, the size of a table makes no difference to speak of. */
const FEW_ROWS = 1000;
const NO_CLOCK = new SqlError('XX000', 'a plan that is kept cannot read the clock');

interface GenericPlan {
  readonly plan: PhysicalQuery;
  readonly sizes: ReadonlyMap<Table, number>;
}

/** The runs of one bound query. */
export class PlanHistory {
  /** These count how the runs were planned, for `pg_prepared_statements`. */
  counts = { generic: 0, custom: 0 };
  private runs = 0;
  private kept: Tracked<GenericPlan | undefined> | undefined;

  planOf(query: Query, context: OptimizeContext, statement: StatementContext): PhysicalQuery {
    const generic = this.kept?.result;
    if (generic) {
      if (++this.runs === OFTEN) setV8Flag('optimiseSooner');
      if (this.kept!.dependencies.holdIn(statement.nameScope) && sizesHold(generic.sizes, context)) {
        this.counts.generic++;
        return generic.plan;
      }
      [this.runs, this.kept] = [0, undefined];
    }
    const custom = optimize(query, context);
    this.counts.custom++;
    if (++this.runs % RUNS_BETWEEN_ATTEMPTS === FIRST_ATTEMPT_AT_RUN)
      this.kept = statement.track(() => genericPlan(query, custom, context));
    return custom;
  }
}

function sizesHold(sizes: ReadonlyMap<Table, number>, context: OptimizeContext): boolean {
  for (const [table, then] of sizes) {
    const growth = (context.snapshot(table).rows + FEW_ROWS) / (then + FEW_ROWS);
    if (growth > 2 || growth < 0.5) return false;
  }
  return true;
}

function genericPlan(query: Query, custom: PhysicalQuery, context: OptimizeContext): GenericPlan | undefined {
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
  return { plan: { ...plan, memory: custom.memory, root: withEstimates(plan.root, custom.root) }, sizes };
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
