/**
 * Merges segments into one, without ever holding them whole.
 *
 * It takes a few columns at a time, and goes through them block by block. The first pass has the columns that the rows
 * are sorted by, and notes which source each row comes from; the others repeat that. So it holds a block of a few columns
 * for each source, beside the rows that are being encoded, and each of its tasks is short.
 */
import type { Index, Table, TableColumn } from '../../../catalog/objects.ts';
import type { Pool } from '../../../runtime/pool.ts';
import { allEnded, quietly } from '../../../runtime/promises.ts';
import { Semaphore } from '../../../runtime/semaphore.ts';
import { sharedArray } from '../../../types/shared.ts';
import type { SeriesRuns, VisibleBlock } from '../../block.ts';
import { backfillColumn } from '../../constant-columns.ts';
import type { DataKey } from '../../encryption/sealer.ts';
import type { BuiltRun } from '../../index/run-format.ts';
import { chooseForm } from '../../parquet/forms.ts';
import { assembleSegment, blockSizes, type AssembledSegment } from '../../segment/assemble.ts';
import type { EncodedColumn } from '../../segment/build-chunk.ts';
import type { SegmentMeta, StoredColumn } from '../../segment/meta.ts';
import { coveringWindow } from '../../segment/windows.ts';
import { buildMergedRun, type BuiltTablets } from '../build-tablets.ts';
import { storedIndexes } from '../stored-indexes.ts';
import type { StoredRows } from '../stored-tablet.ts';
import { partOf } from '../table-version.ts';
import { keyColumns } from '../unique-keys.ts';
import { widestChunk } from './capacity.ts';
import { encodeBlocks, type SortPositions } from './encode-blocks.ts';
import { interleave } from './interleave.ts';
import type { Pace } from './pace.ts';
import { SourceReader } from './source-reader.ts';

/** So that a query never finds many of a merge's tasks ahead of its own. */
const PARALLEL_LOADS = 3;
/** A pass of few columns takes several blocks in a step, since handing a worker a piece of every source has its cost. */
const CHUNKS_A_STEP = 12;
/** A step takes no more blocks once it has this much, which narrow values never come to. */
const STEP_BYTES = 8 * 2 ** 20;
/** Each holds its rows in memory. */
const PARALLEL_STEPS = 4;

export interface MergeOrder {
  readonly table: Table;
  /** Each has live rows. */
  readonly sources: readonly StoredRows[];
  /** For the blocks of the sources that one pass holds, and again for the rows that it is encoding. */
  readonly passBytes: number;
  readonly pace: Pace;
  /** An urgent merge does not give way to queries. */
  readonly isUrgent?: boolean;
  readonly keepColumns: boolean;
  readonly dataKey: DataKey | undefined;
}

interface Draft {
  /** The source of each row. */
  readonly sources: Uint8Array;
  /** How many rows each source gives. */
  readonly counts: Int32Array;
  /** It is keyed by position in the table. */
  readonly columns: EncodedColumn[];
  runs?: SeriesRuns;
}

/** Only numerics have a choice of forms, and any of them can be printed. */
function storedAs(column: TableColumn, metas: readonly SegmentMeta[]): StoredColumn {
  const { id, type } = column;
  const form = chooseForm(type, backfillColumn(column, 1));
  const fits = (stored: StoredColumn): boolean =>
    stored.id !== id || (stored.form === form && stored.type.typmod === type.typmod);
  return {
    id,
    type,
    form: type.name !== 'numeric' || metas.every(({ columns }) => columns.every(fits)) ? form : 'printed',
  };
}

class Merge {
  private readonly metas: readonly SegmentMeta[];
  private readonly blocks: readonly (readonly VisibleBlock[])[];
  private readonly stored: readonly StoredColumn[];
  /** Positions in the table. */
  private readonly sortedBy: readonly number[];
  private readonly drafts: readonly Draft[];
  private readonly loads = new Semaphore(PARALLEL_LOADS);

  constructor(
    private readonly pool: Pool,
    private readonly order: MergeOrder,
  ) {
    const { columns, layout } = order.table;
    this.metas = order.sources.map(({ tablet }) => tablet.entry.segment);
    this.blocks = order.sources.map((state) => partOf(state).blocks);
    this.stored = columns.map((column) => storedAs(column, this.metas));
    this.sortedBy = layout.seriesKey
      .concat(layout.timeColumn ?? [])
      .map((id) => columns.findIndex((column) => column.id === id));
    const rows = order.sources.reduce((sum, { rows, deleted }) => sum + rows - deleted.count, 0);
    this.drafts = blockSizes(rows).map((size) => ({
      sources: sharedArray(Uint8Array, size),
      counts: new Int32Array(order.sources.length),
      columns: [],
    }));
  }

  async encode(): Promise<void> {
    const { table, passBytes } = this.order;
    const { seriesKey, timeColumn } = table.layout;
    const width = Math.ceil(passBytes / this.metas.reduce((sum, meta) => sum + widestChunk(meta), 0));
    const others = [...table.columns.keys()].filter((position) => !this.sortedBy.includes(position));
    await this.pass([...this.sortedBy, ...others.splice(0, width - this.sortedBy.length)], {
      keys: [...seriesKey.keys()],
      time: timeColumn === undefined ? undefined : seriesKey.length,
    });
    while (others.length > 0) await this.pass(others.splice(0, width));
  }

  assemble(): Promise<AssembledSegment> {
    const { table, dataKey } = this.order;
    const [first] = this.metas;
    const partition = this.metas.every((meta) => meta.partition === first.partition) ? first.partition : 0;
    const window = coveringWindow(this.metas.map((meta) => meta.window));
    return this.pool.run(assembleSegment, {
      columns: this.stored,
      names: table.columns.map(({ name }) => name),
      layout: table.layout,
      place: { zone: 'shared', partition, window },
      blocks: this.drafts.map(({ sources, columns, runs }) => ({ rows: sources.length, columns, runs: runs! })),
      dataKey,
    });
  }

  /** As in `Move`, for all sources end to end. */
  places(): Int32Array {
    const { sources } = this.order;
    const next = new Int32Array(sources.length + 1);
    sources.forEach(({ rows }, source) => (next[source + 1] = next[source] + rows));
    const places = sharedArray(Int32Array, next[sources.length]);
    sources.forEach(({ deleted }, source) => deleted.forEach((offset) => (places[next[source] + offset] = -1)));
    this.drafts.reduce((place, draft) => placeRows(draft.sources, next, places, place), 0);
    return places;
  }

  /** This does hold the index's columns whole. */
  async runOf(index: Index, places: Int32Array, { rows }: SegmentMeta): Promise<BuiltRun> {
    const { table } = this.order;
    const columns = keyColumns(table, index);
    const batches = await allEnded(
      this.blocks.flat().map(({ block }) => this.loads.run(() => block.load(columns, 'past'))),
    );
    return this.pool.run(buildMergedRun, { table, index, batches, places, rows });
  }

  /** Unless it gives way to queries, the blocks of some steps are encoded while the rows of the next are read. */
  private async pass(positions: readonly number[], sort?: SortPositions): Promise<void> {
    const { table, keepColumns, pace, passBytes, isUrgent } = this.order;
    const wanted = positions.map((position) => table.columns[position]);
    const columns = positions.map((position) => this.stored[position]);
    const readers = this.blocks.map(
      (blocks) => new SourceReader(blocks, wanted, sort ? this.sortedBy.length : 0, this.loads),
    );
    const encode = async (drafts: readonly Draft[]): Promise<void> => {
      const [pieces, sources] = [readers.map((reader) => reader.drain()), drafts.map((draft) => draft.sources)];
      const blocks = await this.pool.run(encodeBlocks, { columns, pieces, sources, sort, keepColumns });
      drafts.forEach((draft, block) => {
        positions.forEach((position, at) => (draft.columns[position] = blocks[block].columns[at]));
        draft.runs ??= blocks[block].runs;
      });
    };
    const most = Math.ceil(CHUNKS_A_STEP / Math.max(1, positions.length));
    const running: { readonly bytes: number; readonly ended: Promise<void> }[] = [];
    const runningBytes = (): number => running.reduce((sum, { bytes }) => sum + bytes, 0);
    try {
      for (let next = 0; next < this.drafts.length;) {
        await pace.step(async (givingWay) => {
          const drafts = await this.read(readers, this.drafts.slice(next, next + most), sort !== undefined);
          next += drafts.length;
          running.push({ bytes: passedBytes(readers), ended: quietly(encode(drafts)) });
          const parallel = Math.min(this.pool.size, PARALLEL_STEPS);
          while (running.length > (givingWay() ? 0 : parallel) || runningBytes() > passBytes)
            await running.shift()!.ended;
        }, isUrgent);
      }
      await allEnded(running.map(({ ended }) => ended));
    } finally {
      await Promise.allSettled(running.map(({ ended }) => ended));
    }
  }

  /** Passes the rows of as many of the drafts as make a step, and returns those. */
  private async read(readers: readonly SourceReader[], drafts: readonly Draft[], deciding: boolean): Promise<Draft[]> {
    let count = 0;
    for (; count < drafts.length && passedBytes(readers) < STEP_BYTES; count++)
      await (deciding ? this.decide(readers, drafts[count]) : passRows(readers, drafts[count].counts));
    return drafts.slice(0, count);
  }

  /** Fills in `sources` and `counts`, and passes those rows. */
  private async decide(readers: readonly SourceReader[], { sources, counts }: Draft): Promise<void> {
    const types = this.sortedBy.map((position) => this.stored[position].type);
    for (let count = 0; count < sources.length;) {
      await allEnded(readers.map((reader) => reader.fill()));
      const heads = readers.map((reader) => reader.head());
      const next = await this.pool.run(interleave, { heads, types, most: sources.length - count });
      sources.set(next.sources, count);
      count += next.sources.length;
      next.counts.forEach((rows, source) => (counts[source] += rows));
      await passRows(readers, next.counts);
    }
  }
}

function passedBytes(readers: readonly SourceReader[]): number {
  return readers.reduce((sum, reader) => sum + reader.passedBytes, 0);
}

async function passRows(readers: readonly SourceReader[], counts: Int32Array): Promise<void> {
  await allEnded(readers.map((reader, source) => reader.pass(counts[source])));
}

/** Gives each source's next live rows their places, from `place` on. Returns the first that is left. */
function placeRows(sources: Uint8Array, next: Int32Array, places: Int32Array, place: number): number {
  for (let row = 0; row < sources.length;) {
    const source = sources[row];
    let at = next[source];
    for (; row < sources.length && sources[row] === source; row++) {
      while (places[at] < 0) at++;
      places[at++] = place++;
    }
    next[source] = at;
  }
  return place;
}

export async function mergeSegments(pool: Pool, order: MergeOrder): Promise<BuiltTablets> {
  const merge = new Merge(pool, order);
  await merge.encode();
  const segment = await merge.assemble();
  const places = merge.places();
  const runs: [number, BuiltRun][] = [];
  for (const index of storedIndexes(order.table))
    runs.push([index.oid, await merge.runOf(index, places, segment.meta)]);
  return { tablets: [{ segment, runs }], starts: [0], places };
}
