import type { TableColumn } from '../../../catalog/objects.ts';
import type { Semaphore } from '../../../runtime/semaphore.ts';
import { shareBatch } from '../../../types/shared.ts';
import { sliceBatch, takeBatch } from '../../../types/vector-ops.ts';
import type { Batch } from '../../../types/vector.ts';
import type { VisibleBlock } from '../../block.ts';

function withoutHidden(batch: Batch, hidden: Uint8Array): Batch {
  const rows = new Int32Array(batch.length);
  let count = 0;
  for (let row = 0; row < batch.length; row++) if (!hidden[row]) rows[count++] = row;
  return shareBatch(takeBatch(batch, rows.subarray(0, count)));
}

/** Goes once through some columns of a segment's live rows, loading one block at a time. */
export class SourceReader {
  /** The rows that are loaded and not yet passed. */
  head: Batch = { length: 0, columns: [] };
  private readonly passed: Batch[] = [];
  private nextBlock = 0;

  constructor(
    private readonly blocks: readonly VisibleBlock[],
    private readonly columns: readonly TableColumn[],
    private readonly loads: Semaphore,
  ) {}

  /** Afterwards `head` is empty only if no row is left. */
  async fill(): Promise<void> {
    while (this.head.length === 0 && this.nextBlock < this.blocks.length) {
      const { block, hidden } = this.blocks[this.nextBlock++];
      if (hidden && !hidden.includes(0)) continue;
      const batch = { length: block.rows, columns: await this.loads.run(() => block.load(this.columns, 'past')) };
      this.head = hidden ? withoutHidden(batch, hidden) : batch;
    }
  }

  async pass(rows: number): Promise<void> {
    while (rows > 0) {
      await this.fill();
      const count = Math.min(rows, this.head.length);
      this.passed.push(sliceBatch(this.head, 0, count));
      this.head = sliceBatch(this.head, count, this.head.length);
      rows -= count;
    }
  }

  /** The rows passed since the last call. */
  drain(): Batch[] {
    return this.passed.splice(0);
  }
}
