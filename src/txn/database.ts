/** What the engine asks of the durable state, whether one process keeps it or a cluster does. */
import type { Catalog } from '../catalog/catalog.ts';
import type { Sequence, Table } from '../catalog/objects.ts';
import type { Progress } from '../catalog/progress.ts';
import type { CacheReport } from '../storage/cache-tier.ts';
import type { Backup } from './backup/snapshot-files.ts';
import type { SegmentInfo } from './segment-info.ts';
import type { SequenceState } from './sequences.ts';
import type { Transaction } from './transaction.ts';
import type { Party } from './waits.ts';

/** One statement's use of sequences. Function bodies are synchronous, so what needs another node is done around them. */
export interface Drawing {
  /** Present where `next` gives only the values that were fetched by this beforehand. */
  reserve?(sequence: Sequence, count: number): Promise<void>;
  /** Fails with 2200H at the end of a sequence that does not cycle. */
  next(sequence: Sequence): bigint;
  /** Fails with 22003 outside the sequence's bounds. What it returns, if anything, has still to be run. */
  set(sequence: Sequence, value: bigint, called: boolean): (() => Promise<void>) | void;
}

export interface Database {
  /** The newest committed catalog. */
  readonly catalog: Catalog;
  /** The transactions of one `party` never wait for each other. */
  begin(party?: Party): Transaction;
  /** Also for `Table.storage` and `Sequence.storage`. */
  allocateOid(): number;
  drawing(): Drawing;
  sequenceState(sequence: Sequence): SequenceState;
  /** A subscription's newest committed progress. */
  progress(subscription: number): Progress;
  /** Resolves when the rows committed before the call are in segments. */
  checkpoint(): Promise<void>;
  /** Resolves when the table is compacted and its files hold exactly its live rows. */
  vacuum(table: Table): Promise<void>;
  segments(table: Table): SegmentInfo[];
  /** Of the newest committed state. */
  backup(): Promise<Backup>;
  caches(): CacheReport[];
  /** Every transaction has ended. If this fails, the next start recovers as after a crash. */
  close(): Promise<void>;
}
