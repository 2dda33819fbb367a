/** The state that the operators of one running plan share. */
import type { Column, Expr } from '../planner/expr.ts';
import type { Aggregate, Join, Plan, Scan } from '../planner/plan.ts';
import type { Tuning } from '../planner/tuning.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { SpillFile } from '../storage/spill.ts';
import type { Batch } from '../types/vector.ts';
import type { Aggregation } from './aggregate/aggregation.ts';
import type { Batches, NodeProfile, QueryEnvironment } from './context.ts';
import type { Scope } from './expr/evaluator.ts';
import type { Partitions } from './partition/partitions.ts';
import type { Piece } from './scan/piece.ts';

/** A batch of which only `rows` count, which rise. Columns are gathered by whoever needs them, and no others are. */
export interface Selection extends Batch {
  readonly rows?: Int32Array;
}

/** Never yields an empty selection. */
export type Selections = AsyncIterable<Selection>;

export interface Execution {
  readonly scope: Scope;
  readonly tuning: Tuning;
  readonly interrupt: Interrupt;
  readonly memory: MemoryBudget;
  /** Absent on a worker, where a fragment brings all that it reads. */
  readonly environment?: QueryEnvironment;
  /** Absent on a worker too. The file is removed when the statement ends, if not before. */
  readonly newSpillFile?: () => SpillFile;
  /** How many times the rows that it reads have been partitioned. */
  readonly depth: number;
  readonly profile?: Map<Plan, NodeProfile>;
  /** What each `Buffered` reads, by id. */
  readonly buffers: Map<number, () => Batches | Iterable<Batch>>;
  /** Conditions on a scanned column that operators above the scan have learnt, by slot. */
  readonly narrowings: Map<number, (column: Column) => readonly Expr[]>;
  /** Inputs made ready before their operators start, which take them from here. */
  readonly builds: Map<Join, Batch | Partitions>;
  readonly aggregations: Map<Aggregate, Aggregation>;
  readonly pieces: Map<Scan, AsyncIterable<Piece> | Iterable<Piece>>;
  run(plan: Plan): Batches;
  /** Like `run`, for consumers that can work through a selection vector. */
  select(plan: Plan): Selections;
}

/** Removes and returns what was made ready, so that a plan that runs again starts afresh. */
export function claim<Key, Ready>(ready: Map<Key, Ready>, key: Key): Ready | undefined {
  const found = ready.get(key);
  ready.delete(key);
  return found;
}

export function profileOf(plan: Plan, { profile }: Execution): NodeProfile | undefined {
  if (profile && !profile.has(plan)) profile.set(plan, { rows: 0 });
  return profile?.get(plan);
}
