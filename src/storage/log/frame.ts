/**
 * A frame is what one group commit writes. It has one checksum, so a crash keeps all of its records or none.
 *
 *   u32 magic, u32 version, f64 first record's number, u32 records, u32 payload length, u32 payload CRC-32
 *   u32 CRC-32 of the above, seeded with the frame's offset in its file
 *   payload: for each record, u32 pieces and a u32 length for each; then the pieces
 *
 * Numbers are little-endian. The list of lengths and each piece are padded to 8 bytes.
 */
import { crc32 } from 'node:zlib';
import { asBuffer } from '../../types/vector.ts';

export const LOG_FORMAT = 1;
const MAGIC = 0x474f4c56;
const HEADER_BYTES = 32;
const ALIGNMENT = 8;
const JOINED_BYTES = 64 * 1024;
const PADDING = new Uint8Array(ALIGNMENT);

/** Bytes that are written from several buffers and read back as one. */
export type RecordPart = readonly Uint8Array[];

export interface FrameHeader {
  readonly version: number;
  readonly first: number;
  readonly records: number;
  /** The offset after the frame. */
  readonly end: number;
}

export function totalLength(parts: readonly Uint8Array[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

function paddingAfter(length: number): number {
  return -length & (ALIGNMENT - 1);
}

/** A small payload is joined, since each part costs a call to the checksum and an entry in the write. */
function payloadOf(records: readonly (readonly RecordPart[])[]): Uint8Array[] {
  const lengths: number[] = [];
  for (const pieces of records) lengths.push(pieces.length, ...pieces.map(totalLength));
  const list = Buffer.allocUnsafe(4 * lengths.length);
  lengths.forEach((length, at) => list.writeUInt32LE(length, 4 * at));
  const parts: Uint8Array[] = [];
  for (const pieces of [[[list]], ...records]) {
    for (const piece of pieces) {
      for (const part of piece) if (part.length > 0) parts.push(part);
      const padding = paddingAfter(totalLength(piece));
      if (padding > 0) parts.push(PADDING.subarray(0, padding));
    }
  }
  return totalLength(parts) < JOINED_BYTES ? [Buffer.concat(parts)] : parts;
}

export function encodeFrame(offset: number, first: number, records: readonly (readonly RecordPart[])[]): Uint8Array[] {
  const payload = payloadOf(records);
  const checksum = payload.reduce((crc, part) => crc32(part, crc), 0);
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32LE(MAGIC, 0);
  header.writeUInt32LE(LOG_FORMAT, 4);
  header.writeDoubleLE(first, 8);
  header.writeUInt32LE(records.length, 16);
  header.writeUInt32LE(totalLength(payload), 20);
  header.writeUInt32LE(checksum, 24);
  header.writeUInt32LE(crc32(header.subarray(0, 28), offset), 28);
  return [header, ...payload];
}

/** Undefined unless an intact header starts at the offset. */
export function readHeader(file: Buffer, offset: number): FrameHeader | undefined {
  if (offset + HEADER_BYTES > file.length || file.readUInt32LE(offset) !== MAGIC) return undefined;
  if (crc32(file.subarray(offset, offset + 28), offset) !== file.readUInt32LE(offset + 28)) return undefined;
  return {
    version: file.readUInt32LE(offset + 4),
    first: file.readDoubleLE(offset + 8),
    records: file.readUInt32LE(offset + 16),
    end: offset + HEADER_BYTES + file.readUInt32LE(offset + 20),
  };
}

/** Each record's pieces, as views of `file`. Undefined when the payload is cut short or damaged. */
export function readRecords(file: Buffer, offset: number, header: FrameHeader): Uint8Array[][] | undefined {
  const payload = asBuffer(file.subarray(offset + HEADER_BYTES, header.end));
  if (header.end > file.length || crc32(payload) !== file.readUInt32LE(offset + 24)) return undefined;
  let at = 0;
  const nextWord = (): number => payload.readUInt32LE((at += 4) - 4);
  const lengths = Array.from({ length: header.records }, () => Array.from({ length: nextWord() }, nextWord));
  const nextPiece = (length: number): Uint8Array => {
    const start = at + paddingAfter(at);
    at = start + length;
    return payload.subarray(start, at);
  };
  return lengths.map((record) => record.map(nextPiece));
}

/** A frame is written only after the one before it is durable, so a later one proves that this is no torn tail. */
export function hasLaterFrame(file: Buffer, offset: number): boolean {
  for (let at = offset + ALIGNMENT; at < file.length; at += ALIGNMENT) {
    if (readHeader(file, at)) return true;
  }
  return false;
}
