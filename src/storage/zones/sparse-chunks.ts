/**
 * A few rows of a wide table leave out the columns in which they are all NULL. A block reads a column that it lacks as
 * the column's backfill, so only columns without one are left out.
 *
 * The table's last column always stays. It shows which columns the rows have had the chance to fill: two chunks that
 * end on the same column are NULL in any that only the other one has.
 */
import type { TableColumn } from '../../catalog/objects.ts';
import { concatBatches } from '../../types/vector-ops.ts';
import type { Batch, Vector } from '../../types/vector.ts';
import { nullColumn } from '../constant-columns.ts';

const WIDE_COLUMNS = 16;

/** These are whole rows, under the columns that the table had when they were written, or some of those. */
export interface Chunk {
  readonly columns: readonly Pick<TableColumn, 'id' | 'type'>[];
  readonly batch: Batch;
}

function isAllNull({ nulls }: Vector): boolean {
  if (!nulls) return false;
  for (let row = 0; row < nulls.length; row++) if (!nulls[row]) return false;
  return true;
}

export function sparseChunk(columns: readonly TableColumn[], batch: Batch): Chunk {
  if (columns.length < WIDE_COLUMNS) return { columns, batch };
  const kept: number[] = [];
  for (let at = 0; at < columns.length; at++)
    if (at === columns.length - 1 || columns[at].backfill !== undefined || !isAllNull(batch.columns[at])) kept.push(at);
  if (kept.length === columns.length) return { columns, batch };
  const vectors = kept.map((at) => batch.columns[at]);
  return { columns: kept.map((at) => columns[at]), batch: { length: batch.length, columns: vectors } };
}

function haveSameColumns({ columns: left }: Chunk, { columns: right }: Chunk): boolean {
  return left === right || (left.length === right.length && left.every(({ id }, at) => id === right[at].id));
}

/** Undefined if the table gained a column, or lost its last, between the two. */
export function joinChunks(earlier: Chunk, later: Chunk): Chunk | undefined {
  if (haveSameColumns(earlier, later))
    return { columns: later.columns, batch: concatBatches([earlier.batch, later.batch]) };
  if (earlier.columns.at(-1)?.id !== later.columns.at(-1)?.id) return undefined;
  const byId = new Map([...earlier.columns, ...later.columns].map((column) => [column.id, column]));
  const columns = [...byId.values()].sort((a, b) => a.id - b.id);
  const widened = ({ columns: own, batch }: Chunk): Batch => {
    const vectors = new Map(own.map(({ id }, at) => [id, batch.columns[at]]));
    const { length } = batch;
    return { length, columns: columns.map(({ id, type }) => vectors.get(id) ?? nullColumn(type, length)) };
  };
  return { columns, batch: concatBatches([widened(earlier), widened(later)]) };
}
