/**
 * The part of an index that is still in memory. It numbers the rows that it is given, and knows each key's newest.
 *
 * A bucket has four slots, and one word with a byte of each one's hash. Those words are nearly always all that is
 * read to find that a key is absent.
 */
import { ByteWriter } from '../../types/byte-writer.ts';
import type { BytesVector } from '../../types/vector.ts';
import type { HashedKeys } from './hashed-keys.ts';
import { compareStarts } from './key-ranges.ts';

const SLOTS = 4;
const MOST_PER_BUCKET = 2.7;
/** Below 2 to this power buckets, room costs less than moving the keys, and the table grows fourfold. */
const LARGE_BITS = 19;
const EACH_BYTE = 0x01010101;

/** Never 0, which marks a free slot. */
function tagOf(hash: number): number {
  return hash & 0xff || 1;
}

/** The top bit of each byte of the word that is 0. */
function zeroBytes(word: number): number {
  return ~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word | 0x7f7f7f7f);
}

function grown(values: Int32Array, length: number): Int32Array {
  const larger = new Int32Array(length);
  larger.set(values);
  return larger;
}

/** Keys flagged as NULL are never stored and never found, as a unique index needs. */
export class Memtable {
  /** How many rows it has been given. */
  rows = 0;
  private distinct = 0;
  /** By bucket, which the hash's top bits choose. Slots fill from the low byte, and a full bucket spills into the next. */
  private tags = new Int32Array(2);
  /** Each names an entry. */
  private slots = new Int32Array(2 * SLOTS);
  /** Pairs of hash and row. Those of a batch are in the order of its `rows`, so that growing reads them in order. */
  private entries: Int32Array = new Int32Array(16);
  /** Every row's key. */
  private readonly data = new ByteWriter();
  private offsets: Int32Array = new Int32Array(8);

  put({ keys, hashes, rows }: HashedKeys): void {
    const first = this.rows;
    this.makeRoom(this.distinct + rows.length);
    this.append(keys);
    const { slots, entries } = this;
    for (let i = 0; i < rows.length; i++) {
      const hash = hashes[rows[i]];
      let slot = this.slotOf(keys, rows[i], hash);
      if (slot < 0) {
        slot = this.takeSlot(hash);
        this.distinct++;
      }
      const entry = (slots[slot] = 2 * (first + i));
      entries[entry] = hash;
      entries[entry + 1] = first + rows[i];
    }
  }

  /** Calls `found` for each of the keys that it holds, with the newest of its own rows that has that key. */
  lookUp({ keys, hashes, rows }: HashedKeys, found: (row: number, newest: number) => void): void {
    for (let i = 0; i < rows.length; i++) {
      const slot = this.slotOf(keys, rows[i], hashes[rows[i]]);
      if (slot >= 0) found(rows[i], this.entries[this.slots[slot] + 1]);
    }
  }

  /** -1 when the key is absent. */
  private slotOf(keys: BytesVector, row: number, hash: number): number {
    const { tags } = this;
    const pattern = Math.imul(tagOf(hash), EACH_BYTE);
    for (let bucket = hash >>> (Math.clz32(tags.length) + 1); ; bucket = (bucket + 1) & (tags.length - 1)) {
      for (let matches = zeroBytes(tags[bucket] ^ pattern); matches !== 0; matches &= (matches - 1) | 0) {
        const slot = SLOTS * bucket + ((31 - Math.clz32(matches & ~((matches - 1) | 0))) >>> 3);
        const entry = this.slots[slot];
        if (this.entries[entry] === hash && this.holds(this.entries[entry + 1], keys, row)) return slot;
      }
      if (tags[bucket] >>> 24 === 0) return -1;
    }
  }

  private takeSlot(hash: number): number {
    const { tags } = this;
    let bucket = hash >>> (Math.clz32(tags.length) + 1);
    while (tags[bucket] >>> 24 !== 0) bucket = (bucket + 1) & (tags.length - 1);
    const taken = (39 - Math.clz32(tags[bucket])) >>> 3;
    tags[bucket] |= tagOf(hash) << (8 * taken);
    return SLOTS * bucket + taken;
  }

  private holds(own: number, { offsets, data }: BytesVector, row: number): boolean {
    const [start, end] = [this.offsets[own], this.offsets[own + 1]];
    return compareStarts(this.data.bytes, start, end, data, offsets[row], offsets[row + 1]) === 0;
  }

  private append({ offsets, data, length }: BytesVector): void {
    const { rows } = this;
    if (rows + length >= this.offsets.length) {
      this.offsets = grown(this.offsets, 3 * rows + length + 1);
      this.entries = grown(this.entries, 2 * this.offsets.length);
    }
    const [own, shift] = [this.offsets, this.data.length - offsets[0]];
    for (let row = 1; row <= length; row++) own[rows + row] = offsets[row] + shift;
    this.data.copy(data, offsets[0], offsets[length]);
    this.rows += length;
  }

  private makeRoom(keys: number): void {
    const { tags, slots, entries } = this;
    if (keys <= MOST_PER_BUCKET * tags.length) return;
    const bits = Math.ceil(Math.log2(keys / MOST_PER_BUCKET));
    const buckets = 2 ** (bits < LARGE_BITS ? bits | 1 : bits);
    this.tags = new Int32Array(buckets);
    this.slots = new Int32Array(SLOTS * buckets);
    for (let bucket = 0; bucket < tags.length; bucket++) {
      for (let word = tags[bucket], slot = SLOTS * bucket; word !== 0; word >>>= 8, slot++)
        this.slots[this.takeSlot(entries[slots[slot]])] = slots[slot];
    }
  }
}
