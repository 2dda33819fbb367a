/** A position in a result that is computed only as far as it is read. */
import { dense, densely, sizeOf, sliceSelection } from '../exec/batches.ts';
import type { Batches } from '../exec/context.ts';
import type { Selection, Selections } from '../exec/execution.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import { SqlError } from '../types/errors.ts';
import { batchBytes, takeBatch } from '../types/vector-ops.ts';
import type { Batch } from '../types/vector.ts';
import { countRows, type SelectionSource } from '../statements/rows.ts';

interface Kept {
  /** Has no selection vector while the cursor can scroll. */
  readonly batch: Selection;
  /** The rows before it. */
  readonly start: number;
}

export class Cursor {
  /** The current row, from 1. It is 0 before the first row, and one more than their number after the last. */
  private position = 0;
  private source: AsyncIterator<Selection> | Iterator<Selection> | undefined;
  private kept: Kept[] = [];
  private keptBytes = 0;
  private rowsRead = 0;

  /** It can move backward while the rows read so far take fewer than `scrollBytes`. */
  constructor(
    rows: SelectionSource,
    private readonly scrollBytes: number,
    private readonly memory: MemoryBudget,
  ) {
    this.source = Symbol.asyncIterator in rows ? rows[Symbol.asyncIterator]() : rows[Symbol.iterator]();
  }

  private get onRow(): boolean {
    return this.position >= 1 && this.position <= this.rowsRead;
  }

  private get scrollable(): boolean {
    return this.keptBytes < this.scrollBytes;
  }

  /** This returns false at the end of the result. */
  private async read(keep: boolean): Promise<boolean> {
    const next = await this.source?.next();
    if (!next || next.done) {
      this.source = undefined;
      return false;
    }
    const batch = keep ? dense(next.value) : next.value;
    if (keep) {
      const bytes = batchBytes(batch);
      this.memory.reserve(bytes);
      this.keptBytes += bytes;
    } else {
      this.kept = [];
      this.memory.release();
    }
    this.kept.push({ batch, start: this.rowsRead });
    this.rowsRead += sizeOf(batch);
    return true;
  }

  /** Reads the rest now, so that the cursor needs its transaction no longer. */
  async materialize(): Promise<void> {
    while (this.source) await this.read(true);
  }

  /** The batch with the row that has `index` rows before it. */
  private holding(index: number): Kept {
    let [low, high] = [0, this.kept.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.kept[middle].start <= index) low = middle;
      else high = middle - 1;
    }
    return this.kept[low];
  }

  forward(count: number): Batches {
    return densely(this.select(count));
  }

  /** Like `forward`, for a reader that can work through selection vectors. */
  async *select(count: number): Selections {
    const target = this.position + count;
    while (this.position < target) {
      if (this.position >= this.rowsRead && !(await this.read(this.scrollable))) {
        this.position = this.rowsRead + 1;
        return;
      }
      const { batch, start } = this.holding(this.position);
      const [from, to] = [this.position - start, Math.min(sizeOf(batch), target - start)];
      this.position = start + to;
      yield sliceSelection(batch, from, to);
    }
  }

  *backward(count: number): Generator<Batch> {
    if (!this.scrollable) {
      const hint = 'Declare it with SCROLL option to enable backward scan.';
      throw new SqlError('55000', 'cursor can only scan forward', { hint });
    }
    const target = Math.max(this.position - count, 0);
    while (this.position > Math.max(target, 1)) {
      const { batch, start } = this.holding(this.position - 2);
      const last = this.position - 2 - start;
      const length = Math.min(last + 1, this.position - target);
      this.position -= length;
      yield takeBatch(
        batch,
        Int32Array.from({ length }, (_, step) => last - step),
      );
    }
    this.position = target;
  }

  /** Goes `offset` rows on or back, and yields the row there if there is one. */
  async *relative(offset: number): AsyncGenerator<Batch> {
    if (offset === 0 && !this.onRow) return;
    if (offset === 0) await countRows(this.backward(1));
    if (offset > 1) await countRows(this.forward(offset - 1));
    if (offset < -1) await countRows(this.backward(-offset - 1));
    yield* offset < 0 ? this.backward(1) : this.forward(1);
  }

  /** A negative `row` counts from the end. */
  async *absolute(row: number): AsyncGenerator<Batch> {
    if (row < 0) await countRows(this.forward(Infinity));
    yield* this.relative(row < 0 ? row : row - this.position);
  }

  async close(): Promise<void> {
    this.kept = [];
    this.memory.release();
    await this.source?.return?.();
  }
}
