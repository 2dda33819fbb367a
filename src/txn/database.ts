/** What the engine asks of the durable state, whether one process keeps it or a cluster does. */
import type { Catalog } from '../catalog/catalog.ts';
import type { Sequence, Table } from '../catalog/objects.ts';
import type { Progress } from '../catalog/progress.ts';
import type { CacheReport } from '../storage/cache-tier.ts';
import type { SegmentInfo } from './segment-info.ts';
import type { SequenceState } from './sequences.ts';
import type { Transaction } from './transaction.ts';
import type { LockOwner } from './waits.ts';

/** One statement's use of sequences. */
export interface SequenceSource {
  /** In a cluster, `next` gives only the values that this has fetched beforehand. */
  reserve?(sequence: Sequence, count: number): Promise<void>;
  /** Fails with 2200H at the end of a sequence that does not cycle. */
  next(sequence: Sequence): bigint;
  /** Fails with 22003 outside the sequence's bounds. */
  set(sequence: Sequence, value: bigint, called: boolean): Promise<void> | void;
}

export interface BackupFile {
  /** The file's path within a data folder. */
  readonly path: string;
  /** Files with the same path and version are interchangeable, whichever server or backup they come from. */
  readonly version: string;
  /** The file's size, which is not exact. */
  readonly bytes: number;
  /** Fails with XX001 if it is damaged. */
  read(): Promise<Uint8Array>;
}

/** No file of it is collected until `release`. */
export interface Backup {
  /** These are the snapshot's files, or those of the latest increment. */
  readonly files: readonly BackupFile[];
  /** When the snapshot was taken, in milliseconds since 1970. */
  readonly takenAt: number;
  /**
   * Only a backup that follows has this. It lets go of `files`, and puts in their place the log of the commits since
   * then and the files that those name. It returns the time of each of those commits.
   */
  advance?(): number[];
  release(): void;
}

/** The newest `metadata.json` of a table that is published as Iceberg. */
export interface PublishedTable {
  readonly address: string;
  readonly uri: string;
  read(): Promise<Uint8Array>;
}

export interface Database {
  readonly isEncrypted: boolean;
  /** The newest committed catalog. */
  readonly catalog: Catalog;
  /** The transactions of one `lockOwner` never wait for each other. */
  begin(lockOwner?: LockOwner): Transaction;
  /** Filenodes come from the same counter. */
  allocateOid(): number;
  sequenceSource(): SequenceSource;
  sequenceState(sequence: Sequence): SequenceState;
  /** A subscription's newest committed progress. */
  progress(subscription: number): Progress;
  /** Resolves when the rows committed before the call are in segments. */
  checkpoint(): Promise<void>;
  /** Resolves when the table is compacted and its files hold exactly its live rows. */
  vacuum(table: Table): Promise<void>;
  segments(table: Table): SegmentInfo[];
  /** It gives undefined until the table's first Iceberg snapshot. */
  published(table: Table): PublishedTable | undefined;
  /**
   * Reads the synopses of the tables' segments, which a start leaves unread. Without them a query is right, but skips
   * nothing. It gives undefined when there is nothing to wait for.
   */
  openSegments(tables: readonly Table[]): Promise<void> | undefined;
  /** Takes a backup of the newest committed state. */
  backup(follows?: boolean): Promise<Backup>;
  caches(): CacheReport[];
  /** Every transaction has ended. If this fails, the next start recovers as after a crash. */
  close(): Promise<void>;
}
