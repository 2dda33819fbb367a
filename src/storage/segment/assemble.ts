/** Frames a segment's encoded blocks as its data file and its synopsis. */
import { randomBytes } from 'node:crypto';
import type { TableLayout } from '../../catalog/objects.ts';
import { defineTask } from '../../runtime/pool.ts';
import { shareArray } from '../../types/shared.ts';
import type { Batch } from '../../types/vector.ts';
import { MAX_BLOCK_ROWS, type SeriesRuns } from '../block.ts';
import { checkedRange, type CheckedRange } from '../checksum.ts';
import { sealerFor, type DataKey, type Sealer } from '../encryption/sealer.ts';
import type { ByteRange } from '../object-store.ts';
import { FileCipher } from '../parquet/encryption.ts';
import { assembleFile } from '../parquet/file.ts';
import type { EncodedColumn } from './build-chunk.ts';
import { SEGMENT_FORMAT, type SegmentMeta, type StoredColumn } from './meta.ts';
import { asReadBack, encodeSynopsis, type BlockSynopsis } from './synopsis.ts';

const MAGIC_BYTES = 4;

export interface EncodedBlock {
  readonly rows: number;
  readonly columns: readonly EncodedColumn[];
  readonly runs: SeriesRuns;
}

interface Assembly {
  readonly columns: readonly StoredColumn[];
  readonly names: readonly string[];
  readonly layout: TableLayout;
  readonly place: Pick<SegmentMeta, 'zone' | 'partition' | 'window'>;
  /** They are of the sizes that `blockSizes` gives. */
  readonly blocks: readonly EncodedBlock[];
  readonly dataKey: DataKey | undefined;
}

export interface AssembledSegment {
  readonly meta: SegmentMeta;
  readonly data: Uint8Array;
  readonly synopsis: Uint8Array;
  /** What `synopsis` decodes to. */
  readonly synopses: readonly BlockSynopsis[];
  /** The rows of each block, if they were kept. */
  readonly blocks?: readonly Batch[];
}

/** As few blocks as hold the rows, all of one size but for the last. */
export function blockSizes(rows: number): number[] {
  const size = Math.ceil(rows / Math.ceil(rows / MAX_BLOCK_ROWS));
  return Array.from({ length: Math.ceil(rows / size) }, (_, block) => Math.min(size, rows - block * size));
}

function timeRange(blocks: readonly EncodedBlock[], position: number): SegmentMeta['time'] {
  if (position < 0 || blocks[0].columns[position].facts.nulls > 0) return undefined;
  const bounds = blocks.map(({ columns }) => columns[position].facts.bounds as { min: bigint; max: bigint });
  const min = bounds.reduce((least, { min }) => (min < least ? min : least), bounds[0].min);
  const max = bounds.reduce((greatest, { max }) => (max > greatest ? max : greatest), bounds[0].max);
  return { min: String(min), max: String(max) };
}

function keptRows(blocks: readonly EncodedBlock[]): Batch[] | undefined {
  if (!blocks[0].columns[0]?.kept) return undefined;
  return blocks.map(({ rows, columns }) => ({ length: rows, columns: columns.map(({ kept }) => kept!) }));
}

export function synopsisSealer(dataKey: DataKey, fileId: string): Sealer {
  return sealerFor(dataKey, `synopsis/${fileId}`);
}

export function assemble({ columns, names, layout, place, blocks, dataKey }: Assembly): AssembledSegment {
  const { seriesKey, timeColumn } = layout;
  const key = dataKey && { dataKey, fileId: randomBytes(16).toString('hex') };
  const file = assembleFile(
    columns.map((column, at) => ({ ...column, name: names[at] })),
    blocks.map(({ rows, columns }) => ({ rows, chunks: columns.map(({ chunk }) => chunk) })),
    { 'varve.format': String(SEGMENT_FORMAT), 'varve.columns': JSON.stringify(columns) },
    key && new FileCipher(key),
  );
  const checked = ({ offset, length }: ByteRange): CheckedRange =>
    checkedRange(offset, file.bytes.subarray(offset, offset + length));
  const synopses = blocks.map(({ columns, runs }, block) => ({
    chunks: columns.map(({ facts }, at) => ({ ...facts, range: checked(file.ranges[block][at]) })),
    runs,
  }));
  const synopsis = encodeSynopsis({ columns, seriesKey }, synopses, place.zone === 'shared' ? 'small' : 'quick');
  const isInner = place.zone === 'pre-shared' && blocks.length === 1;
  const { offset, length } = file.ranges.at(-1)!.at(-1) ?? { offset: MAGIC_BYTES, length: 0 };
  const end = offset + length;
  const stored =
    isInner && key ? Buffer.concat(synopsisSealer(key.dataKey, key.fileId).seal([synopsis], '')) : synopsis;
  const data = isInner ? Buffer.concat([file.bytes.subarray(0, end), stored, file.bytes.subarray(end)]) : file.bytes;
  const timePosition = columns.findIndex(({ id }) => id === timeColumn);
  const meta = {
    format: SEGMENT_FORMAT,
    ...place,
    rows: blocks.reduce((sum, { rows }) => sum + rows, 0),
    seriesRuns: blocks.reduce((sum, { runs }) => sum + runs.starts.length - 1, 0),
    bytes: data.length,
    crc: checkedRange(0, data).crc,
    decodedBytes: blocks.flatMap(({ columns }) => columns).reduce((sum, column) => sum + column.decodedBytes, 0),
    time: timeRange(blocks, timePosition),
    blockRows: blocks[0].rows,
    columns,
    seriesKey,
    fileId: key?.fileId,
    synopsis: checkedRange(isInner ? end : 0, stored),
  };
  return {
    meta,
    data: shareArray(data),
    synopsis,
    synopses: synopses.map((block) => asReadBack(meta, block)),
    blocks: keptRows(blocks),
  };
}

export const assembleSegment = defineTask('assemble-segment', assemble);
