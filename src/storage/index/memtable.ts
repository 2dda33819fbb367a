/** The part of an index that is still in memory. It numbers the rows that it is given, and knows each key's newest. */
import { ByteWriter } from '../../types/byte-writer.ts';
import type { BytesVector } from '../../types/vector.ts';
import { compareStarts } from './key-ranges.ts';

/** Keys from `encodeKeys`, and `hashesOf` them. */
export interface HashedKeys {
  readonly keys: BytesVector;
  readonly hashes: Int32Array;
}

const MAX_LOAD = 0.7;
/** The slots of so many keys are read together before any is used, so that their cache misses overlap. */
const GROUP = 128;

/** Keys flagged as NULL are never stored and never found, as a unique index needs. */
export class Memtable {
  /** How many rows it has been given. */
  rows = 0;
  /** How many of those had the key of an earlier one. */
  repeats = 0;
  /** Pairs of hash and row + 1, probed linearly from the hash's top bits, so that growing writes them in order. */
  private slots = new Int32Array(32);
  private shift = 28;
  /** Every row's key. */
  private readonly data = new ByteWriter();
  private offsets = new Int32Array(16);
  /** Keeps the compiler from dropping the reads ahead. */
  private touched = 0;

  put({ keys, hashes }: HashedKeys): void {
    const first = this.rows;
    this.append(keys);
    this.makeRoom();
    const { slots } = this;
    const { nulls } = keys;
    for (let row = 0; row < hashes.length; row++) {
      if (row % GROUP === 0) this.readAhead(hashes, row);
      if (nulls !== null && nulls[row]) continue;
      const slot = this.probe(keys, row, hashes[row]);
      if (slots[slot + 1] !== 0) this.repeats++;
      slots[slot] = hashes[row];
      slots[slot + 1] = first + row + 1;
    }
  }

  /** Calls `found` for each of the keys that it holds, with the newest of its own rows that has that key. */
  lookUp({ keys, hashes }: HashedKeys, found: (row: number, newest: number) => void): void {
    const { slots } = this;
    for (let row = 0; row < hashes.length; row++) {
      if (row % GROUP === 0) this.readAhead(hashes, row);
      const held = slots[this.probe(keys, row, hashes[row]) + 1];
      if (held !== 0) found(row, held - 1);
    }
  }

  private readAhead(hashes: Int32Array, start: number): void {
    const { slots, shift } = this;
    const end = Math.min(start + GROUP, hashes.length);
    let { touched } = this;
    for (let row = start; row < end; row++) touched ^= slots[2 * (hashes[row] >>> shift) + 1];
    this.touched = touched;
  }

  /** The slot that holds the key, or the empty one where it belongs. */
  private probe(keys: BytesVector, row: number, hash: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    let slot = (hash >>> this.shift) << 1;
    while (slots[slot + 1] !== 0 && !(slots[slot] === hash && this.holds(slots[slot + 1] - 1, keys, row))) {
      slot = (slot + 2) & mask;
    }
    return slot;
  }

  private holds(own: number, { offsets, data }: BytesVector, row: number): boolean {
    const [start, end] = [this.offsets[own], this.offsets[own + 1]];
    return compareStarts(this.data.bytes, start, end, data, offsets[row], offsets[row + 1]) === 0;
  }

  private append({ offsets, data, length }: BytesVector): void {
    const { rows } = this;
    if (rows + length >= this.offsets.length) {
      const larger = new Int32Array(2 * rows + length + 1);
      larger.set(this.offsets.subarray(0, rows + 1));
      this.offsets = larger;
    }
    const [own, shift] = [this.offsets, this.data.length - offsets[0]];
    for (let row = 1; row <= length; row++) own[rows + row] = offsets[row] + shift;
    this.data.copy(data, offsets[0], offsets[length]);
    this.rows += length;
  }

  private makeRoom(): void {
    const old = this.slots;
    const needed = (this.rows - this.repeats) / MAX_LOAD;
    if (needed <= old.length / 2) return;
    const shift = (this.shift = Math.clz32(needed));
    const slots = (this.slots = new Int32Array(2 << (32 - shift)));
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = (old[from] >>> shift) << 1;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
  }
}
