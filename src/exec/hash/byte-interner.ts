import { hashTexts } from '../../runtime/string-kernels.ts';
import { probeTexts } from '../../runtime/table-kernels.ts';
import { taskArray } from '../../runtime/task-memory.ts';
import { copyRange, sameRanges, viewOf } from '../../types/byte-ranges.ts';
import { bytesVector, type BytesVector } from '../../types/vector.ts';
import { grownForTask } from './grow.ts';
import { HASH_SEED, slotsFor } from './hash.ts';

/** Numbers distinct byte strings from 0, in the order that it meets them. */
export class ByteInterner {
  size = 0;
  data = taskArray<Uint8Array>(Uint8Array, 64);
  offsets = taskArray<Int32Array>(Int32Array, 16);
  /** Pairs of hash and id + 1, open-addressed. */
  slots = taskArray<Int32Array>(Int32Array, 16);

  get bytes(): number {
    return this.data.byteLength + this.offsets.byteLength + this.slots.byteLength;
  }

  /** A view, which lasts no longer than a worker's task. */
  entries(): BytesVector {
    return bytesVector(this.offsets.subarray(0, this.size + 1), this.data);
  }

  reserve(size: number): void {
    this.offsets = grownForTask(this.offsets, size + 1);
    this.slots = slotsFor(this.slots, size);
  }

  clear(): void {
    this.size = 0;
    this.slots.fill(0);
  }

  /** Each text's id, or -1 for a new one unless `insert` is set. Null flags are not read. */
  idsOf(texts: BytesVector, insert: boolean): Int32Array {
    if (insert) this.makeRoom(texts);
    return probeTexts(this, texts, HASH_SEED, insert) ?? this.probe(texts, insert);
  }

  private probe(texts: BytesVector, insert: boolean): Int32Array {
    const ids = hashTexts(texts, HASH_SEED);
    const { slots, offsets } = this;
    const [source, held] = [viewOf(texts.data), viewOf(this.data)];
    const bounds = texts.offsets;
    const mask = slots.length - 2;
    for (let row = 0; row < ids.length; row++) {
      const hash = ids[row];
      const start = bounds[row];
      const length = bounds[row + 1] - start;
      let slot = (hash << 1) & mask;
      let id = slots[slot + 1] - 1;
      for (; id >= 0; slot = (slot + 2) & mask, id = slots[slot + 1] - 1) {
        if (slots[slot] !== hash || offsets[id + 1] - offsets[id] !== length) continue;
        if (sameRanges(source, start, held, offsets[id], length)) break;
      }
      if (id < 0 && insert) {
        id = this.size++;
        copyRange(source, start, length, held, offsets[id]);
        offsets[id + 1] = offsets[id] + length;
        slots[slot] = hash;
        slots[slot + 1] = id + 1;
      }
      ids[row] = id;
    }
    return ids;
  }

  /** For the case that every text is new. */
  private makeRoom({ offsets, length }: BytesVector): void {
    this.data = grownForTask(this.data, this.offsets[this.size] + offsets[length] - offsets[0]);
    this.reserve(this.size + length);
  }
}
