/** Turns a table's rows into sorted segments, one for each partition and time window. */
import { randomBytes } from 'node:crypto';
import type { TableColumn, TableLayout } from '../../catalog/objects.ts';
import { defineTask } from '../../runtime/pool.ts';
import { shareArray, shareVector } from '../../types/shared.ts';
import { concatVectors } from '../../types/vector-ops.ts';
import type { Batch, Vector } from '../../types/vector.ts';
import { MAX_BLOCK_ROWS } from '../block.ts';
import { checkedRange, type CheckedRange } from '../checksum.ts';
import type { DataKey } from '../encryption/sealer.ts';
import type { ByteRange } from '../object-store.ts';
import { FileCipher } from '../parquet/encryption.ts';
import { assembleFile, type Chunk } from '../parquet/file.ts';
import { arrange, type Arrangement, type TimeVector } from './arrange.ts';
import { chunkBuilder, type BuiltChunk } from './build-chunk.ts';
import { SEGMENT_FORMAT, type SegmentMeta, type StoredColumn } from './meta.ts';
import { runsOf } from './runs.ts';
import { encodeSynopsis } from './synopsis.ts';

export interface BuildSource {
  /** One vector for each of `BuildInput.columns`. */
  readonly batch: Batch;
  /** 1 for each row to leave out. */
  readonly hidden: Uint8Array | null;
}

export interface BuildInput {
  readonly columns: readonly Pick<TableColumn, 'id' | 'name' | 'type'>[];
  readonly layout: TableLayout;
  readonly zone: SegmentMeta['zone'];
  /** Rows of equal series and time keep this order. */
  readonly sources: readonly BuildSource[];
  /** Whether to return the sorted columns too, so that they can seed the cache. */
  readonly keepColumns: boolean;
  /** Encrypts the data files. */
  readonly dataKey?: DataKey;
}

export interface BuiltSegment {
  readonly meta: SegmentMeta;
  readonly data: Uint8Array;
  readonly synopsis: Uint8Array;
  /** Row i of the segment was row `sourceRows[i]` of all sources end to end, counting hidden rows. */
  readonly sourceRows: Int32Array;
  /** With `keepColumns`, the rows of each block. */
  readonly blocks?: readonly Batch[];
}

/** A block while it is built, column by column. */
interface Draft {
  readonly sourceRows: Int32Array;
  readonly chunks: Chunk[];
  readonly facts: BuiltChunk['facts'][];
  readonly kept: Vector[];
  decodedBytes: number;
}

function draftBlocks({ rows }: Arrangement): Draft[] {
  const count = Math.ceil(rows.length / MAX_BLOCK_ROWS);
  const size = Math.ceil(rows.length / count);
  return Array.from({ length: count }, (_, block) => ({
    sourceRows: rows.subarray(block * size, (block + 1) * size),
    chunks: [],
    facts: [],
    kept: [],
    decodedBytes: 0,
  }));
}

function addColumn(draft: Draft, { chunk, facts, decodedBytes, vector }: BuiltChunk, keep: boolean): void {
  draft.chunks.push(chunk);
  draft.facts.push(facts);
  draft.decodedBytes += decodedBytes;
  if (keep) draft.kept.push(shareVector(vector()));
}

function timeRange(drafts: readonly Draft[], position: number): SegmentMeta['time'] {
  if (position < 0 || drafts[0].facts[position].nulls > 0) return undefined;
  const bounds = drafts.map((draft) => draft.facts[position].bounds as { min: bigint; max: bigint });
  const min = bounds.reduce((least, { min }) => (min < least ? min : least), bounds[0].min);
  const max = bounds.reduce((greatest, { max }) => (max > greatest ? max : greatest), bounds[0].max);
  return { min: String(min), max: String(max) };
}

interface SortColumns {
  readonly keys: readonly Vector[];
  readonly time: TimeVector | undefined;
}

function finish(
  input: BuildInput,
  columns: readonly StoredColumn[],
  sort: SortColumns,
  arrangement: Arrangement,
  drafts: readonly Draft[],
): BuiltSegment {
  const { seriesKey, timeColumn } = input.layout;
  const key = input.dataKey && { dataKey: input.dataKey, fileId: randomBytes(16).toString('hex') };
  const file = assembleFile(
    columns.map((column, at) => ({ ...column, name: input.columns[at].name })),
    drafts.map(({ sourceRows, chunks }) => ({ rows: sourceRows.length, chunks })),
    { 'varve.format': String(SEGMENT_FORMAT), 'varve.columns': JSON.stringify(columns) },
    key && new FileCipher(key),
  );
  const checked = ({ offset, length }: ByteRange): CheckedRange =>
    checkedRange(offset, file.bytes.subarray(offset, offset + length));
  const blockRows = drafts[0].sourceRows.length;
  const synopsis = encodeSynopsis(
    { columns, seriesKey },
    drafts.map(({ sourceRows, facts }, block) => ({
      chunks: facts.map((fact, at) => ({ ...fact, range: checked(file.ranges[block][at]) })),
      runs: runsOf(arrangement, block * blockRows, sourceRows.length, sort.keys, sort.time),
    })),
  );
  const timePosition = columns.findIndex(({ id }) => id === timeColumn);
  return {
    meta: {
      format: SEGMENT_FORMAT,
      zone: input.zone,
      partition: arrangement.partition,
      window: arrangement.window,
      rows: arrangement.rows.length,
      bytes: file.bytes.length,
      crc: checkedRange(0, file.bytes).crc,
      decodedBytes: drafts.reduce((sum, draft) => sum + draft.decodedBytes, 0),
      time: timeRange(drafts, timePosition),
      blockRows,
      columns,
      seriesKey,
      fileId: key?.fileId,
      synopsis: checkedRange(0, synopsis),
    },
    data: shareArray(file.bytes),
    synopsis,
    sourceRows: shareArray(arrangement.rows),
    blocks: input.keepColumns
      ? drafts.map(({ sourceRows, kept }) => ({ length: sourceRows.length, columns: kept }))
      : undefined,
  };
}

function visibleRows(sources: readonly BuildSource[]): Int32Array {
  const rows = new Int32Array(sources.reduce((sum, { batch }) => sum + batch.length, 0));
  let [count, base] = [0, 0];
  for (const { batch, hidden } of sources) {
    for (let row = 0; row < batch.length; row++) if (!hidden?.[row]) rows[count++] = base + row;
    base += batch.length;
  }
  return rows.subarray(0, count);
}

/** Returns no segment when no row is left. Beside its input it holds one whole column at a time. */
export const buildSegments = defineTask('build-segments', (input: BuildInput): BuiltSegment[] => {
  const { layout, sources } = input;
  const rows = visibleRows(sources);
  if (rows.length === 0) return [];
  const whole = (position: number): Vector => concatVectors(sources.map(({ batch }) => batch.columns[position]));
  const positionOf = (id: number): number => input.columns.findIndex((column) => column.id === id);
  const keyPositions = layout.seriesKey.map(positionOf);
  const sort = {
    keys: keyPositions.map(whole),
    time: layout.timeColumn === undefined ? undefined : (whole(positionOf(layout.timeColumn)) as TimeVector),
  };
  const keyTypes = keyPositions.map((position) => input.columns[position].type);
  const arrangements = arrange(rows, sort.keys, keyTypes, sort.time, layout.partitions);
  const drafts = arrangements.map(draftBlocks);
  const columns = input.columns.map(({ id, type }, position) => {
    const parts = sources.map(({ batch }) => batch.columns[position]);
    const { form, build } = chunkBuilder(parts, type, input.zone === 'shared' ? 'small' : 'quick');
    for (const draft of drafts.flat()) addColumn(draft, build(draft.sourceRows), input.keepColumns);
    return { id, type, form };
  });
  return arrangements.map((arrangement, at) => finish(input, columns, sort, arrangement, drafts[at]));
});
