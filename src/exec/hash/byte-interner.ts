import { hashTexts } from '../../runtime/string-kernels.ts';
import { probeTexts } from '../../runtime/table-kernels.ts';
import { taskArray } from '../../runtime/task-memory.ts';
import { copyRange, sameRanges, viewOf } from '../../types/byte-ranges.ts';
import { bytesVector, type BytesVector } from '../../types/vector.ts';
import { grownForTask } from './grow.ts';
import { HASH_SEED, Slots } from './slots.ts';

/** Numbers distinct byte strings from 0, in the order that it meets them. */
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

  /** For the case that every text is new. */
  private makeRoom({ offsets, length }: BytesVector): void {
    this.data = grownForTask(this.data, this.offsets[this.size] + offsets[length] - offsets[0]);
    this.reserve(this.size + length);
  }
}
