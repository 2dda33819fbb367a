import { defineTask } from '../../../runtime/pool.ts';
import { shareArray, shareVector } from '../../../types/shared.ts';
import { concatVectors, plainBytes } from '../../../types/vector-ops.ts';
import { readerOf, type Batch, type Vector } from '../../../types/vector.ts';
import type { SeriesRuns } from '../../block.ts';
import type { TimeVector } from '../../segment/arrange.ts';
import { chunkBuilder } from '../../segment/build-chunk.ts';
import { encodedColumn, type EncodedColumn } from '../../segment/assemble.ts';
import type { StoredColumn } from '../../segment/meta.ts';
import { runsOf } from '../../segment/runs.ts';
import { gallop, orderOf } from './interleave.ts';

/** Where a table's series key and time are among some columns. */
export interface SortPositions {
  readonly keys: readonly number[];
  readonly time: number | undefined;
}

interface BlockInput {
  readonly columns: readonly StoredColumn[];
  /** The rows that each source gives to the block. */
  readonly pieces: readonly (readonly Batch[])[];
  /** The source of each row of the block. */
  readonly sources: Uint8Array;
  /** Given when the runs are wanted too. */
  readonly sort: SortPositions | undefined;
  readonly keepColumns: boolean;
}

/** Where each row of the block is among the pieces, end to end. */
function rowsOf({ pieces, sources }: BlockInput): Int32Array {
  const next = new Int32Array(pieces.length + 1);
  pieces.forEach((own, source) => (next[source + 1] = own.reduce((end, { length }) => end + length, next[source])));
  const rows = new Int32Array(sources.length);
  for (let row = 0; row < rows.length; row++) rows[row] = next[sources[row]]++;
  return rows;
}

function findRuns({ columns, pieces }: BlockInput, sort: SortPositions, rows: Int32Array): SeriesRuns {
  const whole = (position: number): Vector => concatVectors(pieces.flat().map((piece) => piece.columns[position]));
  const keys = sort.keys.map(whole);
  const reads = sort.keys.map((position, at) => readerOf(keys[at], columns[position].type));
  const orders = sort.keys.map((position) => orderOf(columns[position].type));
  const starts = [0];
  for (let start = 0; start < rows.length; starts.push(start)) {
    const key = reads.map((read) => read(rows[start]));
    start = gallop(start, rows.length, (row) =>
      key.every((value, at) => orders[at](value, reads[at](rows[row])) === 0),
    );
  }
  const time = sort.time === undefined ? undefined : (whole(sort.time) as TimeVector);
  const runs = runsOf({ rows, seriesStarts: Int32Array.from(starts) }, 0, rows.length, keys, time);
  return { ...runs, keys: runs.keys.map((key) => shareVector(key.kind === 'dictionary' ? plainBytes(key) : key)) };
}

/** Encodes some columns of one block of a merged segment. */
export const encodeBlock = defineTask(
  'encode-block',
  (input: BlockInput): { columns: EncodedColumn[]; runs: SeriesRuns | undefined } => {
    const rows = rowsOf(input);
    const pieces = input.pieces.flat();
    const columns = input.columns.map(({ type, form }, position) => {
      const parts = pieces.map((piece) => piece.columns[position]);
      const column = encodedColumn(chunkBuilder(parts, type, 'small', form).build(rows), input.keepColumns);
      return { ...column, chunk: { ...column.chunk, bytes: shareArray(column.chunk.bytes) } };
    });
    return { columns, runs: input.sort && findRuns(input, input.sort, rows) };
  },
);
