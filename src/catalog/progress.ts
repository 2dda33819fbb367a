/** What a Kafka subscription has read and stored. */
import type { CatalogChange, Subscription } from './objects.ts';

/** By partition, the next offset to read, as decimal text. */
export type Offsets = Readonly<Record<number, string>>;

/** Identifies the last record that was read from a partition, so that another log in its place is noticed. */
export type Fingerprint = readonly [offset: string, batchChecksum: number, recordChecksum: number];

/**
 * How far a subscription has read. It changes in the transaction that writes the rows, so both are in one record of
 * the commit log. It is kept beside the catalog, because it changes with every batch and no plan depends on it.
 */
export interface Progress {
  readonly offsets: Offsets;
  readonly fingerprints?: Readonly<Record<number, Fingerprint>>;
  /** Brokers give a topic that is made anew another id. Those before Kafka 2.8 give none. */
  readonly topicId?: string;
  /** How many partitions the topic had when it was first reached. The parameter `start` applies to those. */
  readonly firstPartitions?: number;
  /** Null until a broker has answered. */
  readonly lag: number | null;
  readonly rows: number;
  readonly deadLetters: number;
  /** How many times each field went into no column. */
  readonly ignored?: readonly (readonly [field: string, count: number])[];
  /** Microseconds since 1970, as decimal text. */
  readonly committedAt?: string;
  /** The next commit may jump over the offsets that the broker no longer has. */
  readonly skipExpired?: boolean;
  /** A subscription that is stopped waits for an ALTER. Any other tries again. */
  readonly failure?: { readonly message: string; readonly stopped: boolean };
}

export const NO_PROGRESS: Progress = { offsets: {}, lag: null, rows: 0, deadLetters: 0 };

export type ProgressChange = readonly [subscription: number, progress: Progress];

type WithProgress = Subscription & Pick<Progress, 'skipExpired' | 'failure'> & { readonly progress: Progress };

/** Format 1 stored the progress inside the subscription. This moves it to `found`, by the subscription's OID. */
export function separateProgress(change: CatalogChange, found: Map<number, Progress>): CatalogChange {
  if (!('put' in change && change.put.kind === 'subscription' && 'progress' in change.put)) return change;
  const { progress, skipExpired, failure, ...put } = change.put as WithProgress;
  found.set(put.oid, { ...progress, skipExpired, failure });
  return { put };
}
