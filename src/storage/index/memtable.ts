/**
 * The part of an index that is still in memory. It numbers the rows that it is given, and knows each key's newest.
 *
 * A bucket has four slots, and one word with a byte of each one's hash. Those words are nearly always all that is
 * read to find that a key is absent.
 */
import { concatVectors } from '../../types/vector-ops.ts';
import type { BytesVector } from '../../types/vector.ts';
import { hashKeys, type HashedKeys } from './hashed-keys.ts';
import { compareBytes } from './keys.ts';

const SLOTS = 4;
const MOST_PER_BUCKET = 2.7;
/** Below 2 to this power buckets, room costs less than moving the keys, and the table grows fourfold. */
const LARGE_BITS = 19;
const EACH_BYTE = 0x01010101;
/** Batches of fewer keys are joined with their neighbours. */
const FEW_KEYS = 1024;

/** Never 0, which marks a free slot. */
function tagOf(hash: number): number {
  return hash & 0xff || 1;
}

/** The top bit of each byte of the word that is 0. */
function zeroBytes(word: number): number {
  return ~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word | 0x7f7f7f7f);
}

/** Keys as they were given, of which the first is that of row `first`. */
interface Given {
  readonly batch: HashedKeys;
  readonly first: number;
}

/** Keys flagged as NULL are never stored and never found, as a unique index needs. */
export class Memtable {
  /** How many rows it has been given. */
  rows = 0;
  private distinct = 0;
  /**
   * It is keyed by bucket, which the hash's top bits choose. Slots fill from the low byte, and a full bucket spills
   * into the next.
   */
  private tags = new Int32Array(2);
  /** Each names a row. */
  private slots = new Int32Array(2 * SLOTS);
  private readonly given: Given[] = [];

  /** It keeps the batch. */
  put(batch: HashedKeys): void {
    const given = { batch, first: this.rows };
    this.makeRoom(this.distinct + batch.rows.length);
    this.given.push(given);
    this.rows += batch.keys.length;
    this.enter(given);
    this.coalesce();
  }

  /** Calls `found` for each of the keys that it holds, with the newest of its own rows that has that key. */
  lookUp({ keys, hashes, rows }: HashedKeys, found: (row: number, newest: number) => void): void {
    for (let i = 0; i < rows.length; i++) {
      const slot = this.slotOf(keys, rows[i], hashes[rows[i]]);
      if (slot >= 0) found(rows[i], this.slots[slot]);
    }
  }

  private enter({ batch: { keys, hashes, rows }, first }: Given): void {
    const { slots } = this;
    for (let i = 0; i < rows.length; i++) {
      const hash = hashes[rows[i]];
      const slot = this.slotOf(keys, rows[i], hash);
      slots[slot < 0 ? this.takeSlot(hash) : slot] = first + rows[i];
    }
  }

  /** -1 when the key is absent. */
  private slotOf(keys: BytesVector, row: number, hash: number): number {
    const { tags } = this;
    const pattern = Math.imul(tagOf(hash), EACH_BYTE);
    for (let bucket = hash >>> (Math.clz32(tags.length) + 1); ; bucket = (bucket + 1) & (tags.length - 1)) {
      for (let matches = zeroBytes(tags[bucket] ^ pattern); matches !== 0; matches &= (matches - 1) | 0) {
        const slot = SLOTS * bucket + ((31 - Math.clz32(matches & ~((matches - 1) | 0))) >>> 3);
        if (this.holds(this.slots[slot], keys, row, hash)) return slot;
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
    this.distinct++;
    return SLOTS * bucket + taken;
  }

  private holds(own: number, keys: BytesVector, row: number, hash: number): boolean {
    const { given } = this;
    let low = 0;
    for (let count = given.length; count > 1; count -= count >> 1)
      if (given[low + (count >> 1)].first <= own) low += count >> 1;
    const { batch, first } = given[low];
    return batch.hashes[own - first] === hash && compareBytes(batch.keys, own - first, keys, row) === 0;
  }

  /** Sizes at least double towards the front, so there are few small batches and a key is copied few times. */
  private coalesce(): void {
    const { given } = this;
    while (given.length >= 2) {
      const [earlier, later] = given.slice(-2).map(({ batch }) => batch.keys);
      if (earlier.length >= Math.min(2 * later.length, FEW_KEYS) || later.length >= FEW_KEYS) return;
      const batch = hashKeys(concatVectors([earlier, later]) as BytesVector);
      given.splice(-2, 2, { batch, first: given.at(-2)!.first });
    }
  }

  private makeRoom(keys: number): void {
    if (keys <= MOST_PER_BUCKET * this.tags.length) return;
    const bits = Math.ceil(Math.log2(keys / MOST_PER_BUCKET));
    const buckets = 2 ** (bits < LARGE_BITS ? bits | 1 : bits);
    this.tags = new Int32Array(buckets);
    this.slots = new Int32Array(SLOTS * buckets);
    this.distinct = 0;
    for (const given of this.given) this.enter(given);
  }
}
