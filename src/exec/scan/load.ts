/** Fetches the columns of the blocks that pruning kept, and finds the wanted rows in them by search. */
import { columnById } from '../../catalog/columns.ts';
import type { TableColumn } from '../../catalog/objects.ts';
import type { Scan } from '../../planner/plan.ts';
import { quietly } from '../../runtime/promises.ts';
import { ROW_ID, type Block, type SeriesRuns } from '../../storage/block.ts';
import { memoized } from '../../types/memoized.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { fixedVector, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import { wait, type Task } from '../task.ts';
import { timePosition, type TimeRange } from './conditions.ts';
import type { Morsel } from './morsel.ts';
import type { BlockRead, ScanReads } from './prune.ts';
import { trimToEnds } from './series-ends.ts';
import { cutToRange } from './time-search.ts';

/** How many blocks are fetched ahead of the one being read. */
const READ_AHEAD = 4;

/** Where some reads stand in their whole scan, in rows of blocks. The caches use it to resist a large one. */
export interface ScanPlace {
  readonly before: number;
  readonly total: number;
}

/** A block is loaded whole, however few of its rows are wanted. */
export function loadedRows(reads: readonly BlockRead[]): number {
  return reads.reduce((sum, { block }) => sum + block.rows, 0);
}

/** It waits only for a block that is not cached. Without `place`, the reads are a whole scan. */
export function* loadMorsels(
  scan: Scan,
  { reads, range }: ScanReads,
  place: ScanPlace | undefined,
  consume: (morsel: Morsel) => Task,
): Task {
  const total = place?.total ?? loadedRows(reads);
  let before = place?.before ?? 0;
  const stored = storedColumns(scan);
  let loading: Map<BlockRead, Promise<Vector[]>> | undefined;
  for (let index = 0; index < reads.length; index++) {
    const read = reads[index];
    let vectors = loading?.has(read) ? undefined : peekAll(read.block, stored);
    if (!vectors) {
      loading ??= new Map();
      for (const ahead of reads.slice(index, index + READ_AHEAD)) {
        const demand = { scale: total / ahead.block.rows, progress: before / total };
        if (!loading.has(ahead)) loading.set(ahead, quietly(ahead.block.load(stored, demand)));
      }
      vectors = yield* wait(loading.get(read)!);
      loading.delete(read);
    }
    before += read.block.rows;
    const series = read.runs && (read.block.runs ?? (yield* wait(read.block.loadRuns!())));
    const morsel = morselOf(read, series, vectors, scan, range);
    if (morsel.bounds.length > 0) yield* consume(morsel);
  }
}

const storedColumns = memoized(({ sources, table }: Scan): TableColumn[] =>
  sources.filter((source) => source !== ROW_ID).map((source) => columnById(table.columns, source)),
);

function peekAll(block: Block, columns: readonly TableColumn[]): Vector[] | undefined {
  const vectors: Vector[] = [];
  for (const column of columns) {
    const vector = block.peek(column);
    if (!vector) return undefined;
    vectors.push(vector);
  }
  return vectors;
}

function withRowIds(vectors: Vector[], { sources }: Scan, { rows, firstRowId }: Block): Vector[] {
  const position = sources.indexOf(ROW_ID);
  if (position < 0) return vectors;
  const ids = new BigInt64Array(rows).fill(firstRowId);
  const words = wordsOf(ids);
  for (let row = 0; row < rows; row++) words[2 * row] += row;
  return vectors.toSpliced(position, 0, fixedVector(ids));
}

/** The reader gathers the rows of many blocks at once. Only row ids are worth making for these rows alone. */
function someRows({ block, filters }: BlockRead, rows: Int32Array, vectors: Vector[], { sources }: Scan): Morsel {
  const position = sources.indexOf(ROW_ID);
  if (position < 0) {
    const bounds = new Int32Array(2 * rows.length);
    for (let at = 0; at < bounds.length; at++) bounds[at] = rows[at >> 1] + (at & 1);
    return { batch: { length: block.rows, columns: vectors }, bounds, ordered: false, hidden: null, filters };
  }
  const ids = fixedVector(BigInt64Array.from(rows, (row) => block.firstRowId + BigInt(row)));
  const columns = vectors.map((vector) => takeVector(vector, rows)).toSpliced(position, 0, ids);
  const batch = { length: rows.length, columns };
  return { batch, bounds: Int32Array.of(0, rows.length), ordered: false, hidden: null, filters };
}

function morselOf(
  read: BlockRead,
  series: SeriesRuns | undefined,
  vectors: Vector[],
  scan: Scan,
  range: TimeRange,
): Morsel {
  if (read.only) return someRows(read, read.only, vectors, scan);
  const { block, hidden, filters, runs } = read;
  const columns = withRowIds(vectors, scan, block);
  const batch = { length: block.rows, columns };
  if (!runs) return { batch, bounds: Int32Array.of(0, block.rows), ordered: false, hidden, filters };
  const { starts, times: ends } = series!;
  const times = ends && (columns[timePosition(scan)] as FixedVector<BigInt64Array> | undefined)?.values;
  let bounds: Int32Array = new Int32Array(2 * runs.length);
  for (let i = 0; i < runs.length; i++) {
    bounds[2 * i] = starts[runs[i]];
    bounds[2 * i + 1] = starts[runs[i] + 1];
  }
  if (times) bounds = cutToRange(bounds, runs, ends, times, range);
  if (times && scan.hints?.seriesEnd && filters.length === 0) trimToEnds(bounds, times, hidden, scan.hints?.seriesEnd);
  return { batch, bounds, ordered: ends !== undefined || scan.table.layout.timeColumn === undefined, hidden, filters };
}
