/**
 * A file of a sorted run: its pages, a directory, and a Bloom filter. The directory is a batch with each page's last
 * key, end offset and CRC-32.
 */
import { crc32 } from 'node:zlib';
import { ByteWriter } from '../../types/byte-writer.ts';
import { shareArray } from '../../types/shared.ts';
import { takeArray, takeVector } from '../../types/vector-ops.ts';
import { asBuffer, fixedVector, type BytesVector } from '../../types/vector.ts';
import { encodeBatch } from '../batch-codec.ts';
import { checkedRange, type CheckedRange } from '../checksum.ts';
import { bloomOf } from './bloom.ts';
import { hashesOf } from './hashed-keys.ts';
import { PAGE_ENTRIES, writePage, type SortedEntries } from './run-page.ts';

export const RUN_FORMAT = 1;
const MAX_BOUND_BYTES = 192;
const TYPICAL_ENTRY_BYTES = 10;

/** What a manifest keeps of a run's file. It is plain JSON. */
export interface RunMeta {
  readonly format: number;
  readonly entries: number;
  /** The starts of its least and its greatest key, in base64. */
  readonly first: string;
  readonly last: string;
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

function boundOf({ offsets, data }: BytesVector, row: number | undefined): string {
  if (row === undefined) return '';
  return asBuffer(data).toString('base64', offsets[row], Math.min(offsets[row + 1], offsets[row] + MAX_BOUND_BYTES));
}

/** Returns the directory. */
function writePages(out: ByteWriter, entries: SortedEntries): Uint8Array {
  const { keys, rows } = entries;
  const length = Math.ceil(rows.length / PAGE_ENTRIES);
  const [lastRows, ends, checksums] = [new Int32Array(length), new Float64Array(length), new Float64Array(length)];
  for (let page = 0; page < length; page++) {
    const [start, first] = [out.length, page * PAGE_ENTRIES];
    const count = Math.min(PAGE_ENTRIES, rows.length - first);
    writePage(out, entries, first, count);
    lastRows[page] = rows[first + count - 1];
    ends[page] = out.length;
    checksums[page] = crc32(out.bytes.subarray(start, out.length));
  }
  const columns = [takeVector({ ...keys, nulls: null }, lastRows), fixedVector(ends), fixedVector(checksums)];
  return Buffer.concat(encodeBatch({ length, columns }));
}

export function writeRun(entries: SortedEntries): BuiltRun {
  const { keys, rows } = entries;
  const out = new ByteWriter(TYPICAL_ENTRY_BYTES * rows.length);
  const hashes = hashesOf(keys);
  const filter = bloomOf(rows.length === keys.length ? hashes : takeArray(hashes, rows));
  const [directory, bloom] = [writePages(out, entries), new Uint8Array(filter.buffer)].map((bytes) => {
    out.copy(bytes);
    return checkedRange(out.length - bytes.length, bytes);
  });
  const data = shareArray(out.finish());
  const [first, last] = [boundOf(keys, rows.at(0)), boundOf(keys, rows.at(-1))];
  const file = { bytes: data.length, crc: crc32(data), directory, bloom };
  return { meta: { format: RUN_FORMAT, entries: rows.length, first, last, ...file }, data };
}
