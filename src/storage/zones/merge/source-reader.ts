import type { TableColumn } from '../../../catalog/objects.ts';
import type { Semaphore } from '../../../runtime/semaphore.ts';
import { shareBatch } from '../../../types/shared.ts';
import { sliceBatch, takeBatch, vectorBytes } from '../../../types/vector-ops.ts';
import { NO_ROWS, type Batch, type Vector } from '../../../types/vector.ts';
import type { VisibleBlock } from '../../block.ts';

/** Columns that are `FloatCodes` lose their entries when rows are taken from them. */
function withEntriesOf({ columns }: Batch, rows: Batch): Batch {
  const restored = columns.map((whole, at) =>
    'entries' in whole ? { ...rows.columns[at], entries: whole.entries } : rows.columns[at],
  );
  return { length: rows.length, columns: restored };
}

function withoutHidden(batch: Batch, hidden: Uint8Array): Batch {
  const rows = new Int32Array(batch.length);
  let count = 0;
  for (let row = 0; row < batch.length; row++) if (!hidden[row]) rows[count++] = row;
  return withEntriesOf(batch, shareBatch(takeBatch(batch, rows.subarray(0, count))));
}

/** Joining a dictionary vector with others may write out its entry for every row. */
function joinedBytes(vector: Vector): number {
  if (vector.kind !== 'dictionary') return vectorBytes(vector);
  const { codes } = vector;
  const { offsets } = vector.dictionary;
  let bytes = codes.byteLength;
  for (let row = 0; row < codes.length; row++) bytes += offsets[codes[row] + 1] - offsets[codes[row]];
  return bytes;
}

/** Goes once through some columns of a segment's live rows, loading one block at a time. */
export class SourceReader {
  /** Roughly the most that the rows passed since the last `drain` take once they are joined. */
  passedBytes = 0;
  private batch: Batch = NO_ROWS;
  private rowBytes = 0;
  /** Rows of `batch`: those before `drained` have been handed over, and those before `row` passed. */
  private drained = 0;
  private row = 0;
  private readonly passed: Batch[] = [];
  private nextBlock = 0;

  /** The first `sortWidth` columns are those that the rows are sorted by. */
  constructor(
    private readonly blocks: readonly VisibleBlock[],
    private readonly columns: readonly TableColumn[],
    private readonly sortWidth: number,
    private readonly loads: Semaphore,
  ) {}

  /** The sort columns of the rows that are loaded and not yet passed. */
  head(): Batch {
    const { length, columns } = this.batch;
    return sliceBatch({ length, columns: columns.slice(0, this.sortWidth) }, this.row, length);
  }

  /** Afterwards `head` is empty only if no row is left. */
  async fill(): Promise<void> {
    while (this.row === this.batch.length && this.nextBlock < this.blocks.length) {
      const { block, hidden } = this.blocks[this.nextBlock++];
      if (hidden && !hidden.includes(0)) continue;
      const batch = {
        length: block.rows,
        columns: await this.loads.run(
          () => block.loadCompact?.(this.columns, this.sortWidth) ?? block.load(this.columns, 'past'),
        ),
      };
      this.cutPassed();
      this.batch = hidden ? withoutHidden(batch, hidden) : batch;
      this.rowBytes = this.batch.columns.reduce((sum, column) => sum + joinedBytes(column), 0) / this.batch.length;
      this.drained = this.row = 0;
    }
  }

  async pass(rows: number): Promise<void> {
    while (rows > 0) {
      await this.fill();
      const count = Math.min(rows, this.batch.length - this.row);
      this.row += count;
      this.passedBytes += count * this.rowBytes;
      rows -= count;
    }
  }

  /** The rows passed since the last call. */
  drain(): Batch[] {
    this.cutPassed();
    this.passedBytes = 0;
    return this.passed.splice(0);
  }

  private cutPassed(): void {
    if (this.row > this.drained)
      this.passed.push(withEntriesOf(this.batch, sliceBatch(this.batch, this.drained, this.row)));
    this.drained = this.row;
  }
}
