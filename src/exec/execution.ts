/** What operators are, and the state that those of one running plan share. */
import type { Column, Expr } from '../planner/expr.ts';
import type { Aggregate, Exchange, Limit, Plan } from '../planner/plan.ts';
import type { Tuning } from '../planner/tuning.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { SpillFile } from '../storage/spill.ts';
import type { Batch } from '../types/vector.ts';
import type { BlockRuns } from './aggregate/accumulator.ts';
import type { AggregateState } from './aggregate/aggregator.ts';
import type { NodeProfile, QueryEnvironment } from './context.ts';
import type { Scope } from './expr/evaluator.ts';
import type { Morsel } from './scan/morsel.ts';
import type { ScanReads } from './scan/prune.ts';
import type { Task } from './task.ts';

/** A batch of which only `rows` count, which rise. Columns are gathered by whoever needs them, and no others are. */
export interface Selection extends Batch {
  readonly rows?: Int32Array;
}

/** No selection in the stream is empty. */
export type Selections = AsyncIterable<Selection>;

/** Hands rows to the next operator. The selection is never empty. */
export type Push = (selection: Selection) => Task;

/** Where an operator's rows go. Every field but `push` is an offer, which the operator below may ignore. */
export interface Sink {
  readonly push: Push;
  /** For a scan: the aggregate above it can do without some rows. */
  readonly blocks?: BlockSink;
  /** For an exchange: the workers may run this first step of the operator above it. */
  readonly partial?: PartialStep;
  /** For an exchange: the workers may split their rows by these keys. `push` is then given `Chunk`s of any size. */
  readonly partitionBy?: readonly Expr[];
  /** For a source of rows: the operators from here up to an exchange can run on the workers. */
  readonly stage?: Stage;
}

export interface BlockSink {
  /** Answers what it can from the synopses, and returns the reads that are left. */
  summarize(reads: ScanReads): ScanReads;
  /** The bounds of the runs in which no key changes, or undefined when the morsel's rows must be pushed. */
  findRuns(morsel: Morsel): Int32Array | undefined;
  pushRuns(runs: BlockRuns): Task;
}

/** A limit's partial results are rows, and are pushed. An aggregate's are merged. */
export type PartialStep =
  | { readonly plan: Limit; readonly merge?: undefined }
  | { readonly plan: Aggregate; readonly merge: (state: AggregateState) => Task };

/** The streaming operators under an exchange, as far down as they have been started. */
export interface Stage {
  /** This is absent when a node runs its own partitions, and is then `top` alone. */
  readonly exchange?: Exchange;
  readonly top: Plan;
  /** Where the results of fragments go. */
  readonly output: Sink;
  /** The rows that each join on the way holds, by the plan of its build side. */
  readonly builds: ReadonlyMap<Plan, Batch>;
}

/** Rows that are in memory, or a way to push them. */
export type RowSource = readonly Batch[] | ((push: Push) => Task);

export interface Execution {
  readonly scope: Scope;
  readonly tuning: Tuning;
  readonly interrupt: Interrupt;
  readonly memory: MemoryBudget;
  /** This is absent on a worker, where a fragment brings all that it reads. */
  readonly environment?: QueryEnvironment;
  /** This is absent on a worker too. The file is removed when the statement ends, if not before. */
  readonly newSpillFile?: () => SpillFile;
  /** How many times the rows that it reads have been partitioned. */
  readonly depth: number;
  readonly profile?: Map<Plan, NodeProfile>;
  /** In a fragment, gives its one scan its share of the table. */
  readonly share?: (consume: (morsel: Morsel) => Task) => Task;
  /** What each `Buffered` reads, by id. */
  readonly buffers: Map<number, RowSource>;
  /** Conditions on a scanned column that operators above the scan have learnt, by slot. */
  readonly narrowings: Map<number, (column: Column) => readonly Expr[]>;
  /** Pushes all of the plan's rows into the sink. */
  run(plan: Plan, sink: Sink): Task;
  /** An execution for a fragment that runs on this thread, with buffers and narrowings of its own. */
  nested(share?: Execution['share']): Execution;
}

export function profileOf(plan: Plan, { profile }: Execution): NodeProfile | undefined {
  if (profile && !profile.has(plan)) profile.set(plan, { rows: 0 });
  return profile?.get(plan);
}
