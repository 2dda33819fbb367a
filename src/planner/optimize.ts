/**
 * Turns a bound query into the one that runs, with now(), settings and any parameter values folded in.
 * Snapshots only guide estimates: the plan is right for any later one, so it can be kept.
 */
import type { Table } from '../catalog/objects.ts';
import type { FunctionContext } from '../functions/context.ts';
import type { TableSnapshot } from '../storage/block.ts';
import type { SqlError } from '../types/errors.ts';
import type { Value } from '../types/value.ts';
import { outputColumns } from './columns.ts';
import { Estimator } from './cost/estimator.ts';
import type { Expr } from './expr.ts';
import { planPhysical } from './physical/index.ts';
import type { Cte, Plan, Query } from './plan.ts';
import { useRollups } from './rollups/substitute.ts';
import { aggregateBeforeJoin } from './rules/aggregate-before-join.ts';
import { annotate } from './rules/annotate.ts';
import { removeBarriers } from './rules/barriers.ts';
import { dropSorts } from './rules/drop-sorts.ts';
import { normalize } from './rules/normalize.ts';
import type { Optimization } from './rules/optimization.ts';
import { orderJoins } from './rules/order-joins.ts';
import { pruneColumns } from './rules/prune-columns.ts';
import { pullProjections } from './rules/pull-projections.ts';
import { pushPredicates } from './rules/push-predicates.ts';
import { semiJoinAsList } from './rules/semi-join-as-list.ts';
import { removeSubqueries } from './rules/subqueries/remove.ts';
import { exprsOf, someExpr, somePlan } from './traverse.ts';

export interface OptimizeContext {
  readonly functions: FunctionContext;
  /** When absent, parameters stay in the plan. */
  readonly parameters?: readonly Value[];
  snapshot(table: Table): TableSnapshot;
}

export function optimize(query: Query, environment: OptimizeContext): Query {
  let { nextId } = query;
  const scalars: Plan[] = [];
  const ctes: Cte[] = [];
  const failures = new Map<Expr, SqlError>();
  const context: Optimization = {
    functions: environment.functions,
    parameters: environment.parameters?.slice(0, query.parameterCount),
    parameterCount: query.parameterCount,
    estimator: new Estimator(environment),
    nextId: () => nextId++,
    addScalar(plan: Plan): Expr {
      const index = query.parameterCount + scalars.push(finish(plan)) - 1;
      return { kind: 'parameter', type: outputColumns(plan)[0].type, index };
    },
    addCte(name: string, plan: Plan): number {
      const id = nextId++;
      addCte({ id, name, plan, modifies: false });
      return id;
    },
  };

  function addCte(cte: Cte): void {
    const plan = finish(cte.plan);
    context.estimator.defineBuffer(cte.id, plan);
    ctes.push({ ...cte, plan });
  }

  function start(plan: Plan): Plan {
    return removeSubqueries(normalize(plan, context, failures), context);
  }

  function finish(plan: Plan): Plan {
    const filtered = pushPredicates(pullProjections(plan), [], context);
    const joined = aggregateBeforeJoin(orderJoins(dropSorts(filtered), context), context);
    const pruned = pruneColumns(removeBarriers(semiJoinAsList(useRollups(joined, context), context)));
    if (failures.size > 0) raiseFailure(pruned, failures);
    return planPhysical(annotate(pruned, context.estimator), { ...environment, nextId: context.nextId });
  }

  for (const cte of query.ctes) addCte({ ...cte, plan: start(cte.plan) });
  const root = finish(start(query.root));
  return { root, ctes, scalars, parameterCount: query.parameterCount, nextId };
}

/** Like PostgreSQL, fails on a constant expression that is still in the plan, even if no row would reach it. */
function raiseFailure(plan: Plan, failures: ReadonlyMap<Expr, SqlError>): void {
  const raise = (expr: Expr): boolean => {
    const error = failures.get(expr);
    if (error) throw error;
    return false;
  };
  somePlan(plan, (node) => exprsOf(node).some((expr) => someExpr(expr, raise)));
}
