import { keyWords, probeKeys } from '../../runtime/table-kernels.ts';
import { taskArray } from '../../runtime/task-memory.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { sliceVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type BytesVector, type Vector } from '../../types/vector.ts';
import { DenseKeys } from './dense-keys.ts';
import { grownForTask } from './grow.ts';
import { finishHash, HASH_SEED, mixWord, slotsFor } from './hash.ts';
import { BytesEncoder, keyEncoderOf, type KeyEncoder } from './key-encoders.ts';

/** Fewer rows than this are not worth a look for dense keys. */
const DENSE_ROWS = 128;

/** Keys have at least two words. */
function hashKey(words: Int32Array, at: number, width: number): number {
  let hash = mixWord(mixWord(HASH_SEED, words[at]), words[at + 1]);
  for (let word = 2; word < width; word++) hash = mixWord(hash, words[at + word]);
  return finishHash(hash);
}

function sameWords(a: Int32Array, aAt: number, b: Int32Array, bAt: number, width: number): boolean {
  let difference = (a[aAt] ^ b[bAt]) | (a[aAt + 1] ^ b[bAt + 1]);
  for (let word = 2; word < width; word++) difference |= a[aAt + word] ^ b[bAt + word];
  return difference === 0;
}

/**
 * Numbers distinct rows of key columns from 0, in the order that it meets them. NULL is a key like any other.
 * Grouping, joins, DISTINCT, set operations and IN lists all stand on this.
 */
export class KeyTable {
  size = 0;
  private readonly encoders: readonly KeyEncoder[];
  /** A key is its columns' words, then a bit for each column that is NULL. */
  readonly width: number;
  private readonly nullsOffset: number;
  private readonly isLoneText: boolean;
  keys = taskArray<Int32Array>(Int32Array, 16);
  /** Pairs of hash and id + 1, open-addressed. */
  slots = taskArray<Int32Array>(Int32Array, 16);
  /** It remembers absent keys too, so it lasts only while the calls are all inserts or all finds. */
  private dense: { readonly keys: DenseKeys; readonly insert: boolean } | undefined;

  constructor(types: readonly SqlType[], encoderOf: (type: SqlType) => KeyEncoder = keyEncoderOf) {
    this.encoders = types.map(encoderOf);
    this.isLoneText = types.length === 1 && this.encoders[0] instanceof BytesEncoder;
    this.nullsOffset = this.encoders.reduce((sum, encoder) => sum + encoder.width, 0);
    this.width = this.nullsOffset + Math.ceil(types.length / 32);
  }

  get bytes(): number {
    return this.encoders.reduce((sum, encoder) => sum + encoder.bytes, this.keys.byteLength + this.slots.byteLength);
  }

  /** Forgets its keys and keeps its memory. */
  clear(): void {
    this.size = 0;
    this.slots.fill(0);
    if (this.isLoneText) this.keys.fill(0);
    this.dense = undefined;
    for (const encoder of this.encoders) encoder.clear?.();
  }

  /** Makes room for this many keys in all. */
  reserve(size: number): void {
    if (this.isLoneText) return (this.encoders[0] as BytesEncoder).interner.reserve(size);
    this.keys = grownForTask(this.keys, size * this.width);
    this.slots = slotsFor(this.slots, size);
  }

  /** Each row's id. */
  insert(columns: readonly Vector[], count: number): Int32Array {
    return this.lookUp(columns, count, true);
  }

  /** Each row's id, or -1. */
  find(columns: readonly Vector[], count: number): Int32Array {
    return this.lookUp(columns, count, false);
  }

  private lookUp(columns: readonly Vector[], count: number, insert: boolean): Int32Array {
    if (columns.length === 0) {
      if (insert && count > 0) this.size = 1;
      return new Int32Array(count).fill(this.size - 1);
    }
    if (count > BATCH_ROWS) return this.lookUpInBatches(columns, count, insert);
    if (this.isLoneText) return this.numberEntries(columns[0] as BytesVector, insert);
    if (this.dense?.insert !== insert) this.dense = undefined;
    const probe = (keys: readonly Vector[], rows: number): Int32Array => this.probe(keys, rows, insert);
    if (count < DENSE_ROWS) return probe(columns, count);
    this.dense ??= { keys: new DenseKeys(), insert };
    return this.dense.keys.idsOf(columns, count, probe) ?? probe(columns, count);
  }

  /** A lone text has been numbered by its encoder, so it needs no second table. `keys` holds id + 1 for NULL, no entry, then each entry. */
  private numberEntries(texts: BytesVector, insert: boolean): Int32Array {
    const encoder = this.encoders[0] as BytesEncoder;
    const [entries, { nulls }] = [encoder.idsOf(texts, insert), texts];
    const known = (this.keys = grownForTask(this.keys, encoder.interner.size + 2));
    let { size } = this;
    for (let row = 0; row < entries.length; row++) {
      const at = nulls !== null && nulls[row] ? 0 : entries[row] + 2;
      if (known[at] === 0 && insert) known[at] = ++size;
      entries[row] = known[at] - 1;
    }
    this.size = size;
    return entries;
  }

  private lookUpInBatches(columns: readonly Vector[], count: number, insert: boolean): Int32Array {
    const ids = new Int32Array(count);
    for (let start = 0; start < count; start += BATCH_ROWS) {
      const end = Math.min(count, start + BATCH_ROWS);
      const slices = columns.map((column) => sliceVector(column, start, end));
      ids.set(this.lookUp(slices, end - start, insert), start);
    }
    return ids;
  }

  private encode(columns: readonly Vector[], count: number, insert: boolean): Int32Array {
    const { width, nullsOffset } = this;
    // Encoding and probing never yield, so a thread needs just one place for the keys.
    const words = count * width <= keyWords.length ? keyWords.fill(0, 0, count * width) : new Int32Array(count * width);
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

  private probe(columns: readonly Vector[], count: number, insert: boolean): Int32Array {
    const words = this.encode(columns, count, insert);
    if (insert) this.reserve(this.size + count);
    return (words === keyWords && probeKeys(this, count, HASH_SEED, insert)) || this.probeWords(words, count, insert);
  }

  private probeWords(words: Int32Array, count: number, insert: boolean): Int32Array {
    const { slots, keys, width } = this;
    const ids = new Int32Array(count);
    const mask = slots.length - 2;
    let { size } = this;
    for (let row = 0, at = 0; row < count; row++, at += width) {
      const hash = hashKey(words, at, width);
      let slot = (hash << 1) & mask;
      let id = slots[slot + 1] - 1;
      while (id >= 0 && !(slots[slot] === hash && sameWords(words, at, keys, Math.imul(id, width), width))) {
        slot = (slot + 2) & mask;
        id = slots[slot + 1] - 1;
      }
      if (id < 0 && insert) {
        id = size++;
        const to = Math.imul(id, width);
        keys[to] = words[at];
        keys[to + 1] = words[at + 1];
        for (let word = 2; word < width; word++) keys[to + word] = words[at + word];
        slots[slot] = hash;
        slots[slot + 1] = size;
      }
      ids[row] = id;
    }
    this.size = size;
    return ids;
  }
}

/** The first row that has each id from `firstId` up to `size`, given the ids that an insert returned. */
export function firstRows(ids: Int32Array, firstId: number, size: number): Int32Array {
  const rows = new Int32Array(size - firstId);
  for (let row = 0, next = firstId; next < size; row++) {
    rows[next - firstId] = row;
    next += Number(ids[row] === next);
  }
  return rows;
}
