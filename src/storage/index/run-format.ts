/**
 * A sorted run of an index: blocks of entries, then a directory.
 *
 * An entry is its key (the length shared with the key before, the length of the rest, the rest) and the two halves
 * of its TSN, each XORed with the entry before. All numbers are varints. A block starts afresh.
 * The directory is a batch with each block's last key, end offset and CRC-32; the Bloom filter follows it.
 */
import { crc32 } from 'node:zlib';
import { ByteWriter } from '../../types/byte-writer.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { bytesVector, fixedVector, wordsOf, type BytesVector } from '../../types/vector.ts';
import { encodeBatch } from '../batch-codec.ts';
import { ByteReader } from '../byte-reader.ts';
import { checkedRange, type CheckedRange } from '../checksum.ts';
import { bloomAdd, emptyBloom } from './bloom.ts';
import { hashesOf } from './keys.ts';
import type { IndexEntries } from './memtable.ts';

export const RUN_FORMAT = 1;
export const BLOCK_ENTRIES = 64;
const MAX_VARINT_BYTES = 5;

/** What a manifest keeps of a run. Plain JSON. */
export interface RunMeta {
  readonly format: number;
  readonly entries: number;
  /** The size of the file, and its CRC-32. */
  readonly bytes: number;
  readonly crc: number;
  readonly directory: CheckedRange;
  readonly bloom: CheckedRange;
}

export interface BuiltRun {
  readonly meta: RunMeta;
  readonly data: Uint8Array;
}

/** As `ByteWriter.varint`, for 32 bits and with the room reserved. Returns the position after it. */
function writeVarint(bytes: Uint8Array, at: number, value: number): number {
  for (; value & ~0x7f; value >>>= 7) bytes[at++] = value | 0x80;
  bytes[at] = value;
  return at + 1;
}

/** `rows` are in key order. `words` is `wordsOf` the TSNs. */
function writeBlock(out: ByteWriter, { offsets, data }: BytesVector, words: Int32Array, rows: Int32Array): void {
  let [previous, previousLength, low, high] = [0, 0, 0, 0];
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const start = offsets[row];
    const length = offsets[row + 1] - start;
    const most = Math.min(previousLength, length);
    let shared = 0;
    while (shared < most && data[previous + shared] === data[start + shared]) shared++;
    out.reserve(length + 4 * MAX_VARINT_BYTES);
    const { bytes } = out;
    let at = writeVarint(bytes, writeVarint(bytes, out.length, shared), length - shared);
    for (let from = start + shared; from < start + length; from++) bytes[at++] = data[from];
    at = writeVarint(bytes, at, words[2 * row] ^ low);
    out.length = writeVarint(bytes, at, words[2 * row + 1] ^ high);
    previous = start;
    previousLength = length;
    low = words[2 * row];
    high = words[2 * row + 1];
  }
}

function bloomOf(keys: BytesVector, rows: Int32Array): Uint8Array {
  const [bloom, hashes] = [emptyBloom(rows.length), hashesOf(keys)];
  for (let i = 0; i < rows.length; i++) bloomAdd(bloom, hashes[rows[i]]);
  return bloom;
}

/** A run of the given rows, whose keys must not fall. */
export function writeRun({ keys, rowIds }: IndexEntries, rows: Int32Array): BuiltRun {
  const [out, words] = [new ByteWriter(), wordsOf(rowIds)];
  const length = Math.ceil(rows.length / BLOCK_ENTRIES);
  const [lastRows, ends, checksums] = [new Int32Array(length), new Float64Array(length), new Float64Array(length)];
  for (let block = 0; block < length; block++) {
    const [start, inBlock] = [out.length, rows.subarray(block * BLOCK_ENTRIES, (block + 1) * BLOCK_ENTRIES)];
    writeBlock(out, keys, words, inBlock);
    lastRows[block] = inBlock[inBlock.length - 1];
    ends[block] = out.length;
    checksums[block] = crc32(out.bytes.subarray(start, out.length));
  }
  const columns = [takeVector({ ...keys, nulls: null }, lastRows), fixedVector(ends), fixedVector(checksums)];
  const [directory, bloom] = [Buffer.concat(encodeBatch({ length, columns })), bloomOf(keys, rows)].map((bytes) => {
    out.copy(bytes);
    return checkedRange(out.length - bytes.length, bytes);
  });
  const data = out.finish();
  const meta = { format: RUN_FORMAT, entries: rows.length, bytes: data.length, crc: crc32(data), directory, bloom };
  return { meta, data };
}

/** The entries of the block that it last read. Its memory is reused, since blocks are small and many. */
export class RunBlock {
  readonly rowIds = new BigInt64Array(BLOCK_ENTRIES);
  readonly words = wordsOf(this.rowIds);
  private readonly offsets = new Int32Array(BLOCK_ENTRIES + 1);
  private readonly data = new ByteWriter();
  keys = bytesVector(this.offsets.subarray(0, 1), this.data.bytes);

  read(bytes: Uint8Array): void {
    const { data, offsets, words } = this;
    const input = new ByteReader(bytes);
    let count = 0;
    let previous = 0;
    let low = 0;
    let high = 0;
    for (data.length = 0; input.at < bytes.length; count++) {
      data.copy(data.bytes, previous, previous + input.varint());
      const rest = input.varint();
      data.copy(bytes, input.at, (input.at += rest));
      words[2 * count] = low ^= input.varint();
      words[2 * count + 1] = high ^= input.varint();
      previous = offsets[count];
      offsets[count + 1] = data.length;
    }
    this.keys = bytesVector(offsets.subarray(0, count + 1), data.bytes);
  }
}
