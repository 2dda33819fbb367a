/** A share of a pipeline's work, with all that it reads. Plain data, so it can run anywhere. */
import type { Join, Plan, Scan } from '../../planner/plan.ts';
import type { FormatSettings } from '../../types/format-context.ts';
import type { Value } from '../../types/value.ts';
import type { Batch } from '../../types/vector.ts';
import type { AggregateState } from '../aggregate/aggregator.ts';
import type { Piece } from '../scan/piece.ts';

/** What the fragments of one scan have in common. */
export interface FragmentPlan {
  /** An `Aggregate` here stops at its partial state. */
  readonly plan: Plan;
  /** The nodes from under the aggregate or limit down to the scan. */
  readonly nodes: readonly Plan[];
  readonly scan: Scan;
  readonly builds: ReadonlyMap<Join, Batch>;
  readonly parameters: readonly Value[];
  readonly settings: FormatSettings;
  readonly memoryLimit: number;
  readonly profiled: boolean;
}

export interface Fragment extends FragmentPlan {
  readonly pieces: readonly Piece[];
  readonly cancelFlag: Int32Array;
}

export interface FragmentResult {
  readonly batches?: readonly Batch[];
  readonly state?: AggregateState;
  /** The rows that each of `nodes` produced, if profiled. */
  readonly rowCounts: readonly number[];
}
