/** Starts the operator for each kind of plan node. */
import type { Plan } from '../planner/plan.ts';
import { sizeOf } from './batches.ts';
import { profileOf, type Execution, type Selection, type Sink } from './execution.ts';
import { modify } from './modify.ts';
import { aggregate } from './operators/aggregate.ts';
import { apply } from './operators/apply.ts';
import { asOfJoin } from './operators/as-of.ts';
import { buffered, recursive } from './operators/buffers.ts';
import { call } from './operators/call.ts';
import { exchange } from './operators/exchange.ts';
import { expand } from './operators/expand.ts';
import { join } from './operators/join.ts';
import { limit } from './operators/limit.ts';
import { filter, project, systemScan, union, values } from './operators/row-wise.ts';
import { scan } from './operators/scan.ts';
import { setOperation } from './operators/set-operation.ts';
import { sort } from './operators/sort.ts';
import { timeProbe } from './operators/time-probe.ts';
import { window } from './operators/window.ts';
import type { Task } from './task.ts';

type Operator<Node = Plan> = (plan: Node, execution: Execution, output: Sink) => Task;

const OPERATORS: { readonly [Kind in Plan['kind']]: Operator<Extract<Plan, { kind: Kind }>> } = {
  aggregate,
  apply: (plan, execution, output) => (plan.asOf ? asOfJoin : apply)(plan, execution, output),
  buffered,
  call,
  exchange,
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
  given: Omit<Execution, 'buffers' | 'narrowings' | 'run' | 'nested'>,
  depth = given.depth,
  share = given.share,
): Execution {
  const { functions, parameters, failures } = given.scope;
  // A spread here would cost a small query more than its scan does.
  const execution: Execution = {
    scope: { functions, parameters, failures, tuning: given.tuning },
    tuning: given.tuning,
    interrupt: given.interrupt,
    memory: given.memory,
    environment: given.environment,
    newSpillFile: given.newSpillFile,
    depth,
    profile: given.profile,
    share,
    buffers: new Map(),
    narrowings: new Map(),
    run: (plan, output) => (given.profile ? profiled : (OPERATORS[plan.kind] as Operator))(plan, execution, output),
    nested: (ownShare) => startExecution(given, depth + 1, ownShare),
  };
  return execution;
}

/** The time counts the node's inputs, but not the operators that it pushes to. */
function* profiled(plan: Plan, execution: Execution, output: Sink): Task {
  const profile = profileOf(plan, execution)!;
  let origin = performance.now() - (profile.milliseconds ?? 0);
  function* push(selection: Selection): Task {
    profile.rows += sizeOf(selection);
    profile.milliseconds = performance.now() - origin;
    yield* output.push(selection);
    origin = performance.now() - profile.milliseconds;
  }
  yield* (OPERATORS[plan.kind] as Operator)(plan, execution, { ...output, push });
  profile.milliseconds = performance.now() - origin;
}
