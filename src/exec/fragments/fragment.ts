/** A share of a pipeline's work, with all that it reads. Plain data, so it can run anywhere. */
import type { Expr } from '../../planner/expr.ts';
import type { Join, Plan, Scan } from '../../planner/plan.ts';
import type { Tuning } from '../../planner/tuning.ts';
import type { FormatSettings } from '../../types/format-context.ts';
import type { Value } from '../../types/value.ts';
import type { Batch } from '../../types/vector.ts';
import type { AggregateState } from '../aggregate/aggregator.ts';
import type { Parcel } from './parcel.ts';

/** What a worker needs to know of the statement. */
export interface Surroundings {
  readonly parameters: readonly Value[];
  readonly settings: FormatSettings;
  readonly tuning: Tuning;
  readonly memoryLimit: number;
  readonly profiled: boolean;
  readonly depth: number;
}

export interface Work extends Surroundings {
  /** The first of `nodes`, or a limit or aggregate on it. Such an aggregate stops at its partial state. */
  readonly plan: Plan;
  /** The nodes down to the one whose work is divided. */
  readonly nodes: readonly Plan[];
  /** The rows come back as one chunk, split by these keys. */
  readonly partitionBy?: readonly Expr[];
}

/** What the fragments of one scan have in common. */
export interface FragmentPlan extends Work {
  readonly scan: Scan;
  readonly builds: ReadonlyMap<Join, Batch>;
}

/** The work on one range of partitions. */
export interface PartitionWork extends Work {
  readonly buffers: ReadonlyMap<number, readonly Batch[]>;
  readonly cancelFlag: Int32Array;
}

export interface Fragment extends FragmentPlan {
  readonly parcel: Parcel;
  readonly cancelFlag: Int32Array;
}

export interface FragmentResult {
  /** From a fragment that was run on the statement's own thread, these are the rows of its first node. */
  readonly batches?: readonly Batch[];
  readonly state?: AggregateState;
  /** The rows that each of `nodes` produced, if profiled. */
  readonly rowCounts: readonly number[];
}
