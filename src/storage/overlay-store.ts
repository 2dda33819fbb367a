import type { ByteRange, ObjectStore } from './object-store.ts';

/** Objects in memory that pass for another store's in messages. It never reads or changes that store. */
export class OverlayStore implements ObjectStore {
  readonly objects = new Map<string, Uint8Array>();

  constructor(private readonly other: Pick<ObjectStore, 'address'>) {}

  async put(key: string, bytes: Uint8Array): Promise<void> {
    this.objects.set(key, bytes);
  }

  async get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    return this.objects.get(key)?.subarray(range?.offset, range && range.offset + range.length);
  }

  async delete(key: string): Promise<void> {
    this.objects.delete(key);
  }

  async list(prefix: string): Promise<string[]> {
    return [...this.objects.keys()].filter((key) => key.startsWith(prefix)).sort();
  }

  address(key: string): string {
    return this.other.address(key);
  }
}
