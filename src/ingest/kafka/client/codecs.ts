/** Unpacks the records of a batch, and verifies every checksum that the codec has. Snappy has none. */
import { gunzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { createXXHash32, createXXHash64, type IHasher } from 'hash-wasm';
import { Decoder } from 'kafka-ts/dist/utils/decoder.js';
import lz4 from 'lz4js';
import { uncompressSync } from 'snappy';

const MAX_UNPACKED_BYTES = 128 * 2 ** 20;

/** Java's clients cut Snappy data into blocks, each after its length, behind a header of their own. */
const FRAMED_SNAPPY = Buffer.from('\x82SNAPPY\0', 'latin1');
const FRAMED_HEADER_BYTES = 16;
const LZ4_MAGIC = 0x184d2204;
const LZ4_FLAGS = { blockChecksums: 0x10, contentSize: 0x08, contentChecksum: 0x04 };
const LZ4_STORED_BLOCK = 0x8000_0000;
const ZSTD_FLAGS = { singleSegment: 0x20, checksum: 0x04 };
const ZSTD_REPEAT_BLOCK = 1;

const [xxh32, xxh64] = await Promise.all([createXXHash32(), createXXHash64()]);

/** Both formats store the low 32 bits of a hash. */
function hash(hasher: IHasher, bytes: Uint8Array): number {
  return parseInt(hasher.init().update(bytes).digest().slice(-8), 16);
}

function verify(what: string, stored: number, computed: number): void {
  if (stored !== computed) throw new Error(`the checksum of ${what} is wrong`);
}

function withinLimit(bytes: number): number {
  if (bytes > MAX_UNPACKED_BYTES) throw new Error(`it unpacks to more than ${MAX_UNPACKED_BYTES / 2 ** 20} MB`);
  return bytes;
}

function unsnappy(data: Buffer): Buffer {
  let size = 0;
  // A block starts with its unpacked size.
  const uncompress = (block: Buffer): Buffer => {
    size = withinLimit(size + (new Decoder(block).readUVarInt() >>> 0));
    return uncompressSync(block) as Buffer;
  };
  if (!data.subarray(0, FRAMED_SNAPPY.length).equals(FRAMED_SNAPPY)) return uncompress(data);
  const blocks: Buffer[] = [];
  for (let at = FRAMED_HEADER_BYTES; at < data.length; at += 4 + data.readUInt32BE(at))
    blocks.push(uncompress(data.subarray(at + 4, at + 4 + data.readUInt32BE(at))));
  return Buffer.concat(blocks);
}

/** lz4js skips a frame's checksums, so it is given only the blocks. */
function unlz4(data: Buffer): Buffer {
  if (data.readUInt32LE() !== LZ4_MAGIC) throw new Error('it is not an LZ4 frame');
  const [flags, blockLimit] = [data[4], 2 ** (8 + 2 * ((data[5] >> 4) & 7))];
  let at = flags & LZ4_FLAGS.contentSize ? 14 : 6;
  verify('the LZ4 header', data[at], (hash(xxh32, data.subarray(4, at++)) >>> 8) & 0xff);
  let [out, size] = [Buffer.alloc(blockLimit), 0];
  for (let header; (header = data.readUInt32LE(at)) !== 0;) {
    const block = data.subarray(at + 4, (at += 4 + (header % LZ4_STORED_BLOCK)));
    if (flags & LZ4_FLAGS.blockChecksums) verify('an LZ4 block', data.readUInt32LE((at += 4) - 4), hash(xxh32, block));
    if (out.length < size + blockLimit) out = Buffer.concat([out], 2 * out.length);
    const end =
      header < LZ4_STORED_BLOCK ? lz4.decompressBlock(block, out, 0, block.length, size) : size + block.length;
    if (!(end - size <= blockLimit)) throw new Error('an LZ4 block is larger than its frame allows');
    if (header >= LZ4_STORED_BLOCK) out.set(block, size);
    size = withinLimit(end);
  }
  const content = out.subarray(0, size);
  if (flags & LZ4_FLAGS.contentChecksum) verify('the LZ4 frame', data.readUInt32LE(at + 4), hash(xxh32, content));
  return content;
}

/** The length of the frame that `data` starts with, without its checksum. */
function zstdFrameBytes(data: Buffer): number {
  const flags = data[4];
  const single = flags & ZSTD_FLAGS.singleSegment ? 1 : 0;
  let at = 6 - single + [0, 1, 2, 4][flags & 3] + [single, 2, 4, 8][flags >> 6];
  for (;;) {
    const header = data.readUIntLE(at, 3);
    at += 3 + (((header >> 1) & 3) === ZSTD_REPEAT_BLOCK ? 1 : header >> 3);
    if (header & 1) return at;
  }
}

/** fzstd skips a frame's checksum. */
function unzstd(data: Buffer): Buffer {
  const frames: Buffer[] = [];
  for (let rest = data, size = 0; rest.length > 0;) {
    const [end, isChecked] = [zstdFrameBytes(rest), rest[4] & ZSTD_FLAGS.checksum];
    const blocks: Uint8Array[] = [];
    const stream = new Decompress((block) => {
      size = withinLimit(size + block.length);
      blocks.push(block);
    });
    stream.push(rest.subarray(0, isChecked ? end + 4 : end), true);
    frames.push(Buffer.concat(blocks));
    if (isChecked) verify('the zstd frame', rest.readUInt32LE(end), hash(xxh64, frames.at(-1)!));
    rest = rest.subarray(isChecked ? end + 4 : end);
  }
  return Buffer.concat(frames);
}

/** The position of each is its number in a batch's attributes. */
const CODECS: readonly ((data: Buffer) => Buffer)[] = [
  (data) => data,
  (data) => gunzipSync(data, { maxOutputLength: MAX_UNPACKED_BYTES }),
  unsnappy,
  unlz4,
  unzstd,
];

export function decompress(codec: number, data: Buffer): Buffer {
  if (codec >= CODECS.length) throw new Error(`the compression number ${codec} is unknown`);
  return CODECS[codec](data);
}
