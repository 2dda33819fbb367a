/** What a utility statement or a system relation may ask of the connection that runs it. */
import type { Cluster } from '../cluster/cluster.ts';
import type { ResultCache } from '../exec/cache/result-cache.ts';
import type { Batches } from '../exec/context.ts';
import type { FunctionContext, SessionServices } from '../functions/context.ts';
import type { BindContext } from '../planner/binder/index.ts';
import type { Query } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Database } from '../txn/database.ts';
import type { LockState, Statement, Transaction } from '../txn/transaction.ts';
import type { ErrorFields } from '../types/errors.ts';
import type { SqlType } from '../types/sql-type.ts';

export interface Notice extends ErrorFields {
  readonly message: string;
  /** NOTICE unless given. */
  readonly severity?: 'NOTICE' | 'WARNING';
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

/** A row of `pg_settings`. */
export interface SettingRow {
  readonly name: string;
  /** In `unit`, without naming it. */
  readonly setting: string;
  /** As SHOW prints it. */
  readonly shown: string;
  readonly unit?: string;
  readonly description: string;
  readonly context: 'internal' | 'superuser' | 'user';
  readonly type: 'bool' | 'integer' | 'real' | 'string' | 'enum';
  readonly source: 'default' | 'client' | 'session';
  readonly min?: number;
  readonly max?: number;
  readonly choices?: readonly string[];
  readonly bootValue: string;
  readonly resetValue: string;
}

/** A row of `pg_prepared_statements`. */
export interface PreparedRow {
  readonly name: string;
  readonly text: string;
  readonly preparedAt: bigint;
  readonly parameterTypes: readonly SqlType[];
  readonly fromSql: boolean;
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

export interface StatementContext {
  readonly store: Database;
  readonly cluster: Cluster | undefined;
  readonly transaction: Transaction;
  /** Pinned when first read. */
  readonly statement: Statement;
  /** Over `transaction.catalog` as it is when this is read, so read it again after a lock or a change. */
  readonly bindContext: BindContext;
  readonly session: SessionServices;
  readonly functions: FunctionContext;
  readonly interrupt: Interrupt;
  /** All the text that was parsed: the tree's locations are byte offsets into it. */
  readonly source: string;
  /** The bytes of `source` that are this statement, without its semicolon. */
  readonly range: { readonly start: number; readonly end: number };
  /** Those of `$1` and so on, for `bindStatement`; `run` supplies the values. */
  readonly parameterTypes: readonly SqlType[] | undefined;
  /** True after BEGIN, and where several statements share an implicit transaction. */
  readonly inTransactionBlock: boolean;
  /** Every connection to the server, by pid. */
  readonly backends: ReadonlyMap<number, Backend>;
  readonly serverStart: bigint;
  readonly resultCache: ResultCache;

  /** In a cluster, adds the other gateways' connections, as they are now, to `backends`. */
  findBackends(): Promise<void>;
  /** Waits under `lock_timeout`. With `noWait`, fails with 55P03 instead. */
  lock(resource: number | string, mode: 'shared' | 'exclusive', noWait?: boolean): Promise<void>;
  /** Makes `statement` a new one, which sees what this one wrote and, in READ COMMITTED, newer commits. */
  refreshStatement(): void;
  notice(notice: Notice): void;
  /** The OID of the connection's temporary schema, which is created in this transaction if there is none. */
  temporarySchema(): number;
  /** Runs `work` inside each commit of this connection, for ON COMMIT. It returns whether to run again next time. */
  beforeCommit(work: (context: StatementContext) => Promise<boolean>): void;
  /** Optimizes and runs a bound query on `statement`. Privileges are the caller's to check. */
  run(query: Query): Batches;
  /** Fails with 25006 in a read-only transaction, saying that `command` cannot be executed. */
  requireWritable(command: string): void;
  /** Waits if the role has been writing rows faster than it may. */
  wrote(rows: number): Promise<void> | undefined;
  /** For ALTER ROLE and ALTER DATABASE: the setting's own spelling of both. Fails as SET would. */
  checkSetting(name: string, value: string): { readonly name: string; readonly value: string };
  settingRows(): SettingRow[];
  preparedRows(): PreparedRow[];
  cursorRows(): CursorRow[];
}
