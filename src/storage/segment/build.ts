/** Turns a table's rows into sorted segments, one for each partition and time window. */
import type { TableColumn, TableLayout } from '../../catalog/objects.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { concatVectors } from '../../types/vector-ops.ts';
import type { Batch, Vector } from '../../types/vector.ts';
import type { DataKey } from '../encryption/sealer.ts';
import { everyRow } from '../index/keys.ts';
import { arrange, type Arrangement, type TimeVector } from './arrange.ts';
import { assemble, blockSizes, type AssembledSegment, type EncodedBlock } from './assemble.ts';
import { encodeColumn, type EncodedColumn } from './build-chunk.ts';
import { asTimestamps } from './counted-time.ts';
import { joinForSorting } from './dictionary.ts';
import type { SegmentMeta } from './meta.ts';
import { runsOf } from './runs.ts';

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
  /** What `arrangeSources` gives, if that is known. */
  readonly arrangements?: readonly Arrangement[];
  /** Whether to return the sorted columns too, so that they can seed the cache. */
  readonly keepColumns: boolean;
  /** Encrypts the data files. */
  readonly dataKey?: DataKey;
}

export interface BuiltSegment extends AssembledSegment {
  /** Row i of the segment was row `sourceRows[i]` of all sources end to end, counting hidden rows. */
  readonly sourceRows: Int32Array;
}

/** A block while it is built, column by column. */
interface Draft extends EncodedBlock {
  readonly sourceRows: Int32Array;
  readonly columns: EncodedColumn[];
}

function draftBlocks(arrangement: Arrangement, keys: readonly Vector[], time: TimeVector | undefined): Draft[] {
  return blockSizes(arrangement.rows.length).map((rows, block, [size]) => ({
    rows,
    sourceRows: arrangement.rows.subarray(block * size, block * size + rows),
    runs: runsOf(arrangement, block * size, rows, keys, time),
    columns: [],
  }));
}

function visibleRows(sources: readonly BuildSource[]): Int32Array {
  const rows = everyRow(sources.reduce((sum, { batch }) => sum + batch.length, 0));
  if (!sources.some(({ hidden }) => hidden)) return rows;
  let [count, base] = [0, 0];
  for (const { batch, hidden } of sources) {
    for (let row = 0; row < batch.length; row++) if (!hidden?.[row]) rows[count++] = base + row;
    base += batch.length;
  }
  return rows.subarray(0, count);
}

type Parts = (readonly Vector[])[];

function partsOf({ columns, sources }: BuildInput): Parts {
  return columns.map((_, position) => sources.map(({ batch }) => batch.columns[position]));
}

/** The columns that rows are sorted by. Each is joined, and takes the place of its parts. */
function sortColumns(
  { columns, layout }: BuildInput,
  parts: Parts,
): { keys: Vector[]; keyTypes: SqlType[]; time: TimeVector | undefined } {
  const positionOf = (id: number): number => columns.findIndex((column) => column.id === id);
  const whole = (position: number): Vector => (parts[position] = [joinForSorting(parts[position])])[0];
  const keyPositions = layout.seriesKey.map(positionOf);
  return {
    keys: keyPositions.map(whole),
    keyTypes: keyPositions.map((position) => columns[position].type),
    time: layout.timeColumn === undefined ? undefined : (whole(positionOf(layout.timeColumn)) as TimeVector),
  };
}

export function arrangeSources(input: BuildInput, parts = partsOf(input)): Arrangement[] {
  const rows = visibleRows(input.sources);
  if (rows.length === 0) return [];
  const { keys, keyTypes, time } = sortColumns(input, parts);
  const { countedTime, partitions } = input.layout;
  const counted = countedTime && concatVectors(parts[input.columns.findIndex(({ id }) => id === countedTime.column)]);
  return arrange(rows, keys, keyTypes, counted ? asTimestamps(counted, countedTime.chunk) : time, partitions);
}

/** Returns no segment when no row is left. Beside its input it holds one whole column at a time. */
export function buildSegments(input: BuildInput): BuiltSegment[] {
  const { layout, zone, dataKey } = input;
  const partsByPosition = partsOf(input);
  const arrangements = input.arrangements ?? arrangeSources(input, partsByPosition);
  if (arrangements.length === 0) return [];
  const { keys, time } = sortColumns(input, partsByPosition);
  const drafts = arrangements.map((arrangement) => draftBlocks(arrangement, keys, time));
  const allDrafts = drafts.flat();
  const blocks = allDrafts.map(({ sourceRows }) => sourceRows);
  const effort = zone === 'shared' ? 'small' : 'quick';
  const columns = input.columns.map(({ id, type }, position) => {
    const { form, chunks } = encodeColumn(partsByPosition[position], blocks, { type, effort, keep: input.keepColumns });
    allDrafts.forEach((draft, block) => draft.columns.push(chunks[block]));
    return { id, type, form };
  });
  const names = input.columns.map(({ name }) => name);
  return arrangements.map(({ partition, window, rows }, at) => ({
    ...assemble({ columns, names, layout, place: { zone, partition, window }, blocks: drafts[at], dataKey }),
    sourceRows: rows,
  }));
}
