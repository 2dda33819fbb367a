/** A hash table of byte strings on typed arrays, which numbers the distinct ones from 0 in order of arrival. */
import { allocateBytes, bytesVector, type BytesVector } from '../../types/vector.ts';
import { hashKey } from './keys.ts';

export class KeyTable {
  size = 0;
  /** Pairs of hash and id + 1, probed linearly and at most half full. */
  private slots: Int32Array;
  private offsets: Int32Array;
  private data: Uint8Array = new Uint8Array(64);

  constructor(expected = 8) {
    const capacity = 2 ** Math.ceil(Math.log2(Math.max(expected, 8)));
    this.slots = new Int32Array(4 * capacity);
    this.offsets = new Int32Array(capacity + 1);
  }

  /** The distinct keys, by id. Later additions do not change what this returns. */
  get keys(): BytesVector {
    return bytesVector(this.offsets.subarray(0, this.size + 1), this.data.subarray(0, this.offsets[this.size]));
  }

  /** The id of each row, adding keys that are new. Null flags are ignored. */
  intern(keys: BytesVector): Int32Array {
    const ids = new Int32Array(keys.length);
    for (let row = 0; row < ids.length; row++) ids[row] = this.add(keys, row);
    return ids;
  }

  /** The id of one row's key, which is added if it is new. */
  add(keys: BytesVector, row: number): number {
    const hash = hashKey(keys, row);
    if (this.size + 1 === this.offsets.length) this.grow();
    const slot = this.probe(keys, row, hash);
    if (this.slots[slot + 1] === 0) {
      this.append(keys, row);
      this.slots[slot] = hash;
      this.slots[slot + 1] = this.size;
    }
    return this.slots[slot + 1] - 1;
  }

  /** The id of one row's key, or -1. */
  find(keys: BytesVector, row: number): number {
    return this.slots[this.probe(keys, row, hashKey(keys, row)) + 1] - 1;
  }

  /** The slot that holds the key, or the empty one where it belongs. */
  private probe(keys: BytesVector, row: number, hash: number): number {
    const { slots } = this;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    while (slots[slot + 1] !== 0 && !(slots[slot] === hash && this.holds(slots[slot + 1] - 1, keys, row))) {
      slot = (slot + 2) & mask;
    }
    return slot;
  }

  private holds(id: number, { offsets, data }: BytesVector, row: number): boolean {
    const end = offsets[row + 1];
    let from = offsets[row];
    let at = this.offsets[id];
    if (this.offsets[id + 1] - at !== end - from) return false;
    while (from < end) if (data[from++] !== this.data[at++]) return false;
    return true;
  }

  private append({ offsets, data }: BytesVector, row: number): void {
    const end = offsets[row + 1];
    let from = offsets[row];
    let at = this.offsets[this.size];
    if (at + end - from > this.data.length) {
      const larger = allocateBytes(at + end - from + this.data.length);
      larger.set(this.data);
      this.data = larger;
    }
    const own = this.data;
    while (from < end) own[at++] = data[from++];
    this.offsets[++this.size] = at;
  }

  private grow(): void {
    const old = this.slots;
    const slots = new Int32Array(2 * old.length);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = (old[from] << 1) & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    const offsets = new Int32Array(2 * this.size + 1);
    offsets.set(this.offsets);
    this.slots = slots;
    this.offsets = offsets;
  }
}
