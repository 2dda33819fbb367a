/** Encodes rows as a row group of a Parquet file that is not a segment, such as a query's result. */
import { defineTask } from '../../runtime/pool.ts';
import { shareArray, shareBatch } from '../../types/shared.ts';
import { batchBytes, concatBatches, sliceBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { MAX_BLOCK_ROWS } from '../block.ts';
import { everyRow } from '../index/keys.ts';
import type { RowGroup } from '../parquet/file.ts';
import type { ColumnForm } from '../parquet/forms.ts';
import { encodeColumn } from './build-chunk.ts';

/** A row group takes no more batches once it has this much. */
const GROUP_BYTES = 8 * 2 ** 20;

/** Gives the same rows in shared batches, each of a row group's size. */
export async function* inRowGroups(batches: AsyncIterable<Batch>): AsyncIterable<Batch> {
  let held: Batch[] = [];
  let [rows, bytes] = [0, 0];
  for await (const batch of batches) {
    for (let start = 0, end: number; start < batch.length; start = end) {
      end = Math.min(batch.length, start + MAX_BLOCK_ROWS - rows);
      const part = sliceBatch(batch, start, end);
      held.push(part);
      [rows, bytes] = [rows + part.length, bytes + batchBytes(part)];
      if (rows < MAX_BLOCK_ROWS && bytes < GROUP_BYTES) continue;
      yield shareBatch(concatBatches(held));
      [held, rows, bytes] = [[], 0, 0];
    }
  }
  if (rows > 0) yield shareBatch(concatBatches(held));
}

/** The batch is one that `inRowGroups` gave. */
export const encodeRowGroup = defineTask(
  'encode-row-group',
  ({ columns, batch }: { columns: readonly ColumnForm[]; batch: Batch }): RowGroup => {
    const blocks = [everyRow(batch.length)];
    const chunks = columns.map(({ type, form }, at) => {
      const [{ chunk }] = encodeColumn([batch.columns[at]], blocks, {
        type,
        form,
        effort: 'small',
        keep: false,
      }).chunks;
      return { ...chunk, bytes: shareArray(chunk.bytes) };
    });
    return { rows: batch.length, chunks };
  },
);
