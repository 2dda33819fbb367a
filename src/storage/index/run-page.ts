/**
 * A page of a run: entries in key order, laid out so that it is searched where it lies. Numbers are little-endian.
 *
 *   u16 entries; u8 bytes of a source, of an offset and of an end; u32 prefix length, suffix length and least offset
 *   the prefix that all its keys share
 *   each entry's source, and then each one's offset less the least
 *   for each entry, where its suffix ends, unless all have the header's length and an end takes no bytes
 *   the suffixes
 */
import type { ByteWriter } from '../../types/byte-writer.ts';
import type { BytesVector } from '../../types/vector.ts';
import { compareStarts, LOW, type RangeEnd } from './key-ranges.ts';

export const PAGE_ENTRIES = 512;
const HEADER_BYTES = 17;
/** Numbers are written four bytes at a time, and the next one overwrites what is spare. */
const SLACK = 4;

/** Entry i has the key `rows[i]` of `keys`, and stands for row `offsets[i]` of the run's tablet number `sources[i]`. */
export interface SortedEntries {
  readonly keys: BytesVector;
  readonly rows: Int32Array;
  /** It is absent in a run of one tablet. */
  readonly sources: Int32Array | undefined;
  readonly offsets: Int32Array;
}

function bytesFor(greatest: number): number {
  return (39 - Math.clz32(greatest)) >>> 3;
}

function extremes(values: Int32Array, first: number, count: number): [least: number, greatest: number] {
  let least = values[first];
  let greatest = least;
  for (let at = first + 1; at < first + count; at++) {
    if (values[at] < least) least = values[at];
    if (values[at] > greatest) greatest = values[at];
  }
  return [least, greatest];
}

const keyStarts = new Int32Array(PAGE_ENTRIES);
const keyLengths = new Int32Array(PAGE_ENTRIES);

/** Fills `keyStarts` and `keyLengths`, and returns the sum of the lengths. */
function locateKeys({ keys: { offsets }, rows }: SortedEntries, first: number, count: number): number {
  let total = 0;
  for (let i = 0; i < count; i++) {
    const row = rows[first + i];
    keyStarts[i] = offsets[row];
    total += keyLengths[i] = offsets[row + 1] - offsets[row];
  }
  return total;
}

function sharedLength(data: Uint8Array, count: number): number {
  const most = Math.min(keyLengths[0], keyLengths[count - 1]);
  let shared = 0;
  while (shared < most && data[keyStarts[0] + shared] === data[keyStarts[count - 1] + shared]) shared++;
  return shared;
}

function writeNumbers(
  out: ByteWriter,
  values: Int32Array,
  first: number,
  count: number,
  least: number,
  size: number,
): void {
  const { view, length } = out;
  for (let i = 0; i < count; i++) view.setInt32(length + i * size, values[first + i] - least, true);
  out.length += count * size;
}

function writeSuffixes(out: ByteWriter, data: Uint8Array, count: number, shared: number, endBytes: number): void {
  const { bytes, view } = out;
  let at = out.length;
  for (let i = 0, end = 0; endBytes > 0 && i < count; i++, at += endBytes)
    view.setInt32(at, (end += keyLengths[i] - shared), true);
  for (let i = 0; i < count; i++) {
    const end = keyStarts[i] + keyLengths[i];
    for (let from = keyStarts[i] + shared; from < end; from++) bytes[at++] = data[from];
  }
  out.length = at;
}

export function writePage(out: ByteWriter, entries: SortedEntries, first: number, count: number): void {
  const { keys, sources, offsets } = entries;
  const keyBytes = locateKeys(entries, first, count);
  const shared = sharedLength(keys.data, count);
  const [shortest, longest] = extremes(keyLengths, 0, count);
  const [least, greatest] = extremes(offsets, first, count);
  const sourceBytes = sources ? bytesFor(extremes(sources, first, count)[1]) : 0;
  const offsetBytes = bytesFor(greatest - least);
  const endBytes = shortest === longest ? 0 : bytesFor(keyBytes - count * shared);
  out.reserve(HEADER_BYTES + keyBytes + count * (sourceBytes + offsetBytes + endBytes) + SLACK);
  out.length = out.bytes.writeUInt16LE(count, out.length);
  for (const size of [sourceBytes, offsetBytes, endBytes]) out.byte(size);
  for (const number of [shared, longest - shared, least]) out.length = out.bytes.writeUInt32LE(number, out.length);
  out.copy(keys.data, keyStarts[0], keyStarts[0] + shared);
  if (sources) writeNumbers(out, sources, first, count, 0, sourceBytes);
  writeNumbers(out, offsets, first, count, least, offsetBytes);
  writeSuffixes(out, keys.data, count, shared, endBytes);
}

function readNumber(bytes: Uint8Array, at: number, size: number): number {
  let number = 0;
  while (size > 0) number = (number << 8) | bytes[at + --size];
  return number;
}

export class RunPage {
  readonly entries: number;
  private readonly sourceBytes: number;
  private readonly offsetBytes: number;
  private readonly endBytes: number;
  private readonly suffixLength: number;
  private readonly leastOffset: number;
  /** Where each part starts. */
  private readonly sources: number;
  private readonly offsets: number;
  private readonly ends: number;
  private readonly suffixes: number;

  constructor(readonly bytes: Uint8Array) {
    this.entries = readNumber(bytes, 0, 2);
    this.sourceBytes = bytes[2];
    this.offsetBytes = bytes[3];
    this.endBytes = bytes[4];
    this.suffixLength = readNumber(bytes, 9, 4);
    this.leastOffset = readNumber(bytes, 13, 4);
    this.sources = HEADER_BYTES + readNumber(bytes, 5, 4);
    this.offsets = this.sources + this.entries * this.sourceBytes;
    this.ends = this.offsets + this.entries * this.offsetBytes;
    this.suffixes = this.ends + this.entries * this.endBytes;
  }

  sourceOf(entry: number): number {
    return readNumber(this.bytes, this.sources + entry * this.sourceBytes, this.sourceBytes);
  }

  offsetOf(entry: number): number {
    return this.leastOffset + readNumber(this.bytes, this.offsets + entry * this.offsetBytes, this.offsetBytes);
  }

  copyKey(entry: number, out: ByteWriter): void {
    out.copy(this.bytes, HEADER_BYTES, this.sources);
    out.copy(this.bytes, this.suffixStart(entry), this.suffixStart(entry + 1));
  }

  /** As `placeOf`, among its entries. */
  placeOf({ offsets, data }: BytesVector, row: number, end: RangeEnd, guess: number): number {
    const { bytes } = this;
    const keyEnd = offsets[row + 1];
    const rest = offsets[row] + this.sources - HEADER_BYTES;
    const order = compareStarts(bytes, HEADER_BYTES, this.sources, data, offsets[row], keyEnd);
    if (order !== 0) return order < 0 ? this.entries : 0;
    if (rest >= keyEnd) return end === LOW ? 0 : this.entries;
    let low = 0;
    let high = this.entries;
    for (let step = 0; low < high; step++) {
      const near = guess - step;
      const middle = step < 2 && near >= low && near < high ? near : (low + high) >>> 1;
      if (compareStarts(bytes, this.suffixStart(middle), this.suffixStart(middle + 1), data, rest, keyEnd) < end)
        low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private suffixStart(entry: number): number {
    const { endBytes } = this;
    if (endBytes === 0 || entry === 0) return this.suffixes + entry * this.suffixLength;
    return this.suffixes + readNumber(this.bytes, this.ends + (entry - 1) * endBytes, endBytes);
  }
}
