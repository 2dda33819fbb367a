import type { FunctionContext } from '../functions/context.ts';
import type { Plan } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { SpillFolder } from '../storage/spill.ts';
import type { Statement } from '../txn/transaction.ts';
import type { Value } from '../types/value.ts';
import type { Batch } from '../types/vector.ts';
import type { ResultCache } from './cache/result-cache.ts';
import type { Dispatcher } from './dispatcher.ts';

/** Batches are never empty. Ending the iteration early stops the work behind it. */
export type Batches = AsyncIterable<Batch>;

/** What one plan node did, for EXPLAIN ANALYZE. Nodes inside a fragment report rows but no time. */
export interface NodeProfile {
  rows: number;
  milliseconds?: number;
  /** Scans only. */
  pruning?: {
    segmentsRead: number;
    segmentsSkipped: number;
    blocksRead: number;
    blocksSkipped: number;
    segmentsCached?: number;
  };
  /** For each index that a scan used, by name, the rows that it gave. */
  indexHits?: Map<string, number>;
}

/** All that running a query needs from the engine. */
export interface QueryEnvironment {
  readonly statement: Statement;
  readonly parameters: readonly Value[];
  readonly functions: FunctionContext;
  readonly interrupt: Interrupt;
  readonly memory: MemoryBudget;
  readonly dispatcher: Dispatcher;
  readonly spills: SpillFolder;
  /** Absent when it is switched off. */
  readonly resultCache?: ResultCache;
  /** The given columns (positions from 0) of a system relation or sequence. */
  systemRows(oid: number, columns: readonly number[]): Batch | Promise<Batch>;
  /** Waits if the role has been writing rows faster than it may. Absent for background work. */
  wrote?(rows: number): Promise<void> | undefined;
  /** Filled in when given. */
  readonly profile?: Map<Plan, NodeProfile>;
}
