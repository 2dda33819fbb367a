import { defineTask } from '../../../runtime/pool.ts';
import { shareArray } from '../../../types/shared.ts';
import { concatVectors } from '../../../types/vector-ops.ts';
import { readerOf, type Batch, type Vector } from '../../../types/vector.ts';
import type { SeriesRuns } from '../../block.ts';
import { orderOf, type TimeVector } from '../../segment/arrange.ts';
import { encodeColumn, type EncodedColumn } from '../../segment/build-chunk.ts';
import type { StoredColumn } from '../../segment/meta.ts';
import { runsOf, shareRuns } from '../../segment/runs.ts';
import { gallop } from './interleave.ts';

/** Where a table's series key and time are among some columns. */
export interface SortPositions {
  readonly keys: readonly number[];
  readonly time: number | undefined;
}

interface BlocksInput {
  readonly columns: readonly StoredColumn[];
  /** The rows that each source gives to the blocks. */
  readonly pieces: readonly (readonly Batch[])[];
  /** For each block, it has the source of each of its rows. */
  readonly sources: readonly Uint8Array[];
  /** Given when the runs are wanted too. */
  readonly sort: SortPositions | undefined;
  readonly keepColumns: boolean;
}

interface Encoded {
  readonly columns: readonly EncodedColumn[];
  readonly runs: SeriesRuns | undefined;
}

/** Where each row of a block is among the pieces, end to end. `next` has each source's next row. */
function rowsOf(sources: Uint8Array, next: Int32Array): Int32Array {
  const rows = new Int32Array(sources.length);
  for (let row = 0; row < rows.length;) {
    const source = sources[row];
    let at = next[source];
    while (row < rows.length && sources[row] === source) rows[row++] = at++;
    next[source] = at;
  }
  return rows;
}

function runFinder({ columns, pieces }: BlocksInput, sort: SortPositions): (rows: Int32Array) => SeriesRuns {
  const whole = (position: number): Vector => concatVectors(pieces.flat().map((piece) => piece.columns[position]));
  const keys = sort.keys.map(whole);
  const time = sort.time === undefined ? undefined : (whole(sort.time) as TimeVector);
  const reads = sort.keys.map((position, at) => readerOf(keys[at], columns[position].type));
  const orders = sort.keys.map((position) => orderOf(columns[position].type));
  return (rows) => {
    const starts = [0];
    for (let start = 0; start < rows.length; starts.push(start)) {
      const key = reads.map((read) => read(rows[start]));
      start = gallop(start, rows.length, (row) =>
        key.every((value, at) => orders[at](value, reads[at](rows[row])) === 0),
      );
    }
    return shareRuns(runsOf({ rows, seriesStarts: Int32Array.from(starts) }, 0, rows.length, keys, time));
  };
}

/** Encodes some columns of consecutive blocks of a merged segment. */
export const encodeBlocks = defineTask('encode-blocks', (input: BlocksInput): Encoded[] => {
  const { pieces, sort, keepColumns } = input;
  const next = new Int32Array(pieces.length + 1);
  pieces.forEach((own, source) => (next[source + 1] = own.reduce((end, { length }) => end + length, next[source])));
  const blocks = input.sources.map((sources) => rowsOf(sources, next));
  const batches = pieces.flat();
  const encoded = input.columns.map(({ type, form }, position) => {
    const parts = batches.map((piece) => piece.columns[position]);
    return encodeColumn(parts, blocks, { type, form, effort: 'small', keep: keepColumns }).chunks;
  });
  const findRuns = sort && runFinder(input, sort);
  return blocks.map((rows, block) => ({
    columns: encoded.map(({ [block]: column }) => ({
      ...column,
      chunk: { ...column.chunk, bytes: shareArray(column.chunk.bytes) },
    })),
    runs: findRuns?.(rows),
  }));
});
