/** Picks the messages that count out of what a broker sent. It runs on a worker. */
import { crc32 } from 'node:zlib';
import type { Fingerprint } from '../../../catalog/progress.ts';
import { shareVector } from '../../../types/shared.ts';
import { T } from '../../../types/sql-type.ts';
import { asBuffer, vectorOf, type BytesVector } from '../../../types/vector.ts';
import type { Messages } from '../messages.ts';
import { batchesIn, DamagedBatch, type KafkaRecord, type RecordBatch } from './batches.ts';
import type { PartitionLog } from './broker.ts';

/** Batches that compress very well are not all unpacked at once. The rest are fetched again. */
const ENOUGH_BYTES = 16 * 2 ** 20;

export interface PartitionEnd {
  readonly partition: number;
  readonly next: bigint;
  /** Absent if no record was read. */
  readonly fingerprint?: Fingerprint;
  readonly damage?: string;
}

function fingerprintOf({ checksum }: RecordBatch, { offset, time, key, value }: KafkaRecord): Fingerprint {
  return [String(offset), checksum, crc32(value ?? '', crc32(key ?? '', crc32(String(time))))];
}

/** Returns a test for the batches of one log, to be called on each in order. */
function abortTracker({ aborted }: PartitionLog): (batch: RecordBatch) => boolean {
  const latestFirst = aborted.toSorted((a, b) => Number(b.first - a.first));
  const aborting = new Set<bigint | undefined>();
  return ({ last, producer, isControl }) => {
    while (latestFirst.length > 0 && latestFirst.at(-1)!.first <= last) aborting.add(latestFirst.pop()!.producer);
    if (isControl) aborting.delete(producer);
    return aborting.has(producer);
  };
}

class Collector {
  private readonly records: KafkaRecord[] = [];
  private readonly partitions: number[] = [];
  private readonly unreadable = new Map<number, string>();
  private bytes = 0;

  /** Leaves out transaction markers, aborted transactions, and what is before the offset that was asked for. */
  read(log: PartitionLog): PartitionEnd {
    const { partition } = log;
    const isAborted = abortTracker(log);
    let end: PartitionEnd = { partition, next: log.from };
    try {
      for (const batch of batchesIn(asBuffer(log.bytes))) {
        if (this.bytes > ENOUGH_BYTES) break;
        const counts = !isAborted(batch) && !batch.isControl;
        if (batch.last < end.next) continue;
        const records = this.recordsOf(batch, partition, counts);
        for (const record of records) if (counts && record.offset >= end.next) this.add(partition, record);
        const fingerprint = records.length > 0 ? fingerprintOf(batch, records.at(-1)!) : end.fingerprint;
        end = { partition, next: batch.last + 1n, fingerprint };
      }
      return end;
    } catch (error) {
      if (!(error instanceof DamagedBatch)) throw error;
      return { ...end, damage: error.message };
    }
  }

  finish(): Messages {
    const { records, unreadable } = this;
    const column = (part: 'key' | 'value'): BytesVector => {
      const cells = records.map((record) => record[part]);
      return shareVector(vectorOf(cells, T.bytea)) as BytesVector;
    };
    const offsets = BigInt64Array.from(records, ({ offset }) => offset);
    const times = BigInt64Array.from(records, ({ time }) => time);
    const partitions = Int32Array.from(this.partitions);
    return {
      length: records.length,
      partitions,
      offsets,
      times,
      keys: column('key'),
      values: column('value'),
      unreadable,
    };
  }

  /** A batch that passed its checksum is what the producer sent, so fetching it again would not help. */
  private recordsOf(batch: RecordBatch, partition: number, counts: boolean): KafkaRecord[] {
    try {
      return batch.records();
    } catch (error) {
      if (!counts) return [];
      const { first, last, bytes } = batch;
      const reason = `the batch of offsets ${first} to ${last} cannot be read: ${(error as Error).message}`;
      this.unreadable.set(this.records.length, reason);
      this.add(partition, { offset: first, time: 0n, key: null, value: bytes });
      return [];
    }
  }

  private add(partition: number, record: KafkaRecord): void {
    this.records.push(record);
    this.partitions.push(partition);
    this.bytes += (record.key?.length ?? 0) + (record.value?.length ?? 0);
  }
}

export function unpackLogs(logs: readonly PartitionLog[]): { messages: Messages; ends: PartitionEnd[] } {
  const collector = new Collector();
  const ends = logs.map((log) => collector.read(log));
  return { messages: collector.finish(), ends };
}

/**
 * Whether the log has the same record at that offset; undefined if it has none there. Compaction rewrites a batch,
 * so where the batch's checksum differs the record's own decides.
 */
export function matches(log: Uint8Array, [offset, batchChecksum, recordChecksum]: Fingerprint): boolean | undefined {
  const [batch] = batchesIn(asBuffer(log));
  if (batch?.checksum === batchChecksum) return true;
  const record = batch?.records().find((candidate) => candidate.offset === BigInt(offset));
  return record && fingerprintOf(batch, record)[2] === recordChecksum;
}
