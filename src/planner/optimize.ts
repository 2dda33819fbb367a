/**
 * Turns a bound query into the one that runs, with now(), settings and any parameter values folded in.
 * Snapshots only guide estimates: the plan is right for any later one, so it can be kept.
 */
import type { Table } from '../catalog/objects.ts';
import type { FunctionContext } from '../functions/context.ts';
import type { TableSnapshot } from '../storage/block.ts';
import type { Value } from '../types/value.ts';
import { outputColumns } from './columns.ts';
import { Estimator } from './cost/estimator.ts';
import type { Expr } from './expr.ts';
import { memoryNeedOf } from './physical/memory.ts';
import type { Cte, PhysicalQuery, Plan, Query } from './plan.ts';
import { FIRST_RULES, RULES, type Rule } from './rules/index.ts';
import type { Optimization } from './rules/optimization.ts';
import { DEFAULT_TUNING, type Tuning } from './tuning.ts';
import { verifyRewrite } from './verify.ts';

export interface OptimizeContext {
  readonly functions: FunctionContext;
  /** When absent, parameters stay in the plan. */
  readonly parameters?: readonly Value[];
  readonly tuning?: Tuning;
  snapshot(table: Table): TableSnapshot;
}

export function optimize(query: Query, environment: OptimizeContext): PhysicalQuery {
  const { tuning = DEFAULT_TUNING } = environment;
  const disabled: ReadonlySet<string> = tuning.disabled;
  let { nextId } = query;
  const scalars: Plan[] = [];
  const ctes: Cte[] = [];
  const context: Optimization = {
    functions: environment.functions,
    parameters: environment.parameters?.slice(0, query.parameterCount),
    parameterCount: query.parameterCount,
    estimator: new Estimator(environment),
    thresholds: tuning.thresholds,
    foldingErrors: new Map(),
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

  /** Until the last of these rules, a plan has subqueries that read enclosing plans, and cannot be checked alone. */
  function start(bound: Plan): Plan {
    const plan = FIRST_RULES.reduce((before, { apply }) => apply(before, context), bound);
    if (tuning.verifies) verifyRewrite(FIRST_RULES.map(({ name }) => name).join(' and '), bound, plan);
    return plan;
  }

  function applyRule(before: Plan, { name, apply }: Rule): Plan {
    const after = disabled.has(name) ? before : apply(before, context);
    if (tuning.verifies && after !== before) verifyRewrite(name, before, after);
    return after;
  }

  function finish(plan: Plan): Plan {
    return RULES.reduce(applyRule, plan);
  }

  for (const cte of query.ctes) addCte({ ...cte, plan: start(cte.plan) });
  const root = finish(start(query.root));
  const memory = memoryNeedOf([root, ...scalars], ctes);
  return { root, ctes, scalars, parameterCount: query.parameterCount, nextId, tuning, memory };
}
