import { bytesVector, type BytesVector } from '../../types/vector.ts';
import { grown } from './grow.ts';
import { finishHash, HASH_SEED, mixWord, widenSlots } from './hash.ts';

function hashBytes(data: Uint8Array, start: number, end: number): number {
  let hash = HASH_SEED ^ (end - start);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    hash = mixWord(hash, data[at] | (data[at + 1] << 8) | (data[at + 2] << 16) | (data[at + 3] << 24));
  }
  let tail = 0;
  for (; at < end; at++) tail = (tail << 8) | data[at];
  return finishHash(mixWord(hash, tail));
}

/** Numbers distinct byte strings from 0, in the order that it meets them. */
export class ByteInterner {
  size = 0;
  private data = new Uint8Array(64);
  private offsets = new Int32Array(16);
  /** Pairs of hash and id + 1, open-addressed. */
  private slots = new Int32Array(16);

  get bytes(): number {
    return this.data.byteLength + this.offsets.byteLength + this.slots.byteLength;
  }

  entries(): BytesVector {
    return bytesVector(this.offsets.subarray(0, this.size + 1), this.data);
  }

  /** -1 for a new string unless `insert` is set. */
  idOf(source: Uint8Array, start: number, end: number, insert: boolean): number {
    const hash = hashBytes(source, start, end);
    const { slots } = this;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] === hash && this.matches(slots[slot + 1] - 1, source, start, end)) return slots[slot + 1] - 1;
    }
    if (!insert) return -1;
    this.append(source, start, end);
    slots[slot] = hash;
    slots[slot + 1] = this.size;
    if (4 * this.size > slots.length) this.slots = widenSlots(slots);
    return this.size - 1;
  }

  private matches(id: number, source: Uint8Array, start: number, end: number): boolean {
    const { data, offsets } = this;
    const shift = offsets[id] - start;
    if (offsets[id + 1] - shift !== end) return false;
    for (let at = start; at < end; at++) if (source[at] !== data[at + shift]) return false;
    return true;
  }

  private append(source: Uint8Array, start: number, end: number): void {
    let at = this.offsets[this.size++];
    const data = (this.data = grown(this.data, at + end - start));
    for (let from = start; from < end; from++) data[at++] = source[from];
    this.offsets = grown(this.offsets, this.size + 1);
    this.offsets[this.size] = at;
  }
}
