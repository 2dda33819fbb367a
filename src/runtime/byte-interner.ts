import { takeVector } from '../types/vector-ops.ts';
import { hashTexts } from './string-kernels.ts';
import { probeTexts } from './table-kernels.ts';
import { grownForTask, taskArray } from './task-memory.ts';
import { copyRange, sameRanges, viewOf } from '../types/byte-ranges.ts';
import { bytesVector, type BytesVector } from '../types/vector.ts';
import { HASH_SEED, Slots } from './hash-slots.ts';

/** The one hash table of byte strings. It numbers the distinct ones from 0, in the order that it meets them. */
export class ByteInterner {
  private readonly slots = new Slots();
  private data = taskArray<Uint8Array>(Uint8Array, 64);
  private offsets = taskArray<Int32Array>(Int32Array, 16);

  get size(): number {
    return this.slots.size;
  }

  get bytes(): number {
    return this.data.byteLength + this.offsets.byteLength + this.slots.bytes;
  }

  /** A view, which lasts no longer than a worker's task. */
  entries(): BytesVector {
    return bytesVector(this.offsets.subarray(0, this.size + 1), this.data);
  }

  reserve(size: number): void {
    this.offsets = grownForTask(this.offsets, size + 1);
    this.slots.reserve(size);
  }

  clear(): void {
    this.slots.clear();
  }

  /** Each text's id, or -1 for a new one unless `insert` is set. Null flags are not read. */
  idsOf(texts: BytesVector, insert: boolean): Int32Array {
    if (insert) this.makeRoom(texts);
    return probeTexts(this.slots, this.offsets, this.data, texts, HASH_SEED, insert) ?? this.probe(texts, insert);
  }

  /**
   * The id of the text at each of `places`, adding those that are new. A text is hashed once however often it is
   * named, and not at all if it is not. A row that is flagged in `nulls` gets 0.
   */
  idsAt(texts: BytesVector, places: Int32Array, nulls: Uint8Array | null = null): Int32Array {
    const [ids, named] = [new Int32Array(places.length), new Int32Array(places.length)];
    const numbers = new Int32Array(texts.length);
    let count = 0;
    for (let row = 0; row < places.length; row++) {
      if (nulls !== null && nulls[row]) continue;
      if (numbers[places[row]] === 0) named[(numbers[places[row]] = ++count) - 1] = places[row];
      ids[row] = numbers[places[row]] - 1;
    }
    const found = this.idsOf(takeVector(texts, named.subarray(0, count)) as BytesVector, true);
    for (let row = 0; row < places.length; row++) ids[row] = nulls !== null && nulls[row] ? 0 : found[ids[row]];
    return ids;
  }

  private probe(texts: BytesVector, insert: boolean): Int32Array {
    const [{ offsets }, bounds] = [this, texts.offsets];
    const [source, held] = [viewOf(texts.data), viewOf(this.data)];
    const isKey = (row: number, id: number): boolean => {
      const length = bounds[row + 1] - bounds[row];
      return offsets[id + 1] - offsets[id] === length && sameRanges(source, bounds[row], held, offsets[id], length);
    };
    const add = (row: number, id: number): void => {
      const length = bounds[row + 1] - bounds[row];
      copyRange(source, bounds[row], length, held, offsets[id]);
      offsets[id + 1] = offsets[id] + length;
    };
    return this.slots.probe(hashTexts(texts, HASH_SEED), isKey, insert ? add : undefined);
  }

  /** This is for the case that every text is new. */
  private makeRoom({ offsets, length }: BytesVector): void {
    this.data = grownForTask(this.data, this.offsets[this.size] + offsets[length] - offsets[0]);
    this.reserve(this.size + length);
  }
}
