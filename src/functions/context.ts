import type { Catalog } from '../catalog/catalog.ts';
import type { Job, JobSettings, RollupView, Table, View } from '../catalog/objects.ts';
import type { TimeAxis, TimeSpan } from '../catalog/time-axis.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Value } from '../types/value.ts';
import type { CallSite } from './definition.ts';

/** What functions marked `needsSession` may ask of the connection. */
export interface SessionServices {
  /** As the running statement sees it. */
  readonly catalog: Catalog;
  readonly database: number;
  readonly sessionRole: number;
  readonly currentRole: number;
  /** OIDs of the schemas searched, with the temporary schema and pg_catalog in their places. */
  readonly searchPath: readonly number[];
  readonly backendPid: number;
  readonly statementStart: bigint;
  /** The connection's source of random numbers, which `setseed` replaces. */
  readonly random: { next: () => number };
  /** Undefined for an unknown name. */
  getSetting(name: string): string | undefined;
  setSetting(name: string, value: string | null, local: boolean): string;
  /** Advances the sequence so many times. */
  nextValues(sequence: number, count: number): Promise<BigInt64Array>;
  /** Without an argument, reads the sequence that was used last. */
  currentValue(sequence?: number): bigint;
  setValue(sequence: number, value: bigint, called: boolean): Promise<void>;
  /** Aborted when the statement is stopped, for a function that waits. */
  readonly signal: AbortSignal;
  notice(message: string): void;
  warn(message: string): void;
  /** Returns the body of a user's function, for one place that calls it. */
  bindRoutine(oid: number, site: CallSite): (...args: Value[]) => Promise<unknown>;
  readonly triggerDepth: number;
  readonly advisoryLocks: AdvisoryLocks;
  /** From `serverServices` in system/services.ts. */
  readonly server: ServerServices;
}

export interface AdvisoryLock {
  /** One int8 or two int4. */
  readonly key: readonly (bigint | number)[];
  readonly mode: 'shared' | 'exclusive';
}

export interface AdvisoryLocks {
  lock(lock: AdvisoryLock, scope: 'session' | 'transaction'): Promise<void>;
  /** False where `lock` would wait. */
  tryLock(lock: AdvisoryLock, scope: 'session' | 'transaction'): Promise<boolean>;
  /** False, with a warning, when the session does not hold it. */
  unlock(lock: AdvisoryLock): boolean;
  unlockAll(): void;
}

/** What by_range and by_hash describe. `interval` is the text of an interval or an integer. */
export type Dimension =
  | { readonly kind: 'range'; readonly column: string; readonly interval?: string }
  | { readonly kind: 'hash'; readonly column: string; readonly partitions?: number };

/** The rows of a table or rollup in one chunk of its time axis. Sizes are shares of its segments', so not whole. */
export interface Chunk {
  readonly relation: number;
  readonly number: bigint;
  /** False while some of its rows are in the log zone. */
  readonly isCompressed: boolean;
  readonly bytes: number;
  readonly indexBytes: number;
  readonly decodedBytes: number;
}

/** Those that take an OID lock the relation, and check its owner again. */
export interface HypertableServices {
  create(table: number, dimensions: readonly Dimension[], withIndexes: boolean): Promise<void>;
  /** False if the column is a dimension already. */
  addDimension(table: number, dimension: Dimension): Promise<boolean>;
  setChunkInterval(table: number, interval: string): Promise<void>;
  /** Sets options, or removes those that are undefined. `changes` is given the relation once it is locked. */
  configure(
    relation: number,
    changes: (current: Table | RollupView) => Readonly<Record<string, string | undefined>>,
  ): Promise<void>;
  /** Fails with 42P16 unless the relation's time is known. */
  axisOf(relation: Table | RollupView): TimeAxis;
  chunks(relation: Table | RollupView, span?: TimeSpan): Promise<Chunk[]>;
  sizeOf(relation: Table | RollupView): { readonly bytes: number; readonly indexBytes: number };
  drop(relation: Table | RollupView, span: TimeSpan): Promise<void>;
  applyRetention(relation: Table | RollupView): Promise<void>;
  /** Moves the committed rows of the log zone to segments. */
  compress(relation: Table | RollupView): Promise<void>;
  refresh(view: RollupView): Promise<void>;
}

/** The caller has checked that the role may do so. */
export interface JobServices {
  add(settings: JobSettings): Promise<Job>;
  /** `change` is given the job once it is locked. */
  change(oid: number, change: (current: Job) => Job): Promise<Job>;
  remove(oid: number): Promise<void>;
  /** Runs the job in the caller's session. */
  run(job: Job): Promise<void>;
}

/** The backup that one connection is taking. */
export interface BackupServices {
  /** Resolves with the time of the snapshot. This and the times of `advance` are milliseconds since 1970. */
  start(follows: boolean): Promise<number>;
  advance(): readonly number[];
  files(): readonly { readonly path: string; readonly version: string; readonly bytes: number }[];
  open(path: string): Promise<void>;
  opened(): Uint8Array;
}

export interface RoutineSignature {
  readonly schema: number;
  readonly arguments: string;
  readonly identityArguments: string;
  /** A procedure has none. */
  readonly result: string | null;
  readonly comment: string | undefined;
  /** Only a user's routine has these: its CREATE statement, and any RETURN or BEGIN ATOMIC body. */
  readonly definition?: string;
  readonly body?: string | null;
}

/** A row of `pg_stat_statements`. Times are in milliseconds. */
export interface StatementEntry {
  readonly role: number;
  readonly database: number;
  readonly query: { readonly id: bigint; readonly text: string };
  calls: number;
  rows: number;
  total: number;
  min: number;
  max: number;
  sumOfSquares: number;
}

export interface StatisticsServices {
  readonly entries: readonly StatementEntry[];
  /** How many times entries were dropped to make room. */
  readonly evictions: number;
  readonly since: bigint;
  /** Drops the entries that match. A 0 matches anything. */
  reset(role: number, database: number, id: bigint): void;
}

/** What the system functions need of the parts above them. */
export interface ServerServices {
  readonly statistics: StatisticsServices;
  readonly startedAt: bigint;
  readonly hypertables: HypertableServices;
  readonly jobs: JobServices;
  /** Fails with 25006 in a read-only transaction. */
  requireWritable(command: string): void;
  /** Fails with 42501 for all but superusers. */
  backup(): BackupServices;
  /** The view's SELECT, spelled so that it means the same under the current names and search path. */
  viewDefinition(view: View): string;
  /** Undefined when no function has the OID. */
  routineSignature(oid: number): RoutineSignature | undefined;
  tableUsage(table: Table): { readonly bytes: number; readonly liveRows: number };
  /** Returns the lines that were not stored. */
  writeLines(lines: Uint8Array, unit: string): Promise<readonly { number: number; reason: string }[]>;
  /** In a cluster, `signal` knows of other gateways' connections only after this. */
  findBackends(): Promise<void>;
  /** False when there is no such connection. Fails with 42501 when it is not the caller's to signal. */
  signal(pid: number, action: 'cancel' | 'terminate'): boolean;
  /** Warns if the connection is still there after so many milliseconds. */
  awaitEnd(pid: number, timeout: number): Promise<void>;
}

export interface FunctionContext extends FormatContext {
  readonly session?: SessionServices;
}
