/** Picks out of a fetched partition the messages that count. */

export interface FetchedRecord {
  readonly offset: string;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly isControlRecord?: boolean;
  /** Absent in the formats before Kafka 0.11. */
  readonly batchContext?: {
    readonly firstOffset: string;
    readonly lastOffsetDelta: number;
    readonly producerId: string;
    readonly inTransaction: boolean;
  };
}

export interface FetchedPartition {
  readonly partition: number;
  readonly highWatermark: string;
  readonly lastStableOffset?: string;
  readonly abortedTransactions?: readonly { readonly producerId: string; readonly firstOffset: string }[];
  readonly messages: readonly FetchedRecord[];
}

/** Leaves out what is before `from`, which a broker may send again, transaction markers, and aborted transactions. */
export function committedRecords(
  { messages, abortedTransactions = [] }: FetchedPartition,
  from: bigint,
): FetchedRecord[] {
  const latestFirst = abortedTransactions.toSorted((a, b) => Number(BigInt(b.firstOffset) - BigInt(a.firstOffset)));
  const aborting = new Set<string | undefined>();
  return messages.filter(({ offset, isControlRecord, batchContext }) => {
    const at = BigInt(offset);
    while (latestFirst.length > 0 && BigInt(latestFirst.at(-1)!.firstOffset) <= at)
      aborting.add(latestFirst.pop()!.producerId);
    if (isControlRecord) aborting.delete(batchContext?.producerId);
    return at >= from && !isControlRecord && !(batchContext?.inTransaction && aborting.has(batchContext.producerId));
  });
}

/** Compaction may have removed the last records of a batch, so the batch's own end is what counts. */
export function offsetAfter({ messages }: FetchedPartition, from: bigint): bigint {
  const last = messages.at(-1);
  if (!last) return from;
  const { batchContext: batch } = last;
  const after = (batch ? BigInt(batch.firstOffset) + BigInt(batch.lastOffsetDelta) : BigInt(last.offset)) + 1n;
  return after > from ? after : from;
}
