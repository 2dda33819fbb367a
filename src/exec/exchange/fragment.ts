/** A share of a stage's work, with all that it reads. It is plain data, so it can run anywhere. */
import { outputColumns } from '../../planner/columns.ts';
import type { Expr } from '../../planner/expr.ts';
import { hasObjectStates } from '../../planner/physical/aggregate-calls.ts';
import type { Aggregate, Buffered, Limit, Plan, Scan } from '../../planner/plan.ts';
import { mapInputs } from '../../planner/traverse.ts';
import type { Tuning } from '../../planner/tuning.ts';
import { settingsOf, type FormatSettings } from '../../types/format-context.ts';
import { shareBatch } from '../../types/shared.ts';
import type { Value } from '../../types/value.ts';
import type { Batch } from '../../types/vector.ts';
import type { AggregateState } from '../aggregate/aggregator.ts';
import { profileOf, type Execution, type Stage } from '../execution.ts';

export interface Fragment {
  /** The stage's operators. Their inputs from outside the stage are replaced by reads of `buffers`. */
  readonly plan: Plan;
  /** The first step of the operator above the exchange. Its input is `plan`. */
  readonly partial?: Aggregate | Limit;
  /** The rows come back as one chunk, split by these keys. */
  readonly partitionBy?: readonly Expr[];
  readonly buffers: ReadonlyMap<number, readonly Batch[]>;
  /** The nodes of `plan` whose rows EXPLAIN ANALYZE wants counted. */
  readonly counted: readonly Plan[];
  readonly parameters: readonly Value[];
  readonly settings: FormatSettings;
  readonly tuning: Tuning;
  readonly memoryLimit: number;
  readonly depth: number;
}

/** What the fragments of one scan have in common. Each is also given its share of the scan's blocks. */
export interface ScanFragment extends Fragment {
  readonly scan: Scan;
}

export interface FragmentResult {
  readonly batches?: readonly Batch[];
  readonly state?: AggregateState;
  /** The rows that each of `counted` produced. */
  readonly rowCounts: readonly number[];
}

/** Plans number their own buffers from 0 upwards, so a fragment's inputs have the negative numbers. */
export function bufferId(input: number): number {
  return -1 - input;
}

export function isFragmentInput(plan: Plan): plan is Plan & Buffered {
  return plan.kind === 'buffered' && plan.id < 0;
}

/** Stands for the rows of `plan` in a fragment. */
export function fragmentInput(input: number, plan?: Plan): Buffered {
  const columns = plan ? outputColumns(plan) : [];
  return { kind: 'buffered', id: bufferId(input), name: 'input', columns, sources: columns.map((_, at) => at) };
}

/** The node at the bottom of a stage, and what takes its place in fragments. That reads the first `inputs` inputs. */
export interface Source {
  readonly node: Plan;
  readonly replacement: Plan;
  readonly inputs: number;
}

/** Cuts the stage out of the query's plan. The copies of its nodes share the profiles of the originals. */
export function fragmentOf({ exchange, top, output, builds }: Stage, source: Source, execution: Execution): Fragment {
  const { scope, tuning, environment, profile, depth } = execution;
  const buffers = new Map<number, readonly Batch[]>();
  const counted: Plan[] = [];
  const copyOf = (node: Plan): Plan => {
    const build = builds.get(node);
    if (build) {
      const input = fragmentInput(source.inputs + buffers.size, node);
      buffers.set(input.id, [shareBatch(build)]);
      return input;
    }
    const copy = node === source.node ? source.replacement : mapInputs(node, copyOf);
    // Without an exchange, the rows that come back are counted as they leave the node.
    if (profile && exchange) {
      profile.set(copy, profileOf(node, execution)!);
      counted.push(copy);
    }
    return copy;
  };
  const plan = copyOf(top);
  return {
    plan,
    partial: output.partial && { ...output.partial.plan, input: plan },
    partitionBy: output.partitionBy,
    buffers,
    counted,
    parameters: scope.parameters,
    settings: settingsOf(scope.functions),
    tuning,
    memoryLimit: environment!.memory.limit / environment!.dispatcher.pool.size,
    depth,
  };
}

/** The main thread copies a fragment's states without a pause, so one that has many objects takes fewer rows. */
const OBJECT_STATES_SHARE = 1 / 16;
const MANY_GROUPS = 4096;

/** The share of the usual rows that one fragment of this node should take. */
export function sizeShareOf(node: Plan | undefined): number {
  const hasMany =
    node?.kind === 'aggregate' &&
    node.keys.length > 0 &&
    (node.estimate ?? Infinity) > MANY_GROUPS &&
    node.aggregates.some(hasObjectStates);
  return hasMany ? OBJECT_STATES_SHARE : 1;
}
