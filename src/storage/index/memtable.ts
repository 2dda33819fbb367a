/** The part of an index that is still in memory: each key's newest TSN. */
import { wordsOf, type BytesVector } from '../../types/vector.ts';
import { KeyTable } from './key-table.ts';
import { hashesOf } from './keys.ts';

/** Marks a key that a look-up has not found. TSNs are never negative. */
export const NOT_FOUND = -1n;

/** Keys from `encodeKeys`, with a TSN each. */
export interface IndexEntries {
  readonly keys: BytesVector;
  readonly rowIds: BigInt64Array;
}

/** The start of a look-up: pass it to each memtable and run in turn, newest first. */
export function noneFound(keys: BytesVector): BigInt64Array {
  return new BigInt64Array(keys.length).fill(NOT_FOUND);
}

/** Keys flagged as NULL are never stored and never found, as a unique index needs. */
export class Memtable {
  private readonly table = new KeyTable();
  private rowIds = new BigInt64Array(8);

  get size(): number {
    return this.table.size;
  }

  /** Maps key i to `rowIds[i]`, in place of any TSN that it had. */
  put({ keys, rowIds }: IndexEntries): void {
    if (this.size + keys.length > this.rowIds.length) {
      const larger = new BigInt64Array(2 * this.size + keys.length);
      larger.set(this.rowIds.subarray(0, this.size));
      this.rowIds = larger;
    }
    const from = wordsOf(rowIds);
    const to = wordsOf(this.rowIds);
    for (let row = 0; row < keys.length; row++) {
      if (keys.nulls?.[row]) continue;
      const id = this.table.add(keys, row);
      to[2 * id] = from[2 * row];
      to[2 * id + 1] = from[2 * row + 1];
    }
  }

  /** Sets `found[i]` to the TSN of key i, where it is still NOT_FOUND. */
  lookup(keys: BytesVector, found: BigInt64Array): void {
    const from = wordsOf(this.rowIds);
    const to = wordsOf(found);
    const hashes = hashesOf(keys);
    for (let row = 0; row < keys.length; row++) {
      if (to[2 * row + 1] >= 0 || keys.nulls?.[row]) continue;
      const id = this.table.find(keys, row, hashes[row]);
      if (id < 0) continue;
      to[2 * row] = from[2 * id];
      to[2 * row + 1] = from[2 * id + 1];
    }
  }
}
