/**
 * Seals every object but segments' data files, which encrypt themselves in the way that other engines can read.
 *
 * An object is cut into frames that are sealed one by one, so that a range can be read alone. Its key is derived
 * from its name, and a frame's label is its number in decimal.
 */
import type { Demand } from '../cache-tier.ts';
import { damagedFile } from '../checksum.ts';
import type { ByteRange, ObjectStore } from '../object-store.ts';
import { SEAL_BYTES, sealerFor, type DataKey, type Sealer } from './sealer.ts';

const FRAME_BYTES = 16 * 2 ** 10;
const SEALED_FRAME_BYTES = FRAME_BYTES + SEAL_BYTES;

function cut(bytes: Uint8Array, size: number): Uint8Array[] {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
}

export class EncryptedStore implements ObjectStore {
  constructor(
    private readonly inner: ObjectStore,
    readonly dataKey: DataKey,
  ) {}

  put(key: string, bytes: Uint8Array): Promise<void> {
    const sealer = this.sealerOf(key);
    if (!sealer) return this.inner.put(key, bytes);
    const frames = cut(bytes, FRAME_BYTES).flatMap((frame, number) => sealer.seal([frame], String(number)));
    return this.inner.put(key, Buffer.concat(frames));
  }

  async get(key: string, range?: ByteRange, demand?: Demand): Promise<Uint8Array | undefined> {
    const sealer = this.sealerOf(key);
    if (!sealer) return this.inner.get(key, range, demand);
    const { offset, length } = range ?? { offset: 0, length: Infinity };
    const first = Math.floor(offset / FRAME_BYTES);
    const count = Math.ceil((offset + length) / FRAME_BYTES) - first;
    const sealedRange = range && { offset: first * SEALED_FRAME_BYTES, length: count * SEALED_FRAME_BYTES };
    const sealed = await this.inner.get(key, sealedRange, demand);
    if (!sealed) return undefined;
    const frames = cut(sealed, SEALED_FRAME_BYTES).map((frame, at) => {
      const plain = sealer.open(frame, String(first + at));
      if (!plain) throw damagedFile(this, key, `Frame ${first + at} fails authentication.`);
      return plain;
    });
    return Buffer.concat(frames).subarray(offset % FRAME_BYTES, (offset % FRAME_BYTES) + length);
  }

  delete(key: string): Promise<void> {
    return this.inner.delete(key);
  }

  list(prefix: string): Promise<string[]> {
    return this.inner.list(prefix);
  }

  address(key: string): string {
    return this.inner.address(key);
  }

  forget(key: string): void {
    this.inner.forget?.(key);
  }

  private sealerOf(key: string): Sealer | undefined {
    return key.endsWith('.parquet') ? undefined : sealerFor(this.dataKey, `object/${key}`);
  }
}
