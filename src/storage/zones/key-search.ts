/** Looks for a batch's unique keys in tablets: in the memtables of those in memory, and the runs of the others. */
import type { Index, Table, TableColumn } from '../../catalog/objects.ts';
import { comparatorOf } from '../../types/compare.ts';
import { wordsOf, type Batch, type BytesVector, type Vector } from '../../types/vector.ts';
import type { Block, ColumnSynopsis } from '../block.ts';
import { summarize } from '../column-synopsis.ts';
import { noneFound, NOT_FOUND } from '../index/memtable.ts';
import type { FoundRow } from './fetch-rows.ts';
import { inFiles, inMemory, type TabletRows } from './table-version.ts';
import { keyColumns, keyPositions, keysOf } from './unique-keys.ts';

/** Row `row` of the batch has the key of a row in a tablet, which may be deleted. */
export interface KeyHit extends FoundRow {
  readonly row: number;
}

export class KeySearch {
  readonly keys: BytesVector;
  readonly columns: readonly TableColumn[];
  readonly vectors: readonly Vector[];
  private bounds: readonly (ColumnSynopsis | undefined)[] | undefined;

  constructor(
    private readonly table: Table,
    readonly index: Index,
    rows: Batch,
  ) {
    this.columns = keyColumns(table, index);
    this.vectors = keyPositions(table, index).map((position) => rows.columns[position]);
    this.keys = keysOf(table, index, this.vectors);
  }

  /**
   * Each tablet's newest row for each key; its older rows of that key are deleted. Memtables change, so they are
   * read before this returns its promise.
   */
  async in(tablets: readonly TabletRows[]): Promise<KeyHit[]> {
    const hits: KeyHit[] = [];
    if (tablets.length === 0) return hits;
    const found = noneFound(this.keys);
    for (const state of inMemory(tablets)) {
      const first = state.blocks.findIndex((block) => this.mayBeIn(block));
      if (first < 0) continue;
      state.tablet.memtableOf(state.blocks, first, this.table, this.index).lookup(this.keys, found);
      collect(state, found, hits);
    }
    for (const state of inFiles(tablets)) {
      if (!state.tablet.segment.blocks.some((block) => this.mayBeIn(block))) continue;
      await state.tablet.runs.get(this.index.oid)!.lookup(this.keys, found);
      collect(state, found, hits);
    }
    return hits;
  }

  /** Rising times or ids pass over every older block here. */
  private mayBeIn(block: Block): boolean {
    this.bounds ??= this.vectors.map((vector, at) => summarize(vector, this.columns[at].type));
    return this.bounds.every((wanted, at) => {
      const held = wanted && block.synopsis(this.columns[at].id);
      if (!held) return true;
      if (wanted.min === null || held.min === null) return false;
      const compare = comparatorOf(this.columns[at].type);
      return compare(held.min, wanted.max) <= 0 && compare(held.max, wanted.min) >= 0;
    });
  }
}

/** Leaves `found` as it was before the look-up. */
function collect(state: TabletRows, found: BigInt64Array, hits: KeyHit[]): void {
  const words = wordsOf(found);
  for (let row = 0; row < found.length; row++) {
    if (words[2 * row + 1] < 0) continue;
    if (words[2 * row] < state.rows) hits.push({ row, state, offset: words[2 * row] });
    found[row] = NOT_FOUND;
  }
}
