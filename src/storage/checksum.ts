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

/** Says what is wrong with the bytes that were read from a range, if anything is. */
export function checksumFault(bytes: Uint8Array, { offset, length, crc }: CheckedRange): string | undefined {
  if (bytes.length === length && crc32(bytes) === crc) return undefined;
  return `The ${length} bytes at offset ${offset} do not match their checksum.`;
}

/** Fetches ranges that follow one another in the object with one request. The caller checks them. */
export async function fetchUnchecked(
  objects: ObjectStore,
  key: string,
  ranges: readonly ByteRange[],
  demand?: Demand,
): Promise<Uint8Array[]> {
  const { offset } = ranges[0];
  const last = ranges[ranges.length - 1];
  const bytes = await objects.get(key, { offset, length: last.offset + last.length - offset }, demand);
  if (!bytes) throw missingFile(objects, key);
  return ranges.map((range) => bytes.subarray(range.offset - offset, range.offset - offset + range.length));
}

/** Reads once more after XX001: the fault may have been that of a cached copy, which the first try has dropped. */
export function withSecondTry<Result>(read: () => Promise<Result>): Promise<Result> {
  return read().catch((error: unknown) =>
    error instanceof SqlError && error.code === DATA_CORRUPTED ? read() : Promise.reject(error),
  );
}

/** Fetches ranges that follow one another, and checks them on this thread. Fails with XX001 naming the file. */
export function fetchChecked(
  objects: ObjectStore,
  key: string,
  ranges: readonly CheckedRange[],
  demand?: Demand,
): Promise<Uint8Array[]> {
  return withSecondTry(async () => {
    const parts = await fetchUnchecked(objects, key, ranges, demand);
    const fault = ranges.map((range, at) => checksumFault(parts[at], range)).find(Boolean);
    if (fault) throw damagedFile(objects, key, fault);
    return parts;
  });
}

export function checkFormat(address: string, found: number, supported: number): void {
  if (found > supported) {
    throw new SqlError('0A000', `file "${address}" has format version ${found}, which is not supported`, {
      hint: 'It was written by a newer release of Varve.',
    });
  }
}
