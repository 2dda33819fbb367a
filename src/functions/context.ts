import type { Catalog } from '../catalog/catalog.ts';
import type { RollupView, Table, View } from '../catalog/objects.ts';
import type { FormatContext } from '../types/format-context.ts';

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
  /** In a cluster, `nextValue` gives only what this has fetched. */
  reserveValues(sequence: number, count: number): Promise<void>;
  nextValue(sequence: number): bigint;
  /** Of the sequence used last when none is given. */
  currentValue(sequence?: number): bigint;
  setValue(sequence: number, value: bigint, called: boolean): void;
  /** Bodies are synchronous. Work queued here is awaited, in order, before the current batch moves on. */
  defer(work: (signal: AbortSignal) => Promise<void>): void;
  notice(message: string): void;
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
  /** Takes effect with the deferred work. */
  lock(lock: AdvisoryLock, scope: 'session' | 'transaction'): void;
  /** In a cluster, `tryLock` knows only of the locks that this has tried. */
  tryAhead(locks: readonly AdvisoryLock[]): Promise<void>;
  tryLock(lock: AdvisoryLock, scope: 'session' | 'transaction'): boolean;
  /** False, with a warning, when the session does not hold it. */
  unlock(lock: AdvisoryLock): boolean;
  unlockAll(): void;
}

export interface HypertableRequest {
  readonly table: number;
  readonly timeColumn: string;
  readonly seriesColumn: string | null;
  readonly partitions: number | null;
  readonly createIndexes: boolean;
}

/** Both ends included. A NULL time is in no span. */
export interface TimeSpan {
  readonly low: bigint;
  readonly high: bigint;
}

/** Pass those that return a promise to `defer`. */
export interface RetentionServices {
  /** `retention` is an interval's text, or undefined to keep rows for ever. */
  setPolicy(table: number, retention: string | undefined): Promise<void>;
  /** The ids of the tablets that `expire` would take rows from. */
  tabletsIn(table: Table, span: TimeSpan): number[];
  expire(table: Table, span: TimeSpan): Promise<void>;
}

/** Of one connection. Pass those that return a promise to `defer`. */
export interface BackupServices {
  start(): Promise<void>;
  files(): readonly { readonly path: string; readonly version: string; readonly bytes: number }[];
  open(path: string): Promise<void>;
  opened(): Uint8Array;
}

export interface RoutineSignature {
  readonly schema: number;
  readonly arguments: string;
  readonly identityArguments: string;
  readonly result: string;
  readonly comment: string;
}

/** What the system functions need of the parts above them. */
export interface ServerServices {
  readonly startedAt: bigint;
  readonly retention: RetentionServices;
  /** Fails with 25006 in a read-only transaction. */
  requireWritable(command: string): void;
  /** Fails with 42501 for all but superusers. */
  backup(): BackupServices;
  /** The view's SELECT, spelled so that it means the same under the current names and search path. */
  viewDefinition(view: View): string;
  /** Undefined when no function has the OID. */
  routineSignature(oid: number): RoutineSignature | undefined;
  tableUsage(table: Table): { readonly bytes: number; readonly liveRows: number };
  /** In a cluster, `signal` knows of other gateways' connections only after this. */
  findBackends(): Promise<void>;
  /** False when there is no such connection. Fails with 42501 when it is not the caller's to signal. */
  signal(pid: number, action: 'cancel' | 'terminate'): boolean;
  /** Pass this to `defer`. Warns if the connection is still there after so many milliseconds. */
  awaitEnd(pid: number, timeout: number): Promise<void>;
  /** Pass this to `defer`. */
  makeHypertable(request: HypertableRequest): Promise<void>;
  /** Pass this to `defer`. */
  refreshRollup(view: RollupView): Promise<void>;
}

export interface FunctionContext extends FormatContext {
  readonly session?: SessionServices;
}
