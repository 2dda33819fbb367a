import { randomInt } from 'node:crypto';
import { grownForTask, taskArray } from './task-memory.ts';

/** Chosen at start, so that no stored data set collides on every server. */
export const HASH_SEED = randomInt(2 ** 31);

const SLOTS_PER_KEY = 2;

/**
 * Finds the ids of keys by open addressing. A slot is one word, so that many fit in the processor's cache: 0 when it
 * is free, and otherwise an id + 1 in the bits of `mask`, under the rest of the key's hash.
 */
export class Slots {
  size = 0;
  words = taskArray<Int32Array>(Int32Array, 16);
  /** This is indexed by id. */
  hashes = taskArray<Int32Array>(Int32Array, 4);

  get mask(): number {
    return this.words.length - 1;
  }

  get bytes(): number {
    return this.words.byteLength + this.hashes.byteLength;
  }

  clear(): void {
    this.size = 0;
    this.words.fill(0);
  }

  /** Makes room for this many keys in all. */
  reserve(keys: number): void {
    this.hashes = grownForTask(this.hashes, keys);
    if (SLOTS_PER_KEY * keys <= this.words.length) return;
    this.words = taskArray<Int32Array>(Int32Array, 2 ** Math.ceil(Math.log2(SLOTS_PER_KEY * keys)));
    const { words, hashes, mask, size } = this;
    for (let id = 0; id < size; id++) {
      let at = hashes[id] & mask;
      while (words[at] !== 0) at = (at + 1) & mask;
      words[at] = (hashes[id] & ~mask) | (id + 1);
    }
  }

  /** Replaces each row's hash by its id, as the kernels do. Without `add`, which stores a new key, that gets -1. */
  probe(
    rows: Int32Array,
    isKey: (row: number, id: number) => boolean,
    add: ((row: number, id: number) => void) | undefined,
  ): Int32Array {
    const { words, hashes, mask } = this;
    for (let row = 0; row < rows.length; row++) {
      const hash = rows[row];
      let at = hash & mask;
      while (words[at] !== 0 && (((words[at] ^ hash) & ~mask) !== 0 || !isKey(row, (words[at] & mask) - 1)))
        at = (at + 1) & mask;
      if (words[at] === 0 && add) {
        add(row, this.size);
        hashes[this.size] = hash;
        words[at] = (hash & ~mask) | ++this.size;
      }
      rows[row] = (words[at] & mask) - 1;
    }
    return rows;
  }
}
