/**
 * Reads the batches that a partition's log is made of.
 *
 *   format 2         first offset:8 length:4 leader epoch:4 format:1 CRC-32C:4 attributes:2 last offset delta:4
 *                    first time:8 last time:8 producer:8 producer epoch:2 sequence:4 count:4 records
 *   formats 0 and 1  last offset:8 length:4 CRC-32:4 format:1 attributes:1 (time:8, in format 1) key value
 *
 * In the older formats the value of a compressed message is a series of such messages.
 */
import { crc32 } from 'node:zlib';
import { createCRC32 } from 'hash-wasm';
import { Decoder } from 'kafka-ts/dist/utils/decoder.js';
import { decompress } from './codecs.ts';

const ATTRIBUTES = { codec: 0x07, appendTime: 0x08, transactional: 0x10, control: 0x20 };
const PREFIX_BYTES = 12;
const HEADER_BYTES = 61;
const CASTAGNOLI = 0x82f63b78;

const crc32c = await createCRC32(CASTAGNOLI);

export interface KafkaRecord {
  readonly offset: bigint;
  readonly time: bigint;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
}

export interface RecordBatch {
  readonly bytes: Buffer;
  readonly checksum: number;
  readonly first: bigint;
  /** Compaction may have removed the last records, or all of them, so this comes from the header. */
  readonly last: bigint;
  /** Set if the batch is part of a transaction. */
  readonly producer?: bigint;
  /** Whether it marks the end of a transaction. */
  readonly isControl?: boolean;
  records(): KafkaRecord[];
}

/** The bytes are not those that the producer sent. */
export class DamagedBatch extends Error {
  constructor(bytes: Buffer) {
    super(`the batch at offset ${bytes.readBigInt64BE()} fails its checksum`);
  }
}

function sized(decoder: Decoder): Buffer | null {
  const length = decoder.readVarInt();
  if (!decoder.canReadBytes(length)) throw new Error('a record is cut short');
  return length < 0 ? null : decoder.read(length);
}

function recordsOf(bytes: Buffer): KafkaRecord[] {
  const [first, attributes, count] = [bytes.readBigInt64BE(), bytes.readInt16BE(21), bytes.readInt32BE(57)];
  const [firstTime, lastTime] = [bytes.readBigInt64BE(27), bytes.readBigInt64BE(35)];
  if (count === 0) return [];
  const body = new Decoder(decompress(attributes & ATTRIBUTES.codec, bytes.subarray(HEADER_BYTES)));
  const records: KafkaRecord[] = [];
  while (records.length < count) {
    const record = new Decoder(sized(body)!);
    record.readInt8();
    const created = firstTime + record.readVarLong();
    const time = attributes & ATTRIBUTES.appendTime ? lastTime : created;
    records.push({ offset: first + BigInt(record.readVarInt()), time, key: sized(record), value: sized(record) });
  }
  return records;
}

function currentBatch(bytes: Buffer): RecordBatch {
  const checksum = bytes.length < HEADER_BYTES ? NaN : bytes.readUInt32BE(17);
  if (checksum !== parseInt(crc32c.init().update(bytes.subarray(21)).digest(), 16)) throw new DamagedBatch(bytes);
  const [first, attributes] = [bytes.readBigInt64BE(), bytes.readInt16BE(21)];
  return {
    bytes,
    checksum,
    first,
    last: first + BigInt(bytes.readInt32BE(23)),
    producer: attributes & ATTRIBUTES.transactional ? bytes.readBigInt64BE(43) : undefined,
    isControl: (attributes & ATTRIBUTES.control) !== 0,
    records: () => recordsOf(bytes),
  };
}

function oldBatch(bytes: Buffer): RecordBatch {
  const checksum = bytes.length > 16 ? bytes.readUInt32BE(12) : NaN;
  if (checksum !== crc32(bytes.subarray(16))) throw new DamagedBatch(bytes);
  const offset = bytes.readBigInt64BE();
  const records = (): KafkaRecord[] => {
    const body = new Decoder(bytes.subarray(18));
    const [time, key, value] = [bytes[16] === 1 ? body.readInt64() : 0n, body.readBytes(), body.readBytes()];
    const codec = bytes[17] & ATTRIBUTES.codec;
    if (codec === 0) return [{ offset, time, key, value }];
    const inner = Array.from(batchesIn(decompress(codec, value!)), (batch) => batch.records()).flat();
    const base = offset - inner.at(-1)!.offset;
    return inner.map((record) => ({ ...record, offset: base + record.offset }));
  };
  return { bytes, checksum, first: offset, last: offset, records };
}

/** A broker may cut the last batch short. That one is left for the next fetch. */
export function* batchesIn(log: Buffer): Generator<RecordBatch> {
  for (let at = 0; at + PREFIX_BYTES <= log.length;) {
    const end = at + PREFIX_BYTES + log.readUInt32BE(at + 8);
    if (end > log.length) return;
    const bytes = log.subarray(at, (at = end));
    yield bytes[16] === 2 ? currentBatch(bytes) : oldBatch(bytes);
  }
}
