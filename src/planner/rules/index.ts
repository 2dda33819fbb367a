/**
 * The optimizer's rules, in the order that they run. Each is a pure function from plan to plan. The first ones rewrite
 * the logical plan; those from `calls` on make the physical one. `SET varve.disabled_optimizations` switches off
 * any that is not required, and the query's answer stays the same.
 */
import { narrowAsOf } from '../physical/as-of.ts';
import { planCalls } from '../physical/calls.ts';
import { addExchanges } from '../physical/exchanges.ts';
import { hintFirstBlocks } from '../physical/first-blocks.ts';
import { hintFirstGroups } from '../physical/first-groups.ts';
import { addKeyFilters } from '../physical/key-filters.ts';
import { hintSeriesEnds } from '../physical/series-ends.ts';
import { addTimeProbe } from '../physical/time-probe.ts';
import type { Plan } from '../plan.ts';
import { useRollups } from '../rollups/substitute.ts';
import { mapInputs } from '../traverse.ts';
import { aggregateBeforeJoin } from './aggregate-before-join.ts';
import { annotate, chooseBuildSide } from './annotate.ts';
import { removeBarriers } from './barriers.ts';
import { dropSorts } from './drop-sorts.ts';
import { factorSums } from './factor-sums.ts';
import { withJoinKeys } from './join-keys.ts';
import { normalize, raiseFoldingErrors } from './normalize.ts';
import type { Optimization } from './optimization.ts';
import { orderJoins } from './order-joins.ts';
import { pruneColumns } from './prune-columns.ts';
import { pullProjections } from './pull-projections.ts';
import { pushPredicates } from './push-predicates.ts';
import { semiJoinAsList } from './semi-join-as-list.ts';
import { shareSubexpressions } from './share-subexpressions.ts';
import { removeSubqueries } from './subqueries/remove.ts';
import { splitCandidates } from '../physical/first-candidates.ts';

type Rewrite = (plan: Plan, context: Optimization) => Plan;

export interface Rule<Name extends string = string> {
  readonly name: Name;
  /** What the rule does, and when that is right. */
  readonly holds: string;
  /** Without it, a plan could not run, or would evaluate an expression on rows where PostgreSQL does not, and fail. */
  readonly required?: true;
  readonly apply: Rewrite;
}

/** Applies a rewrite of one node to every node, inputs first. */
function bottomUp(rewrite: Rewrite): Rewrite {
  return function visit(plan, context): Plan {
    const node = mapInputs(plan, (input) => visit(input, context));
    return rewrite(node, context);
  };
}

/** These enter subqueries. A subquery that becomes a plan of its own goes through `RULES` at once. */
export const FIRST_RULES: readonly Rule[] = [
  {
    name: 'normalize',
    holds: 'Folds constants, and moves sorts and limits below the projections that they do not need.',
    required: true,
    apply: normalize,
  },
  {
    name: 'remove_subqueries',
    holds: 'Turns every subquery into a join, an apply or a parameter that is computed first.',
    required: true,
    apply: removeSubqueries,
  },
];

export const RULES = [
  {
    name: 'pull_projections',
    holds: 'Lifts a projection above filters and joins, unless it is volatile.',
    required: true,
    apply: (plan) => pullProjections(plan),
  },
  {
    name: 'push_predicates',
    holds: 'Moves a condition towards the scans, as far as it sees the same values and is not volatile.',
    required: true,
    apply: (plan, context) => pushPredicates(plan, [], context),
  },
  {
    name: 'drop_sorts',
    holds: 'Removes a sort whose order nothing above it can observe.',
    apply: (plan) => dropSorts(plan),
  },
  {
    name: 'order_joins',
    holds: 'Reorders a tree of inner joins by estimated rows, unless its order was asked for.',
    apply: orderJoins,
  },
  {
    name: 'join_keys',
    holds: 'Turns the equalities between the sides of a join into keys to hash on.',
    required: true,
    apply: bottomUp((plan) => (plan.kind === 'join' ? withJoinKeys(plan) : plan)),
  },
  {
    name: 'aggregate_before_join',
    holds: 'Aggregates the large side of an inner equi-join first, when none of its expressions can fail.',
    apply: aggregateBeforeJoin,
  },
  {
    name: 'use_rollups',
    holds: "Reads a rollup in place of its table, when the rollup's groups and results can make up the aggregate's.",
    apply: useRollups,
  },
  {
    name: 'semi_join_as_list',
    holds: 'Turns a semi join on one equality with a small table into a list that is computed first.',
    apply: semiJoinAsList,
  },
  {
    name: 'remove_barriers',
    holds: 'Takes out the marks of views that hide rows, once no later rule moves a condition down.',
    required: true,
    apply: (plan) => removeBarriers(plan),
  },
  {
    name: 'prune_columns',
    holds: 'Drops the columns that nothing reads, unless they are volatile.',
    required: true,
    apply: (plan) => pruneColumns(plan),
  },
  {
    name: 'folding_errors',
    holds: 'Raises the error of a constant expression that is still in the plan, as PostgreSQL does.',
    required: true,
    apply: raiseFoldingErrors,
  },
  {
    name: 'factor_sums',
    holds: 'Computes several sums of one integer plus a constant from the sum and the count of that integer.',
    apply: bottomUp(factorSums),
  },
  {
    name: 'share_subexpressions',
    holds: 'Computes a costly expression once, when a node evaluates it several times for every row.',
    apply: bottomUp(shareSubexpressions),
  },
  {
    name: 'calls',
    holds: 'Moves the functions that have effects into Call nodes, which keep the order of the rows.',
    required: true,
    apply: planCalls,
  },
  {
    name: 'first_candidates',
    holds: 'Under SKIP LOCKED with a LIMIT, sorts all but the first few rows of a table only if those are not enough.',
    apply: bottomUp((plan) => (plan.kind === 'limit' ? splitCandidates(plan) : plan)),
  },
  {
    name: 'estimates',
    holds: 'Notes the rows expected of each node.',
    required: true,
    apply: (plan, { estimator }) => annotate(plan, estimator),
  },
  {
    name: 'build_side',
    holds: "Has a join hold its cheaper side in memory, unless its left side's order was asked for.",
    apply: bottomUp(chooseBuildSide),
  },
  {
    name: 'first_groups',
    holds: 'Lets an aggregate under ORDER BY with LIMIT finish only the groups that are kept.',
    apply: bottomUp((plan) => (plan.kind === 'limit' ? hintFirstGroups(plan) : plan)),
  },
  {
    name: 'first_blocks',
    holds: 'Lets a scan under ORDER BY a column with LIMIT skip the blocks whose rows all come too late.',
    apply: bottomUp((plan) => (plan.kind === 'limit' ? hintFirstBlocks(plan) : plan)),
  },
  {
    name: 'series_ends',
    holds: 'Lets a scan read only the newest or oldest rows of each series, when no others can reach the output.',
    apply: bottomUp(hintSeriesEnds),
  },
  {
    name: 'time_probe',
    holds: 'Tries ever wider ranges from one end of time, under ORDER BY the time or its bucket with LIMIT.',
    apply: bottomUp((plan, context) => (plan.kind === 'limit' ? addTimeProbe(plan, context) : plan)),
  },
  {
    name: 'key_filters',
    holds: "Lets a join's held side prune the scan under its other side, when rows without a match are dropped.",
    apply: bottomUp((plan, ids) =>
      plan.kind === 'join' ? addKeyFilters(plan, ids) : plan.kind === 'apply' ? narrowAsOf(plan, ids) : plan,
    ),
  },
  {
    name: 'exchanges',
    holds: 'Lets workers and other nodes run the operators over a large input, unless they need the connection.',
    apply: addExchanges,
  },
] as const satisfies readonly Rule[];

/** The rules that can be switched off. */
export type RuleName = Exclude<(typeof RULES)[number], { required: true }>['name'];
