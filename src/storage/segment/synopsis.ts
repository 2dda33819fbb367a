/**
 * A segment's synopsis: a Parquet file of one row group. It has a row for each block and column, in that order,
 * and then a row for each series run. Each kind of row is NULL in the columns of the other.
 */
import { columnById } from '../../catalog/columns.ts';
import { defineTask } from '../../runtime/pool.ts';
import { shareArray, shareVector } from '../../types/shared.ts';
import { T } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { concatVectors, sliceVector, vectorBytes } from '../../types/vector-ops.ts';
import { batchOf, constantVector, fixedVector, rowsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import type { ColumnSynopsis, SeriesRuns } from '../block.ts';
import type { CheckedRange } from '../checksum.ts';
import { bloomOf } from '../index/bloom.ts';
import { hashesOf } from '../index/hashed-keys.ts';
import { encodeKeys } from '../index/keys.ts';
import { decodeChunk, encodeChunk, type Effort } from '../parquet/chunk.ts';
import { assembleFile, rowGroupsOf, type FileColumn } from '../parquet/file.ts';
import { storedText } from '../parquet/forms.ts';
import { SEGMENT_FORMAT, type SegmentMeta } from './meta.ts';
import { shareRuns } from './runs.ts';

/** One column of one block: where its chunk is, how to decode it, and what it holds. */
export interface ChunkSynopsis {
  readonly range: CheckedRange;
  readonly codec: number;
  /** Whether it is decoded as a dictionary vector. */
  readonly coded: boolean;
  readonly nulls: number;
  readonly bounds: ColumnSynopsis | undefined;
}

export interface BlockSynopsis {
  readonly chunks: readonly ChunkSynopsis[];
  readonly runs?: SeriesRuns;
  /** As in `Block`. */
  readonly seriesFilter?: Int32Array;
}

/** A synopsis that has just been made lists all of its runs. */
export type FullSynopsis = Required<Omit<BlockSynopsis, 'seriesFilter'>>;

const CHUNK_OBJECT_BYTES = 300;
/** More runs than this in a block are so short that testing its rows is as quick, so they are not read back. */
const MAX_USEFUL_RUNS = 16_384;
/** A block with so many runs may come to lose them, or never have them read back, so it gets a filter of its series. */
const FILTERED_RUNS = 2048;
/** So many of the columns of runs come before the keys. */
const RUN_EDGES_AND_TIMES = 4;

type Schema = Pick<SegmentMeta, 'columns' | 'seriesKey'>;

function column(name: string, form: 'bool' | 'float8' | 'int4' | 'int8' | 'oid' | 'text' | 'timestamp'): FileColumn {
  return { name, type: T[form], form };
}

const CHUNK_COLUMNS = [
  column('block', 'int4'),
  column('column_id', 'int4'),
  column('offset', 'oid'),
  column('length', 'oid'),
  column('crc32', 'oid'),
  column('codec', 'int4'),
  column('dictionary', 'bool'),
  column('nulls', 'int4'),
  column('distinct', 'int4'),
  column('sum', 'float8'),
  column('min', 'text'),
  column('max', 'text'),
];
const CHUNK_TYPES = CHUNK_COLUMNS.map(({ type }) => type);
type ChunkRow = [
  number,
  number,
  number,
  number,
  number,
  number,
  boolean,
  number,
  number | null,
  number | null,
  ...(string | null)[],
];

/** A run that starts at row 0 is the first of the next block. */
function runColumns({ columns, seriesKey }: Schema): FileColumn[] {
  return [
    column('run_start', 'int4'),
    column('run_end', 'int4'),
    column('first_time', 'timestamp'),
    column('last_time', 'timestamp'),
    ...seriesKey.map((id) => ({ ...columnById(columns, id), name: `key_${id}` })),
  ];
}

function chunkRows({ columns }: Schema, blocks: readonly BlockSynopsis[]): Value[][] {
  const texts = columns.map(({ type }) => storedText(type));
  return blocks.flatMap(({ chunks }, block) =>
    chunks.map(({ range, codec, coded, nulls, bounds }, at): ChunkRow => {
      const [min, max] = [bounds?.min ?? null, bounds?.max ?? null].map((bound) =>
        bound === null ? null : texts[at].format(bound),
      );
      const [distinct, sum] = [bounds?.distinct ?? null, bounds?.sum ?? null];
      return [
        block,
        columns[at].id,
        range.offset,
        range.length,
        range.crc,
        codec,
        coded,
        nulls,
        distinct,
        sum,
        min,
        max,
      ];
    }),
  );
}

function runVectors({ keys, starts, times }: SeriesRuns): Vector[] {
  const timeVector = (values: BigInt64Array | undefined): Vector =>
    values ? fixedVector(values) : constantVector(null, T.timestamp, starts.length - 1);
  const edges = [starts.subarray(0, -1), starts.subarray(1)].map((values) => fixedVector(values));
  return [...edges, timeVector(times?.first), timeVector(times?.last), ...keys];
}

/** Roughly the memory that they take, but for their runs. */
export function synopsisBytes(blocks: readonly BlockSynopsis[]): number {
  return blocks.reduce(
    (sum, { chunks, seriesFilter }) => sum + CHUNK_OBJECT_BYTES * chunks.length + (seriesFilter?.byteLength ?? 0),
    0,
  );
}

export function runsBytes(blocks: readonly BlockSynopsis[]): number {
  return blocks.flatMap(({ runs }) => (runs ? runVectors(runs) : [])).reduce((sum, part) => sum + vectorBytes(part), 0);
}

export function encodeSynopsis(schema: Schema, blocks: readonly FullSynopsis[], effort: Effort): Uint8Array {
  const chunkPart = batchOf(chunkRows(schema, blocks), CHUNK_TYPES);
  const runParts = blocks.map(({ runs }) => runVectors(runs));
  const runCount = runParts.reduce((sum, [starts]) => sum + starts.length, 0);
  const columns = [...CHUNK_COLUMNS, ...runColumns(schema)];
  const chunks = columns.map((stored, at) => {
    const runAt = at - CHUNK_COLUMNS.length;
    const parts =
      runAt < 0
        ? [chunkPart.columns[at], constantVector(null, stored.type, runCount)]
        : [constantVector(null, stored.type, chunkPart.length), ...runParts.map((vectors) => vectors[runAt])];
    return encodeChunk(concatVectors(parts), stored, effort);
  });
  const metadata = { 'varve.format': String(SEGMENT_FORMAT) };
  return assembleFile(columns, [{ rows: chunkPart.length + runCount, chunks }], metadata).bytes;
}

function seriesFilterOf({ columns, seriesKey }: Schema, firstKeys: Vector | undefined): Int32Array | undefined {
  if (!firstKeys || firstKeys.length < FILTERED_RUNS) return undefined;
  return bloomOf(hashesOf(encodeKeys([firstKeys], [columnById(columns, seriesKey[0]).type])));
}

/** A synopsis that was just made, as decoding would give it. */
export function asReadBack(schema: Schema, { chunks, runs }: FullSynopsis): BlockSynopsis {
  return {
    chunks,
    seriesFilter: seriesFilterOf(schema, runs.keys[0]),
    runs: runs.starts.length - 1 > MAX_USEFUL_RUNS ? undefined : shareRuns(runs),
  };
}

function readChunks({ columns }: Schema, vectors: readonly Vector[], length: number): ChunkSynopsis[] {
  const texts = columns.map(({ type }) => storedText(type));
  const rows = rowsOf({ length, columns: vectors }, CHUNK_TYPES) as ChunkRow[];
  return rows.map(([, , offset, bytes, crc, codec, coded, nulls, distinct, sum, ...bounds], row) => {
    const [min, max] = bounds.map((text) => (text === null ? null : texts[row % columns.length].parse(text)));
    const range = { offset, length: bytes, crc };
    return {
      range,
      codec,
      coded,
      nulls,
      bounds: distinct === null ? undefined : { nulls, min, max, distinct, sum: sum ?? undefined },
    };
  });
}

function readRuns(vectors: readonly Vector[]): SeriesRuns {
  const [begins, ends, first, last, ...keys] = vectors.map(shareVector) as FixedVector[];
  const starts = new Int32Array(begins.length + 1);
  starts.set(ends.values as Int32Array, 1);
  const times = { first: first.values as BigInt64Array, last: last.values as BigInt64Array };
  return { keys, starts: shareArray(starts), times: first.nulls ? undefined : times };
}

export const decodeSynopsis = defineTask(
  'decode-synopsis',
  (input: Schema & { bytes: Uint8Array }): BlockSynopsis[] => {
    const [{ rows, chunks }] = rowGroupsOf(input.bytes);
    const columns = [...CHUNK_COLUMNS, ...runColumns(input)];
    const vectors = chunks.map((chunk, at) => decodeChunk(chunk, rows, columns[at], false));
    const runPart = vectors.slice(CHUNK_COLUMNS.length);
    const begins = runPart[0] as FixedVector<Int32Array>;
    const firstRun = begins.nulls?.indexOf(0) ?? 0;
    const allChunks = readChunks(input, vectors, firstRun);
    const width = input.columns.length;
    const blocks: BlockSynopsis[] = [];
    for (let start = firstRun, end: number; start < rows; start = end) {
      end = begins.values.indexOf(0, start + 1);
      if (end < 0) end = rows;
      const firstKeys = runPart.at(RUN_EDGES_AND_TIMES);
      blocks.push({
        seriesFilter: seriesFilterOf(input, firstKeys && sliceVector(firstKeys, start, end)),
        chunks: allChunks.slice(blocks.length * width, (blocks.length + 1) * width),
        runs:
          end - start > MAX_USEFUL_RUNS ? undefined : readRuns(runPart.map((part) => sliceVector(part, start, end))),
      });
    }
    return blocks;
  },
);
