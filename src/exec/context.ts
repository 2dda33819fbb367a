import type { Table, TriggerEvent } from '../catalog/objects.ts';
import type { FunctionContext } from '../functions/context.ts';
import type { Plan } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { SpillFolder } from '../storage/spill.ts';
import type { Statement } from '../txn/transaction.ts';
import type { Value } from '../types/value.ts';
import type { Batch } from '../types/vector.ts';
import type { DerivedCache } from './cache/derived-cache.ts';
import type { ResultCache } from './cache/result-cache.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Ticket } from '../runtime/admission.ts';

/** Batches are never empty. Ending the iteration early stops the work behind it. */
export type Batches = AsyncIterable<Batch>;

/** What one plan node did, for EXPLAIN ANALYZE. Nodes inside a fragment report rows but no time. */
export interface NodeProfile {
  rows: number;
  milliseconds?: number;
  /** How many fragments an exchange, or a node that ran out of memory, divided its work into. */
  fragments?: number;
  /** Only a scan has this. */
  pruning?: {
    segmentsRead: number;
    segmentsSkipped: number;
    blocksRead: number;
    blocksSkipped: number;
    segmentsCached?: number;
    blocksSummarized?: number;
  };
  /** For each index that a scan used, by name, the rows that it gave. */
  indexHits?: Map<string, number>;
}

/** These are the rows that BEFORE triggers have let through, as the triggers left them. */
export interface Survivors {
  readonly positions: Int32Array;
  readonly rows: Batch;
}

/** The triggers that one event fires on one table. Rows are whole, and `old` and `next` are aligned. */
export interface EventTriggers {
  /** It has BEFORE or INSTEAD OF triggers. */
  readonly firesEarly: boolean;
  /** Some of those are for each row. */
  readonly firesBeforeRows: boolean;
  /** Some of these may read or change tables. */
  readonly seesEarlierRows: boolean;
  /** Some AFTER trigger needs the changed rows. */
  readonly watchesRows: boolean;
  /** Fires the BEFORE STATEMENT triggers, once, and queues the AFTER STATEMENT ones. */
  start(): Promise<void>;
  before(old: Batch | undefined, next: Batch | undefined): Promise<Survivors>;
  /** Queues the AFTER ROW triggers. */
  after(old: Batch | undefined, next: Batch | undefined): Promise<void>;
}

/** All that running a query needs from its statement. */
export interface QueryEnvironment {
  readonly statement: Statement;
  readonly parameters: readonly Value[];
  readonly functions: FunctionContext;
  readonly interrupt: Interrupt;
  readonly memory: MemoryBudget;
  /** This is the session's place in the queue for memory. */
  readonly ticket: Ticket;
  readonly dispatcher: Dispatcher;
  readonly spills: SpillFolder;
  /** This is absent when it is switched off. */
  readonly resultCache?: ResultCache;
  readonly derivedCache: DerivedCache;
  /** The given columns (positions from 0) of a system relation or sequence. */
  systemRows(oid: number, columns: readonly number[]): Promise<Batch>;
  /** Waits if the role has been writing rows faster than it may. Absent for background work. */
  wrote?(rows: number): Promise<void> | undefined;
  /** The table has triggers. */
  triggers(table: Table, event: TriggerEvent, assigned?: readonly number[]): EventTriggers;
  /** Filled in when given. */
  readonly profile?: Map<Plan, NodeProfile>;
}
