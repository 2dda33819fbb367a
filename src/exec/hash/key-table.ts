import { selectFirstRows } from '../../runtime/row-kernels.ts';
import { hashKeys, keysAtOnce, keyWidth, probeKeys } from '../../runtime/table-kernels.ts';
import { grownForTask, taskArray } from '../../runtime/task-memory.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { sliceVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type Vector } from '../../types/vector.ts';
import { DenseKeys } from './dense-keys.ts';
import { grown } from './grow.ts';
import { BytesEncoder, keyEncoderOf, type KeyEncoder } from './key-encoders.ts';
import { HASH_SEED, Slots } from '../../runtime/hash-slots.ts';

/**
 * Numbers distinct rows of key columns from 0, in the order that it meets them. NULL is a key like any other.
 * Grouping, joins, DISTINCT, set operations and IN lists all stand on this.
 */
export class KeyTable {
  size = 0;
  /** How many rows were hashed, and not found by a short cut. */
  hashedRows = 0;
  private readonly encoders: readonly KeyEncoder[];
  private readonly width: number;
  /** The encoder of a key that is one text. It numbers its values, so they need no second table. */
  private readonly loneText: BytesEncoder | undefined;
  /** For a lone text, once a NULL has come: id + 1 for NULL, for no entry, and then for each entry. */
  private entryIds: Int32Array | undefined;
  private readonly slots = new Slots();
  private keys = taskArray<Int32Array>(Int32Array, 16);
  /** It remembers absent keys too, so it lasts only while the calls are all inserts or all finds. */
  private readonly dense = new DenseKeys((columns, count) => this.hash(columns, count));
  private inserts = true;

  constructor(types: readonly SqlType[], encoderOf: (type: SqlType) => KeyEncoder = keyEncoderOf) {
    this.encoders = types.map(encoderOf);
    this.loneText = types.length === 1 && this.encoders[0] instanceof BytesEncoder ? this.encoders[0] : undefined;
    this.width = keyWidth(this.encoders);
  }

  get bytes(): number {
    const own = this.keys.byteLength + this.slots.bytes + (this.entryIds?.byteLength ?? 0);
    return this.encoders.reduce((sum, encoder) => sum + encoder.bytes, own);
  }

  get isLoneText(): boolean {
    return this.loneText !== undefined;
  }

  /** Whether the latest keys were integers of a small range, and so were found without a probe of the table. */
  get isBounded(): boolean {
    return this.dense.coversIntegers;
  }

  /** Forgets its keys and keeps its memory. */
  clear(): void {
    this.size = this.hashedRows = 0;
    this.entryIds = undefined;
    this.slots.clear();
    this.dense.clear();
    for (const encoder of this.encoders) encoder.clear?.();
  }

  /** Makes room for this many keys in all. */
  reserve(size: number): void {
    if (this.loneText) return this.loneText.interner.reserve(size);
    this.keys = grownForTask(this.keys, size * this.width);
    this.slots.reserve(size);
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
    if (this.inserts !== insert) this.dense.clear();
    this.inserts = insert;
    const step = Math.min(BATCH_ROWS, keysAtOnce(this.width));
    if (count <= step) return this.dense.idsOf(columns, count);
    const ids = new Int32Array(count);
    for (let start = 0; start < count; start += step) {
      const end = Math.min(count, start + step);
      const slices = columns.map((column) => sliceVector(column, start, end));
      ids.set(this.dense.idsOf(slices, end - start), start);
    }
    return ids;
  }

  private hash(columns: readonly Vector[], count: number): Int32Array {
    const { slots, width, inserts } = this;
    this.hashedRows += count;
    if (this.loneText) return this.numberEntries(this.loneText, columns[0]);
    const encoded = this.encoders.map((encoder, at) => ({
      words: encoder.wordsOf(columns[at], inserts),
      width: encoder.width,
      nulls: columns[at].nulls,
    }));
    if (inserts) this.reserve(this.size + count);
    const { words, hashes } = hashKeys(encoded, count, HASH_SEED);
    const ids = probeKeys(slots, this.keys, width, count, inserts) ?? this.probe(words, hashes.slice());
    this.size = slots.size;
    return ids;
  }

  private probe(words: Int32Array, hashes: Int32Array): Int32Array {
    const { keys, width } = this;
    const isKey = (row: number, id: number): boolean => {
      for (let word = 0; word < width; word++) if (words[row * width + word] !== keys[id * width + word]) return false;
      return true;
    };
    const add = (row: number, id: number): void => {
      for (let word = 0; word < width; word++) keys[id * width + word] = words[row * width + word];
    };
    return this.slots.probe(hashes, isKey, this.inserts ? add : undefined);
  }

  private numberEntries(encoder: BytesEncoder, texts: Vector): Int32Array {
    const [entries, { nulls }] = [encoder.hash(texts, this.inserts), texts];
    if (!nulls && !this.entryIds) {
      this.size = encoder.interner.size;
      return entries;
    }
    let { size } = this;
    this.entryIds ??= new Int32Array(size + 2).map((_, at) => Math.max(at - 1, 0));
    const known = (this.entryIds = grown(this.entryIds, encoder.interner.size + 2));
    for (let row = 0; row < entries.length; row++) {
      const at = nulls !== null && nulls[row] ? 0 : entries[row] + 2;
      if (known[at] === 0 && this.inserts) known[at] = ++size;
      entries[row] = known[at] - 1;
    }
    this.size = size;
    return entries;
  }
}

/** The first row that has each id from `firstId` up to `size`, given the ids that an insert returned. */
export function firstRows(ids: Int32Array, firstId: number, size: number): Int32Array {
  const selected = selectFirstRows(ids, firstId, size);
  if (selected) return selected;
  const rows = new Int32Array(size - firstId);
  for (let row = 0, next = firstId; next < size; row++) {
    rows[next - firstId] = row;
    next += Number(ids[row] === next);
  }
  return rows;
}
