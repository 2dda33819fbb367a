/** Starts the operator for each kind of plan node. */
import type { Plan } from '../planner/plan.ts';
import { densely, sizeOf } from './batches.ts';
import type { NodeProfile } from './context.ts';
import { profileOf, type Execution, type Selections } from './execution.ts';
import { batchesOf, scatter, streamsInFragments } from './fragments/scatter.ts';
import { modify } from './modify.ts';
import { aggregate } from './operators/aggregate.ts';
import { apply } from './operators/apply.ts';
import { asOfJoin } from './operators/as-of.ts';
import { buffered, recursive } from './operators/buffers.ts';
import { call } from './operators/call.ts';
import { expand } from './operators/expand.ts';
import { join } from './operators/join.ts';
import { limit } from './operators/limit.ts';
import { filter, maySelect, project, systemScan, union, values } from './operators/row-wise.ts';
import { scan } from './operators/scan.ts';
import { setOperation } from './operators/set-operation.ts';
import { sort } from './operators/sort.ts';
import { timeProbe } from './operators/time-probe.ts';
import { pacerFor } from './pacing.ts';
import { window } from './window.ts';

type Operator<Node = Plan> = (plan: Node, execution: Execution) => Selections;

const OPERATORS: { readonly [Kind in Plan['kind']]: Operator<Extract<Plan, { kind: Kind }>> } = {
  aggregate,
  apply: (plan, execution) => (plan.asOf ? asOfJoin : apply)(plan, execution),
  buffered,
  call,
  expand,
  filter,
  join,
  limit,
  modify,
  project,
  recursive,
  scan,
  setOperation,
  sort,
  systemScan,
  timeProbe,
  union,
  values,
  window,
};

export function startExecution(
  given: Pick<
    Execution,
    'scope' | 'tuning' | 'interrupt' | 'memory' | 'environment' | 'profile' | 'newSpillFile' | 'depth'
  >,
): Execution {
  // A spread here would cost a small query more than its scan does.
  const execution: Execution = {
    scope: given.scope,
    tuning: given.tuning,
    interrupt: given.interrupt,
    memory: given.memory,
    environment: given.environment,
    profile: given.profile,
    newSpillFile: given.newSpillFile,
    depth: given.depth,
    buffers: new Map(),
    narrowings: new Map(),
    builds: new Map(),
    aggregations: new Map(),
    pieces: new Map(),
    run: (plan) => (maySelect(plan) ? densely(execution.select(plan)) : execution.select(plan)),
    select(plan) {
      const rows = streamsInFragments(plan, execution) ? inFragments(plan, execution) : operate(plan, execution);
      const profile = profileOf(plan, execution);
      return profile ? profiled(rows, profile) : rows;
    },
  };
  return execution;
}

function operate(plan: Plan, execution: Execution): Selections {
  const pacer = pacerFor(plan, execution);
  return pacer ? pacer.output(startOperator(plan, pacer.feeding(execution))) : startOperator(plan, execution);
}

function startOperator(plan: Plan, execution: Execution): Selections {
  const operator = OPERATORS[plan.kind] as Operator;
  return operator(plan, execution);
}

async function* inFragments(plan: Plan, execution: Execution): Selections {
  const results = await scatter(plan, plan, execution, execution.memory);
  yield* results ? batchesOf(results) : operate(plan, execution);
}

/** The time counts the node's inputs, but not its consumer. */
async function* profiled(selections: Selections, profile: NodeProfile): Selections {
  let resumed = performance.now();
  const stopClock = (): number => (profile.milliseconds = (profile.milliseconds ?? 0) + performance.now() - resumed);
  for await (const selection of selections) {
    stopClock();
    profile.rows += sizeOf(selection);
    yield selection;
    resumed = performance.now();
  }
  stopClock();
}
