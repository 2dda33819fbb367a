/**
 * Looks for a batch's keys in segments that have no run for them, where the key holds the series and the time.
 *
 * A point that is later than all of its series, as nearly every new one is, costs one probe of the segment's directory.
 * For the others the block's times are searched, and the rows found there are compared by their whole keys.
 */
import { columnById } from '../../catalog/columns.ts';
import type { Index, Table } from '../../catalog/objects.ts';
import { ByteInterner } from '../../runtime/byte-interner.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { wordsOf, type Batch, type BytesVector, type FixedVector, type Vector } from '../../types/vector.ts';
import type { Block } from '../block.ts';
import { directoryOf, roundedTime, roundedTimes, seriesHashes } from './series-directory.ts';
import type { StoredRows } from './stored-tablet.ts';
import { firstOffset } from './tablet.ts';
import { keyColumns, keysOf } from './unique-keys.ts';

/** The batch's rows by key. Each key's id leads to a row, and each row to an earlier one with that key, or to -1. */
interface RowsByKey {
  readonly ids: ByteInterner;
  readonly last: Int32Array;
  readonly previous: Int32Array;
}

function rowsByKey(keys: BytesVector): RowsByKey {
  const ids = new ByteInterner();
  const idOfRow = ids.idsOf(keys, true);
  const [last, previous] = [new Int32Array(keys.length).fill(-1), new Int32Array(keys.length)];
  for (let row = 0; row < keys.length; row++) {
    if (keys.nulls?.[row]) continue;
    const id = idOfRow[row];
    previous[row] = last[id];
    last[id] = row;
  }
  return { ids, last, previous };
}

function rangeOf(times: Float64Array): [earliest: number, latest: number] {
  let earliest = Infinity;
  let latest = -Infinity;
  for (let row = 0; row < times.length; row++) {
    if (times[row] < earliest) earliest = times[row];
    if (times[row] > latest) latest = times[row];
  }
  return [earliest, latest];
}

export class OrderedSearch {
  private readonly times: Float64Array;
  private readonly earliest: number;
  private readonly latest: number;
  private hashes: Int32Array | undefined;
  private byKey: RowsByKey | undefined;

  constructor(
    private readonly table: Table,
    private readonly index: Index,
    private readonly rows: Batch,
    private readonly keys: BytesVector,
  ) {
    this.times = roundedTimes(this.vectorOf(table.layout.timeColumn!));
    [this.earliest, this.latest] = rangeOf(this.times);
  }

  /** Says whether the segment's times include one of the batch's. */
  meets({ tablet }: StoredRows): boolean {
    const { time } = tablet.entry.segment;
    if (!time) return this.latest === Infinity;
    const [min, max] = [Number(time.min), Number(time.max)];
    return min <= this.latest && max >= this.earliest && this.times.some((own) => own >= min && own <= max);
  }

  /** Calls `found` for each pair of a row of the batch and a row of the segment, deleted or not, with one key. */
  async in({ tablet }: StoredRows, found: (row: number, offset: number) => void): Promise<void> {
    const { table, times } = this;
    const directory = await directoryOf(table, tablet);
    const hashes = (this.hashes ??= seriesHashes(
      table,
      table.layout.seriesKey.map((id) => this.vectorOf(id)),
      times.length,
    ));
    const ranges: number[][] = [];
    let row = 0;
    const note = (block: number, start: number, end: number): void => void (ranges[block] ??= []).push(row, start, end);
    for (; row < times.length; row++) directory.find(hashes[row], times[row], note);
    for (const [at, block] of tablet.segment.blocks.entries())
      if (at in ranges) await this.compare(block, await this.atSameTimes(block, ranges[at]), found);
  }

  private vectorOf(id: number): Vector {
    return this.rows.columns[this.table.columns.findIndex((column) => column.id === id)];
  }

  /** `ranges` has triples of a row of the batch, and the start and end of the block's rows to search for its time. */
  private async atSameTimes(block: Block, ranges: readonly number[]): Promise<Int32Array> {
    const { columns, layout } = this.table;
    const [{ values, nulls }] = (await block.load([columnById(columns, layout.timeColumn!)])) as FixedVector[];
    const words = wordsOf(values as BigInt64Array);
    const candidates = new Set<number>();
    for (let at = 0; at < ranges.length; at += 3) {
      const [time, end] = [this.times[ranges[at]], ranges[at + 2]];
      let low = ranges[at + 1];
      for (let high = end; low < high;) {
        const middle = (low + high) >>> 1;
        if (roundedTime(words, nulls, middle) < time) low = middle + 1;
        else high = middle;
      }
      for (; low < end && !candidates.has(low) && roundedTime(words, nulls, low) === time; low++) candidates.add(low);
    }
    return Int32Array.from(candidates);
  }

  private async compare(
    block: Block,
    candidates: Int32Array,
    found: (row: number, offset: number) => void,
  ): Promise<void> {
    if (candidates.length === 0) return;
    const { table, index } = this;
    const vectors = (await block.load(keyColumns(table, index))).map((vector) => takeVector(vector, candidates));
    const held = keysOf(table, index, vectors);
    const { ids, last, previous } = (this.byKey ??= rowsByKey(this.keys));
    const [start, heldIds] = [firstOffset(block), ids.idsOf(held, false)];
    for (let at = 0; at < candidates.length; at++) {
      const id = heldIds[at];
      for (let row = id < 0 ? -1 : last[id]; row >= 0; row = previous[row]) found(row, start + candidates[at]);
    }
  }
}
