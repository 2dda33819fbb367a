import type { TableColumn } from '../catalog/objects.ts';
import type { Batch, Vector } from '../types/vector.ts';
import type { Block, ColumnSynopsis, SeriesOrder } from './block.ts';
import { summarize } from './column-synopsis.ts';
import { backfillColumn } from './constant-columns.ts';

/** A block of unsorted rows in memory. `columns` describes the batch's vectors, in order. */
export class MemoryBlock implements Block {
  readonly rows: number;
  /** `seriesOrderOf` keeps its answer here. A change of layout rewrites the table, so a block is seen under only one. */
  seriesOrder: SeriesOrder | null | undefined = undefined;
  private readonly synopses = new Map<number, ColumnSynopsis | undefined>();

  constructor(
    readonly batch: Batch,
    readonly columns: readonly Pick<TableColumn, 'id' | 'type'>[],
    readonly firstRowId: bigint,
  ) {
    this.rows = batch.length;
  }

  synopsis(columnId: number): ColumnSynopsis | undefined {
    if (!this.synopses.has(columnId)) {
      const at = this.positionOf(columnId);
      this.synopses.set(columnId, at < 0 ? undefined : summarize(this.batch.columns[at], this.columns[at].type));
    }
    return this.synopses.get(columnId);
  }

  peek(column: TableColumn): Vector {
    const at = this.positionOf(column.id);
    return at < 0 ? backfillColumn(column, this.rows) : this.batch.columns[at];
  }

  async load(columns: readonly TableColumn[]): Promise<Vector[]> {
    return columns.map((column) => this.peek(column));
  }

  private positionOf(columnId: number): number {
    if (this.columns[columnId - 1]?.id === columnId) return columnId - 1;
    return this.columns.findIndex((column) => column.id === columnId);
  }
}
