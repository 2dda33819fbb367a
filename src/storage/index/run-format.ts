/**
 * A sorted run of an index: blocks of entries, then a directory.
 *
 * An entry is its key (the length shared with the key before, the length of the rest, the rest) and the two halves
 * of its TSN, each XORed with the entry before. All numbers are varints. A block starts afresh.
 * The directory is a batch with each block's last key, end offset and CRC-32; the Bloom filter follows it.
 */
import { crc32 } from 'node:zlib';
import { ByteWriter } from '../../types/byte-writer.ts';
import { bytesVector, fixedVector, wordsOf, type BytesVector } from '../../types/vector.ts';
import { encodeBatch } from '../batch-codec.ts';
import { ByteReader } from '../byte-reader.ts';
import { checkedRange, type CheckedRange } from '../checksum.ts';
import { bloomAdd, emptyBloom } from './bloom.ts';
import { hashKey } from './keys.ts';

export const RUN_FORMAT = 1;
export const BLOCK_ENTRIES = 64;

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

export class RunWriter {
  private entries = 0;
  private readonly out = new ByteWriter();
  private readonly bloom: Uint8Array;
  private readonly previousKey = new ByteWriter();
  private previousLow = 0;
  private previousHigh = 0;
  private readonly lastKeys = new ByteWriter();
  private readonly lastKeyOffsets = [0];
  private readonly blockEnds: number[] = [];
  private readonly checksums: number[] = [];

  constructor(mostEntries: number) {
    this.bloom = emptyBloom(mostEntries);
  }

  /** Keys must not fall. `words` is `wordsOf` the TSNs. */
  add(keys: BytesVector, words: Int32Array, row: number): void {
    const { out, previousKey } = this;
    const { data } = keys;
    const start = keys.offsets[row];
    const end = keys.offsets[row + 1];
    const most = Math.min(previousKey.length, end - start);
    let shared = 0;
    while (shared < most && previousKey.bytes[shared] === data[start + shared]) shared++;
    out.varint(shared);
    out.varint(end - start - shared);
    out.copy(data, start + shared, end);
    out.varint((words[2 * row] ^ this.previousLow) >>> 0);
    out.varint((words[2 * row + 1] ^ this.previousHigh) >>> 0);
    previousKey.length = shared;
    previousKey.copy(data, start + shared, end);
    this.previousLow = words[2 * row];
    this.previousHigh = words[2 * row + 1];
    bloomAdd(this.bloom, hashKey(keys, row));
    if (++this.entries % BLOCK_ENTRIES === 0) this.endBlock();
  }

  finish(): BuiltRun {
    if (this.entries % BLOCK_ENTRIES !== 0) this.endBlock();
    const { out } = this;
    const columns = [
      bytesVector(Int32Array.from(this.lastKeyOffsets), this.lastKeys.finish()),
      fixedVector(Float64Array.from(this.blockEnds)),
      fixedVector(Float64Array.from(this.checksums)),
    ];
    const [directory, bloom] = [Buffer.concat(encodeBatch({ length: this.blockEnds.length, columns })), this.bloom].map(
      (bytes) => {
        out.copy(bytes);
        return checkedRange(out.length - bytes.length, bytes);
      },
    );
    const data = out.finish();
    const meta = { format: RUN_FORMAT, entries: this.entries, bytes: data.length, crc: crc32(data), directory, bloom };
    return { meta, data };
  }

  private endBlock(): void {
    const { out, lastKeys, previousKey } = this;
    this.checksums.push(crc32(out.bytes.subarray(this.blockEnds.at(-1) ?? 0, out.length)));
    this.blockEnds.push(out.length);
    lastKeys.copy(previousKey.finish());
    this.lastKeyOffsets.push(lastKeys.length);
    previousKey.length = this.previousLow = this.previousHigh = 0;
  }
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
