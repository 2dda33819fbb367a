import type { SqlType } from '../../types/sql-type.ts';
import type { Vector } from '../../types/vector.ts';
import { grown } from './grow.ts';
import { finishHash, HASH_SEED, mixWord, widenSlots } from './hash.ts';
import { keyEncoderOf, type KeyEncoder } from './key-encoders.ts';

/** Holds one batch's encoded keys. Encoding and probing never yield, so a thread needs just one. */
let scratch = new Int32Array(4096);

function hashWords(words: Int32Array, at: number, width: number): number {
  let hash = HASH_SEED;
  for (let word = 0; word < width; word++) hash = mixWord(hash, words[at + word]);
  return finishHash(hash);
}

function sameWords(a: Int32Array, aAt: number, b: Int32Array, bAt: number, width: number): boolean {
  for (let word = 0; word < width; word++) if (a[aAt + word] !== b[bAt + word]) return false;
  return true;
}

/**
 * Numbers distinct rows of key columns from 0, in the order that it meets them. NULL is a key like any other.
 * Grouping, joins, DISTINCT, set operations and IN lists all stand on this.
 */
export class KeyTable {
  size = 0;
  private readonly encoders: readonly KeyEncoder[];
  /** A key is its columns' words, then a bit for each column that is NULL. */
  private readonly width: number;
  private readonly nullsOffset: number;
  private keys = new Int32Array(16);
  /** Pairs of hash and id + 1, open-addressed. */
  private slots = new Int32Array(16);

  constructor(types: readonly SqlType[], encoderOf: (type: SqlType) => KeyEncoder = keyEncoderOf) {
    this.encoders = types.map(encoderOf);
    this.nullsOffset = this.encoders.reduce((sum, encoder) => sum + encoder.width, 0);
    this.width = this.nullsOffset + Math.ceil(types.length / 32);
  }

  get bytes(): number {
    return this.encoders.reduce((sum, encoder) => sum + encoder.bytes, this.keys.byteLength + this.slots.byteLength);
  }

  /** Each row's id. */
  insert(columns: readonly Vector[], count: number): Int32Array {
    return this.lookUp(columns, count, true);
  }

  /** Each row's id, or -1. */
  find(columns: readonly Vector[], count: number): Int32Array {
    return this.lookUp(columns, count, false);
  }

  private encode(columns: readonly Vector[], count: number, insert: boolean): Int32Array {
    const { width, nullsOffset } = this;
    const size = count * width;
    const words = size > 2 ** 20 ? new Int32Array(size) : (scratch = grown(scratch, size)).fill(0, 0, size);
    let offset = 0;
    for (let index = 0; index < columns.length; index++) {
      const encoder = this.encoders[index];
      const { nulls } = columns[index];
      encoder.encode(columns[index], words, offset, width, insert);
      for (let row = 0; nulls && row < count; row++) {
        if (!nulls[row]) continue;
        words[row * width + offset] = words[row * width + offset + encoder.width - 1] = 0;
        words[row * width + nullsOffset + (index >> 5)] |= 1 << index;
      }
      offset += encoder.width;
    }
    return words;
  }

  private lookUp(columns: readonly Vector[], count: number, insert: boolean): Int32Array {
    const words = this.encode(columns, count, insert);
    const ids = new Int32Array(count);
    const { width } = this;
    for (let row = 0, at = 0; row < count; row++, at += width) {
      if (row > 0 && sameWords(words, at, words, at - width, width)) {
        ids[row] = ids[row - 1];
        continue;
      }
      const hash = hashWords(words, at, width);
      const { slots, keys } = this;
      const mask = slots.length - 2;
      let slot = (hash << 1) & mask;
      let id = slots[slot + 1] - 1;
      while (id >= 0 && !(slots[slot] === hash && sameWords(words, at, keys, id * width, width))) {
        slot = (slot + 2) & mask;
        id = slots[slot + 1] - 1;
      }
      ids[row] = id < 0 && insert ? this.add(words, at, hash, slot) : id;
    }
    return ids;
  }

  private add(words: Int32Array, at: number, hash: number, slot: number): number {
    const { width } = this;
    const id = this.size++;
    if (this.size * width > this.keys.length) this.keys = grown(this.keys, Math.max(this.size * width, 256));
    for (let word = 0; word < width; word++) this.keys[id * width + word] = words[at + word];
    this.slots[slot] = hash;
    this.slots[slot + 1] = id + 1;
    if (4 * this.size > this.slots.length) this.slots = widenSlots(this.slots);
    return id;
  }
}

/** The first row that has each id from `firstId` up to `size`, given the ids that an insert returned. */
export function firstRows(ids: Int32Array, firstId: number, size: number): Int32Array {
  const rows = new Int32Array(size - firstId);
  for (let row = 0, next = firstId; next < size; row++) if (ids[row] === next) rows[next++ - firstId] = row;
  return rows;
}
