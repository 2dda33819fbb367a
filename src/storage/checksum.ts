/** Every byte read back from an object store is checked here. */
import { crc32 } from 'node:zlib';
import { SqlError } from '../types/errors.ts';
import type { Demand } from './cache-tier.ts';
import type { ByteRange, ObjectStore } from './object-store.ts';

export const DATA_CORRUPTED = 'XX001';

/** A stretch of an object, and the CRC-32 of its bytes. */
export interface CheckedRange extends ByteRange {
  readonly crc: number;
}

export function checkedRange(offset: number, bytes: Uint8Array): CheckedRange {
  return { offset, length: bytes.length, crc: crc32(bytes) };
}

/** Also drops the file from the cache, so that a repaired one is read afresh. */
export function damagedFile(objects: ObjectStore, key: string, detail: string): SqlError {
  objects.forget?.(key);
  return new SqlError(DATA_CORRUPTED, `file "${objects.address(key)}" is damaged`, { detail });
}

export function missingFile(objects: ObjectStore, key: string): SqlError {
  return new SqlError(DATA_CORRUPTED, `file "${objects.address(key)}" is missing`);
}

async function fetchOnce(
  objects: ObjectStore,
  key: string,
  ranges: readonly CheckedRange[],
  demand?: Demand,
): Promise<Uint8Array[]> {
  const { offset } = ranges[0];
  const last = ranges[ranges.length - 1];
  const bytes = await objects.get(key, { offset, length: last.offset + last.length - offset }, demand);
  if (!bytes) throw missingFile(objects, key);
  return ranges.map((range) => {
    const part = bytes.subarray(range.offset - offset, range.offset - offset + range.length);
    if (part.length === range.length && crc32(part) === range.crc) return part;
    throw damagedFile(objects, key, `The ${range.length} bytes at offset ${range.offset} do not match their checksum.`);
  });
}

/**
 * Fetches ranges that follow one another in the object with one request. Fails with XX001 naming the file, but only
 * after a second try: the fault may have been that of a cached copy, which the first has dropped.
 */
export function fetchChecked(...request: Parameters<typeof fetchOnce>): Promise<Uint8Array[]> {
  return fetchOnce(...request).catch((error: unknown) =>
    error instanceof SqlError && error.code === DATA_CORRUPTED ? fetchOnce(...request) : Promise.reject(error),
  );
}

export function checkFormat(address: string, found: number, supported: number): void {
  if (found > supported) {
    throw new SqlError('0A000', `file "${address}" has format version ${found}, which is not supported`, {
      hint: 'It was written by a newer release of Varve.',
    });
  }
}
