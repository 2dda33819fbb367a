// Builds the batches of a Kafka log, including those that no producer at hand writes.
import { crc32, gzipSync } from 'node:zlib';
import { createCRC32 } from 'hash-wasm';
import { Encoder } from 'kafka-ts/dist/utils/encoder.js';

const crc32c = await createCRC32(0x82f63b78);
const [TRANSACTIONAL, CONTROL] = [0x10, 0x20];

export function bytesOf(value) {
  if (value === null || Buffer.isBuffer(value)) return value;
  return Buffer.from(typeof value === 'string' ? value : JSON.stringify(value));
}

function sized(encoder, value) {
  const bytes = bytesOf(value);
  return bytes ? encoder.writeVarInt(bytes.length).write(bytes) : encoder.writeVarInt(-1);
}

/** A record is `{ value, key?, delta? }`. `span` is the number of offsets, where compaction has removed some records. */
export function recordBatch(first, records, options = {}) {
  const { span = records.length, codec = 0, pack = (bytes) => bytes, producer, control, time = 1.7e12 } = options;
  const body = new Encoder();
  records.forEach(({ value, key = null, delta }, at) => {
    const head = new Encoder()
      .writeInt8(0)
      .writeVarInt(0)
      .writeVarInt(delta ?? at);
    sized(body, sized(sized(head, key), value).writeVarInt(0).value());
  });
  const checked = new Encoder()
    .writeInt16(codec | (producer ? TRANSACTIONAL : 0) | (control ? CONTROL : 0))
    .writeInt32(span - 1)
    .writeInt64(BigInt(time))
    .writeInt64(BigInt(time))
    .writeInt64(BigInt(producer ?? -1))
    .writeInt16(0)
    .writeInt32(0)
    .writeInt32(records.length)
    .write(pack(body.value()))
    .value();
  const checksum = Buffer.from(crc32c.init().update(checked).digest(), 'hex');
  const head = new Encoder()
    .writeInt64(BigInt(first))
    .writeInt32(9 + checked.length)
    .writeInt32(0)
    .writeInt8(2);
  return Buffer.concat([head.value(), checksum, checked]);
}

function oldMessage(offset, value, codec) {
  const checked = new Encoder().writeInt8(1).writeInt8(codec).writeInt64(0n).writeInt32(-1).writeBytes(value).value();
  const head = new Encoder()
    .writeInt64(BigInt(offset))
    .writeInt32(4 + checked.length)
    .writeUInt32(crc32(checked));
  return Buffer.concat([head.value(), checked]);
}

/** Compressed messages as Kafka 0.10 wrote them. */
export function oldBatch(first, values) {
  const inner = Buffer.concat(values.map((value, at) => oldMessage(at, bytesOf(value), 0)));
  return oldMessage(first + values.length - 1, gzipSync(inner), 1);
}
