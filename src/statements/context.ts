/**
 * What a statement is given to run with. It needs no connection, so a client's statement, a collector's write, a
 * background job and a statement nested in another all run through the same code.
 */
import type { Keyring } from '../catalog/keyring.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultCache } from '../exec/cache/result-cache.ts';
import type { Batches, QueryEnvironment } from '../exec/context.ts';
import type { CopyOptions, CopyTarget } from '../formats/copy/options.ts';
import type { FunctionContext, SessionServices } from '../functions/context.ts';
import type { BindContext, ResultColumn, BoundCall, Variables } from '../planner/binder/index.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import type { PhysicalQuery, Query } from '../planner/plan.ts';
import type { RoutineState } from '../procedures/state.ts';
import type { TriggerQueue } from '../procedures/triggers.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { Pool } from '../runtime/pool.ts';
import type { Database } from '../txn/database.ts';
import type { LockState, Statement, Transaction } from '../txn/transaction.ts';
import type { ErrorFields } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { DeferredChecks } from './foreign-keys/deferred.ts';
import { KeyChanges } from './foreign-keys/key-changes.ts';
import type { NameScope } from './name-scope.ts';
import type { Outcome } from './outcome.ts';
import type { Tracked } from './plan-cache/dependencies.ts';
import type { PlanHistory } from './plan-cache/generic-plans.ts';
import type { PreparedStatements, Prepared } from './prepared.ts';
import type { SelectionSource } from './rows.ts';
import type { Settings } from './settings/settings.ts';
import type { Ticket } from '../runtime/admission.ts';

export interface Notice extends ErrorFields {
  readonly message: string;
  /** NOTICE unless given. */
  readonly severity?: 'DEBUG' | 'LOG' | 'INFO' | 'NOTICE' | 'WARNING';
  /** 00000 unless given. */
  readonly code?: string;
}

export interface CopyProgress {
  readonly command: 'COPY FROM' | 'COPY TO';
  /** 0 when a query is copied. */
  readonly relation: number;
  bytes: number;
  rows: number;
}

/** One connection, as `pg_stat_activity` shows it. Times are microseconds since 1970. */
export interface Backend {
  readonly pid: number;
  readonly database: number;
  /** The role that logged in. */
  readonly role: number;
  readonly applicationName: string;
  readonly client?: { readonly address: string; readonly port: number; readonly tls: boolean };
  readonly backendStart: bigint;
  readonly transactionStart?: bigint;
  readonly queryStart?: bigint;
  readonly stateChange: bigint;
  readonly state: 'active' | 'idle' | 'idle in transaction' | 'idle in transaction (aborted)';
  readonly query: string;
  readonly copy?: CopyProgress;
  readonly lockStates: readonly LockState[];
  /** Neither of these checks who is asking. */
  cancel(): void;
  terminate(): void;
}

/** A row of `pg_cursors`. */
export interface CursorRow {
  readonly name: string;
  readonly text: string;
  readonly holdable: boolean;
  readonly binary: boolean;
  readonly scrollable: boolean;
  readonly createdAt: bigint;
}

export interface Result {
  readonly columns: readonly ResultColumn[];
  readonly batches: SelectionSource;
  readonly format: FormatContext;
  /** Raising it ends any wait for the client. */
  readonly interrupt: Interrupt;
}

/** The client's side of COPY. */
export interface CopyChannel {
  copyIn(target: CopyTarget, interrupt: Interrupt): AsyncIterable<Uint8Array>;
  /** Counts what it sends in `progress`. */
  copyOut(result: Result, options: CopyOptions, progress: CopyProgress): Promise<void>;
  /** Sends the bytes of a file that holds the result, and counts those. */
  copyFileOut(result: Result, file: AsyncIterable<Uint8Array>, progress: CopyProgress): Promise<void>;
}

export interface NestedOptions {
  /** These are the variables that the statement's text may name. */
  readonly variables?: Variables;
  /** The statement is in a routine's body, and so counts as inside a transaction block. */
  readonly isInRoutine?: boolean;
  /** The statement reads what this one does, and has no snapshot of its own. */
  readonly snapshotOf?: StatementContext;
  /** The statement is a cursor's, and is not cancelled with the outer one. */
  readonly isDetached?: boolean;
  /** The text that the nested statement's locations refer to. */
  readonly source?: string;
  readonly statement?: ParsedStatement;
  /** The role whose privileges apply. It is the outer statement's unless given. */
  readonly role?: number;
  /** The statement sees the newest commits, even under REPEATABLE READ. */
  readonly readsNewest?: boolean;
}

/** Runs work in a READ COMMITTED transaction of its own, as the bootstrap superuser unless `login` names another role. */
export interface Background {
  /** The transaction commits if `work` resolves. `lockTimeout` is in milliseconds. */
  transact<Result>(
    options: {
      readonly interrupt: Interrupt;
      readonly lockTimeout: number;
      readonly login?: { readonly role: number; readonly database: number };
    },
    work: (context: StatementContext) => Promise<Result>,
  ): Promise<Result>;
}

export interface StatementContext {
  readonly store: Database;
  readonly cluster: Cluster | undefined;
  readonly pool: Pool;
  readonly keyring: Keyring;
  readonly resultCache: ResultCache;
  readonly background: Background;
  readonly serverStart: bigint;
  /** Every connection to the server, by pid. */
  readonly backends: ReadonlyMap<number, Backend>;

  readonly session: SessionServices;
  readonly settings: Settings;
  readonly preparedStatements: PreparedStatements;
  /** Undefined where there is no client, as in a nested statement. */
  readonly copyChannel: CopyChannel | undefined;
  readonly transaction: Transaction;
  /** True after BEGIN, and where several statements share an implicit transaction. */
  readonly inTransactionBlock: boolean;
  /** True where the statement runs as the owner of a function or a table, whatever role the session has. */
  readonly runsAsOwner: boolean;

  /** The statement's snapshot and writes. It is pinned when first read. */
  readonly statement: Statement;
  /** These are the keys that its writes have given to foreign keys, or taken from them. `run` enforces them as it ends. */
  readonly keyChanges: KeyChanges;
  /** These belong to the transaction. */
  readonly deferredChecks: DeferredChecks;
  /** This and `bindContext` follow the transaction's catalog, so read them again after a lock or a change. */
  readonly nameScope: NameScope;
  readonly bindContext: BindContext;
  readonly functions: FunctionContext;
  readonly interrupt: Interrupt;
  readonly memory: MemoryBudget;
  /** This is the session's place in the queue for memory. */
  readonly ticket: Ticket;
  readonly startedAt: bigint;
  /** All the text that was parsed: the tree's locations are byte offsets into it. */
  readonly source: string;
  /** The bytes of `source` that are this statement, without its semicolon. */
  readonly range: { readonly start: number; readonly end: number };
  /** The values of `$1` and so on. */
  parameters: readonly Value[];
  parameterTypes: readonly SqlType[] | undefined;

  /** A context for another statement in the same transaction, which the caller must release. See `runNested`. */
  nested(options: NestedOptions): StatementContext;
  /** Runs synchronous work, and notes what it reads of the catalog through this context. */
  track<Result>(work: () => Result): Tracked<Result>;
  /** A query that is run again and again has `plans`, which may hold one that fits. */
  optimize(query: Query, plans?: PlanHistory): PhysicalQuery;
  environment(profile?: QueryEnvironment['profile']): QueryEnvironment;
  /** Optimizes and runs a bound query on `statement`. The caller checks privileges. */
  run(query: Query, inputs?: Map<number, Batches>, plans?: PlanHistory): Batches;
  /** Makes `statement` a new one, which sees what this one wrote and, in READ COMMITTED, newer commits. */
  refreshStatement(): void;
  /** Gives back the snapshot and the memory. The context can still be used, and then takes new ones. */
  release(): void;

  /** Fixes the transaction's isolation level, as its first query does. */
  fixIsolation(): void;
  /** Waits under `lock_timeout`. With `noWait`, it fails with 55P03 instead. */
  lock(resource: number | string, mode: 'shared' | 'exclusive', noWait?: boolean): Promise<void>;
  /** Runs `work` inside each commit of this session, for ON COMMIT. It returns whether to run again next time. */
  beforeCommit(work: (context: StatementContext) => Promise<boolean>): void;
  /** Fails with 25006 in a read-only transaction, saying that `command` cannot be executed. */
  requireWritable(command: string): void;
  /** Waits if the role has been writing rows faster than it may. */
  wrote(rows: number): Promise<void> | undefined;

  notice(notice: Notice): void;
  /** Shows a running COPY in `pg_stat_progress_copy`. */
  reportProgress(progress: CopyProgress | undefined): void;
  /** The OID of the session's temporary schema, which is created in this transaction if there is none. */
  temporarySchema(): number;
  /** In a cluster, adds the other gateways' connections, as they are now, to `backends`. */
  findBackends(): Promise<void>;
  cursorRows(): CursorRow[];

  /** These are the AFTER triggers that its writes have queued. `run` fires them as it ends. */
  readonly triggers: TriggerQueue;
  /** This belongs to the session. */
  readonly routines: RoutineState;
  /** Starts a statement of any kind, even one that acts on the session, such as FETCH. */
  execute(prepared: Prepared): Promise<Outcome>;
  /** Gives undefined when the statement returns no rows. */
  columnsOf(prepared: Prepared): readonly ResultColumn[] | undefined;
  /** Returns the values of the procedure's output parameters. */
  callProcedure(call: BoundCall, mayCommit: boolean): Promise<Value[]>;
  /** Hands this context to a new cursor of the session. */
  openCursor(name: string, prepared: Prepared, scroll: boolean | undefined): void;
  /** Sets a savepoint. The function that it returns keeps or undoes all that has happened since. */
  subtransaction(): (keep: boolean) => void;
  /** Ends the transaction in the middle of a procedure. The next statement begins another. */
  endTransaction(commit: boolean, chain: boolean): Promise<void>;
}
