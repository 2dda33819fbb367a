/**
 * Finds where a segment holds a series, and over which times, by a hash of the series key.
 *
 * A directory is made from the runs in the segment's synopsis when rows are first written among its times. It takes
 * about 40 bytes a run, and is dropped once the writers have moved on.
 */
import { columnById } from '../../catalog/columns.ts';
import type { Table } from '../../catalog/objects.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { takeArray } from '../../types/vector-ops.ts';
import { fixedVector, wordsOf, type FixedVector, type Vector } from '../../types/vector.ts';
import type { Block } from '../block.ts';
import { hashesOf } from '../index/hashed-keys.ts';
import { encodeKeys } from '../index/keys.ts';
import type { StoredTablet } from './stored-tablet.ts';

const IDLE_MS = 30_000;

/** A stretch of one block's rows with one hash, in time order. Entry i has the rows `[starts[i], starts[i + 1])`. */
export interface HashedRuns {
  readonly hashes: Int32Array;
  readonly starts: Int32Array;
  readonly first: Float64Array;
  readonly last: Float64Array;
}

function columnHashes(vector: Vector, type: SqlType): Int32Array {
  const hashes =
    vector.kind === 'dictionary' && vector.dictionary.length <= vector.length
      ? takeArray(columnHashes(vector.dictionary, type), vector.codes)
      : hashesOf(encodeKeys([vector], [type]));
  const { nulls } = vector;
  if (nulls) for (let row = 0; row < hashes.length; row++) if (nulls[row]) hashes[row] = 0;
  return hashes;
}

/** `vectors` are the table's series key. A hash does not depend on how its values are coded. */
export function seriesHashes(table: Table, vectors: readonly Vector[], rows: number): Int32Array {
  const hashes = new Int32Array(rows);
  for (const [at, id] of table.layout.seriesKey.entries()) {
    const own = columnHashes(vectors[at], columnById(table.columns, id).type);
    for (let row = 0; row < rows; row++) hashes[row] = Math.imul(hashes[row], 0x9e3779b1) ^ own[row];
  }
  return hashes;
}

/** Rounding keeps the order of times, so a search of these misses no row. NULL comes last, as it does in a series. */
export function roundedTime(words: Int32Array, nulls: Uint8Array | null, row: number): number {
  return nulls !== null && nulls[row] ? Infinity : words[2 * row + 1] * 2 ** 32 + (words[2 * row] >>> 0);
}

export function roundedTimes(vector: Vector): Float64Array {
  const words = wordsOf((vector as FixedVector<BigInt64Array>).values);
  const times = new Float64Array(vector.length);
  for (let row = 0; row < times.length; row++) times[row] = roundedTime(words, vector.nulls, row);
  return times;
}

/** It is for a block whose synopsis lists no runs. */
async function runsFromRows(table: Table, block: Block): Promise<HashedRuns> {
  const { timeColumn, seriesKey } = table.layout;
  const [time, ...keys] = await block.load([timeColumn!, ...seriesKey].map((id) => columnById(table.columns, id)));
  const [hashes, times] = [seriesHashes(table, keys, block.rows), roundedTimes(time)];
  const cuts = [0];
  for (let row = 1; row < block.rows; row++)
    if (hashes[row] !== hashes[row - 1] || times[row] < times[row - 1]) cuts.push(row);
  const starts = Int32Array.from([...cuts, block.rows]);
  const firstRows = starts.subarray(0, -1);
  const lastRows = starts.subarray(1).map((end) => end - 1);
  return {
    starts,
    hashes: takeArray(hashes, firstRows),
    first: takeArray(times, firstRows),
    last: takeArray(times, lastRows),
  };
}

async function hashedRuns(table: Table, block: Block): Promise<HashedRuns> {
  const runs = block.runs ?? (await block.loadRuns?.());
  if (!runs?.times) return runsFromRows(table, block);
  return {
    starts: runs.starts,
    hashes: seriesHashes(table, runs.keys, runs.starts.length - 1),
    first: roundedTimes(fixedVector(runs.times.first)),
    last: roundedTimes(fixedVector(runs.times.last)),
  };
}

export class SeriesDirectory {
  /** The runs of all blocks are numbered from 1. Each bucket names a run, and each run the next of its bucket. */
  private readonly buckets: Int32Array;
  private readonly next: Int32Array;
  private readonly blockOf: Int32Array;
  /** For each block, it has the number of its first run. */
  private readonly firstRuns: number[] = [];

  constructor(private readonly blocks: readonly HashedRuns[]) {
    const runs = blocks.reduce((sum, { hashes }) => sum + hashes.length, 1);
    this.buckets = new Int32Array(2 ** Math.ceil(Math.log2(2 * runs)));
    this.next = new Int32Array(runs);
    this.blockOf = new Int32Array(runs);
    let run = 1;
    for (const [block, { hashes }] of blocks.entries()) {
      this.firstRuns.push(run);
      for (let at = 0; at < hashes.length; at++, run++) {
        const bucket = hashes[at] & (this.buckets.length - 1);
        this.next[run] = this.buckets[bucket];
        this.buckets[bucket] = run;
        this.blockOf[run] = block;
      }
    }
  }

  /** Calls `found` with each range of a block's rows that may have the series at the time. */
  find(hash: number, time: number, found: (block: number, start: number, end: number) => void): void {
    for (let run = this.buckets[hash & (this.buckets.length - 1)]; run !== 0; run = this.next[run]) {
      const block = this.blockOf[run];
      const at = run - this.firstRuns[block];
      const { hashes, starts, first, last } = this.blocks[block];
      if (hashes[at] === hash && time <= last[at] && time >= first[at]) found(block, starts[at], starts[at + 1]);
    }
  }
}

function forgetLater(tablet: WeakRef<StoredTablet>): NodeJS.Timeout {
  return setTimeout(() => void delete tablet.deref()?.series, IDLE_MS).unref();
}

export async function directoryOf(table: Table, tablet: StoredTablet): Promise<SeriesDirectory> {
  tablet.series?.expiry.refresh();
  if (tablet.series) return tablet.series.directory;
  await tablet.open();
  const blocks: HashedRuns[] = [];
  for (const block of tablet.segment.blocks) blocks.push(await hashedRuns(table, block));
  const directory = new SeriesDirectory(blocks);
  tablet.series = { directory, expiry: forgetLater(new WeakRef(tablet)) };
  return directory;
}
